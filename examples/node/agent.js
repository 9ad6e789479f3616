// Plays Pong with eight agents, each at its own decision period, by following the ball.
// Usage: node agent.js [HOST:PORT or the web port's URL]
import { connect } from "tickwire";

const PERIODS = [1, 2, 3, 4, 6, 8, 12, 16];
// Where Pong keeps these in its 128 bytes of memory.
const [PADDLE_Y, BALL_Y] = [51, 54];

const client = connect(process.argv[2]);
try {
  const session = await client.createSession("ALE/Pong-v5", {
    numAgents: PERIODS.length,
    decisionPeriod: PERIODS,
    observation: "ram",
    maxEpisodeTicks: 1500,
  });
  const [stay, up, down] = ["NOOP", "RIGHT", "LEFT"].map((name) =>
    session.actionNames.indexOf(name),
  );

  let outcome = await session.reset({ seed: 0 });
  for (;;) {
    const agents = [];
    const actions = [];
    outcome.agents.forEach((agent, i) => {
      if (outcome.terminated[i] || outcome.truncated[i]) {
        console.log(`period ${PERIODS[agent]}: score ${outcome.info.gameScore[i]}`);
        return;
      }
      const ram = outcome.observations.data.subarray(128 * i, 128 * (i + 1));
      const gap = ram[BALL_Y] - (ram[PADDLE_Y] + 5);
      agents.push(agent);
      actions.push(Math.abs(gap) < 6 ? stay : gap < 0 ? up : down);
    });
    if (agents.length === 0) break;
    outcome = await session.step(actions, { agents });
  }
} finally {
  await client.close();
}
