import assert from "node:assert/strict";
import { after, describe, test } from "node:test";
import { connect, InvalidRequest, SessionLost } from "tickwire";
import { OptionsSchema } from "tickwire/v1/options_pb";
import { PORTS } from "./servers.js";

for (const [port, address] of Object.entries(PORTS)) {
  describe(`on the ${port} port`, () => {
    const client = connect(address);
    after(() => client.close());

    async function started(envId, options) {
      const session = await client.createSession(envId, options);
      return [session, await session.reset({ seed: 0 })];
    }

    test("every option reaches the server, and the effective ones make the same session", async () => {
      const options = {
        decisionPeriod: [3, 4],
        decisionPeriodMax: 6,
        actBetweenDecisions: false,
        decisionStep: [1, 2],
        clock: "episode",
        maxEpisodeTicks: 900,
        observation: "grayscale",
        screenSize: [40, 30],
        maxPool: false,
        noopMax: 0,
        episodicLife: true,
        fireReset: true,
        clipReward: true,
        repeatActionProbability: 0,
        fullActionSpace: true,
        mode: 4,
        difficulty: 1,
        stack: 2,
        stackOver: "ticks",
        stackPadding: "zero",
        tickRewards: true,
        actionDelay: [0, 2],
        decideOn: ["reward", "life"],
        maxEpisodeSteps: 50,
        emulator: "ale",
        ramInInfo: true,
        continuous: false,
        continuousActionThreshold: 0.5,
        envpoolRules: false,
      };
      const names = OptionsSchema.fields.map((field) => field.localName);
      const elsewhere = [
        ...["preset", "suttonBartoReward", "fireResetAuto", "envKwargs", "idleAction"],
        "playersActBetweenDecisions",
      ];
      assert.deepEqual([...Object.keys(options), ...elsewhere].sort(), names.sort());
      const make = (given) => client.createSession("ALE/Breakout-v5", { ...given, numAgents: 2 });
      const session = await make({ ...options, preset: "dqn" });
      assert.deepEqual(session.options, options);
      assert.deepEqual(session.observationSpace.shape, [2, 30, 40]);
      assert.equal(session.actionSpace, 18);
      assert.deepEqual((await make(session.options)).options, options);
    });

    test("one event, an automatic FIRE and the machado preset are taken as words", async () => {
      const settings = { decideOn: "life", fireReset: "auto", preset: "machado" };
      const { options } = await client.createSession("ALE/Pong-v5", settings);
      const { decideOn, fireReset, decisionPeriod, maxEpisodeTicks } = options;
      assert.deepEqual(
        [decideOn, fireReset, decisionPeriod, maxEpisodeTicks],
        [["life"], true, 5, 18_000],
      );
    });

    test("the memory in info is what a session that observes memory sees", async () => {
      const [, { info }] = await started("ALE/Pong-v5", { numAgents: 2, ramInInfo: true });
      const [, { observations }] = await started("ALE/Pong-v5", {
        numAgents: 2,
        observation: "ram",
      });
      assert.deepEqual(info.ram, observations);
    });

    test("options follow setPeriods and restore, as the server lists them", async () => {
      const [source] = await started("CartPole-v1", {
        decisionPeriod: 2,
        decisionPeriodMax: 3,
        actionDelay: 1,
      });
      const settings = {
        name: `timing on ${port}`,
        numAgents: 2,
        decisionPeriod: 8,
        decisionStep: 5,
      };
      const [session] = await started("CartPole-v1", settings);
      const timing = async () => {
        const listed = (await client.listSessions()).find(({ name }) => name === settings.name);
        assert.deepEqual(session.options, listed.options);
        const { decisionPeriod, decisionPeriodMax, decisionStep, actionDelay } = session.options;
        return [decisionPeriod, decisionPeriodMax, decisionStep, actionDelay];
      };
      await session.setPeriods(6, { agents: [1] });
      assert.deepEqual(await timing(), [[8, 6], undefined, 5, 0]);
      await session.restore(await source.snapshot());
      assert.deepEqual(await timing(), [2, 3, 0, 1]);
      await session.setPeriods(3);
      assert.deepEqual(await timing(), [3, undefined, 0, 1]);
    });

    for (const [envId, settings] of [
      ["CartPole-v1", { autoreset: "same_step", stack: 3, stackOver: "ticks", tickRewards: true }],
      [
        "ALE/Pong-v5",
        { autoreset: "same_step", screenSize: 20, ramInInfo: true, maxEpisodeTicks: 20 },
      ],
      ["Pendulum-v1", { autoreset: "next_step", maxEpisodeTicks: 20 }],
    ]) {
      test(`a rollout of ${envId} equals its steps`, async () => {
        const [whole] = await started(envId, { ...settings, numAgents: 3 });
        const [stepped] = await started(envId, { ...settings, numAgents: 3 });
        const agents = [2, 0];
        const actions = Array.from({ length: 12 }, (_, i) => [1, i % 2]);
        const periods = actions.map((_, i) => (i % 2 ? 2 : [1 + i, 3]));
        const delays = actions.map((_, i) => (envId === "Pendulum-v1" ? 0 : i % 3));
        const steps = await Promise.all(
          actions.map((row, i) =>
            stepped.step(row, { agents, periods: periods[i], delays: delays[i] }),
          ),
        );
        assert.ok(steps.some((step) => [...step.terminated, ...step.truncated].includes(true)));
        assert.deepEqual(await whole.rollout(actions, { agents, periods, delays }), steps);
        assert.deepEqual(await whole.step([0, 1, 0]), await stepped.step([0, 1, 0]));
      });
    }

    test("reset options reach the environment", async () => {
      const session = await client.createSession("CartPole-v1");
      const { observations } = await session.reset({ options: { low: 0.125, high: 0.125 } });
      assert.deepEqual([...observations.data], [0.125, 0.125, 0.125, 0.125]);
    });

    test("null turns off a preset's size and stack", async () => {
      const options = { preset: "dqn", screenSize: null, stack: null };
      const session = await client.createSession("ALE/Pong-v5", options);
      assert.deepEqual(session.observationSpace.shape, [210, 160]);
    });

    test("observations are typed arrays that later calls leave alone", async () => {
      const [session, { observations }] = await started("CartPole-v1", { numAgents: 2, stack: 3 });
      assert.ok(observations.data instanceof Float32Array);
      assert.deepEqual([observations.dtype, observations.shape], ["float32", [2, 3, 4]]);
      const before = observations.data.slice();
      const next = await session.step(new Int32Array([0, 1]));
      assert.deepEqual(observations.data, before);
      next.observations.data.fill(7);
      assert.deepEqual((await session.step([0, 1])).observations, await session.observe());
    });

    test("a step can write its observations into part of the caller's array", async () => {
      for (const wire of ["full", "delta"]) {
        const [session] = await started("CartPole-v1", { stack: 2, wire });
        const memory = new Float32Array(16);
        await session.step([1], { into: memory.subarray(8) });
        assert.deepEqual([...memory], [...new Float32Array(8), ...(await session.observe()).data]);
      }
    });

    test("calls made at once run in the order made", async () => {
      const [session] = await started("CartPole-v1");
      const steps = await Promise.all([1, 2, 3].map((periods) => session.step([1], { periods })));
      assert.deepEqual(
        steps.map(({ info }) => info.episodeTicks[0]),
        [1, 3, 6],
      );
    });

    test("setPeriods lasts, and applies to the agents named", async () => {
      const [session] = await started("CartPole-v1", { numAgents: 2 });
      await session.setPeriods(3, { agents: [1] });
      await session.step([0, 0]);
      assert.deepEqual((await session.step([1, 1])).info.episodeTicks, [2, 6]);
    });

    test("a drawn seed repeats the episode", async () => {
      const session = await client.createSession("CartPole-v1", { numAgents: 2 });
      const { drawnSeed, observations } = await session.reset();
      const again = await session.reset({ seed: [drawnSeed, drawnSeed + 1n] });
      assert.deepEqual(again.observations, observations);
    });

    test("a restored snapshot goes on as the original did", async () => {
      const [session] = await started("ALE/Breakout-v5", { preset: "dqn" });
      await session.step([1]);
      const [snapshot] = await session.snapshot();
      const original = await session.step([2], { periods: 20 });
      await session.restore(snapshot);
      assert.deepEqual(await session.step([2], { periods: 20 }), original);
    });

    test("continuous actions arrive unchanged", async () => {
      const [session, { observations }] = await started("Pendulum-v1");
      const { rewards } = await session.step([1.5]);
      const [cos, sin, speed] = observations.data;
      const cost = Math.atan2(sin, cos) ** 2 + 0.1 * speed ** 2 + 0.001 * 1.5 ** 2;
      assert.ok(Math.abs(rewards[0] + cost) < 1e-5);
    });

    test("an Atari game takes continuous actions, with their threshold", async () => {
      const memory = { observation: "ram", repeatActionProbability: 0, decisionPeriod: 30 };
      const after = async (settings, action) => {
        const [session] = await started("ALE/Boxing-v5", { ...memory, ...settings });
        return (await session.step(action)).observations.data;
      };
      const [weak, NOOP, RIGHT] = [[0.4, 0, 0], [0], [3]];
      const sensitive = { continuous: true, continuousActionThreshold: 0.3 };
      assert.deepEqual(await after(sensitive, weak), await after({}, RIGHT));
      assert.deepEqual(await after({ continuous: true }, weak), await after({}, NOOP));
      assert.notDeepEqual(await after({}, RIGHT), await after({}, NOOP));
    });

    test("a batch of worlds says which players are due", async () => {
      const timing = { decisionPeriod: [2, 3], actBetweenDecisions: [true, false] };
      const settings = { numAgents: 2, observation: "ram", ...timing };
      const [session, opening] = await started("atari/pong_v3", settings);
      assert.deepEqual(session.options.actBetweenDecisions, [true, false]);
      assert.deepEqual(opening.info.player, [0, 1]);
      const due = [];
      for (let step = 0; step < 4; step++) due.push((await session.step([2, 3])).info.due.join());
      // The decisions fall on ticks 2, 3, 4 and 6.
      assert.deepEqual(due, ["true,false", "false,true", "true,false", "true,true"]);
    });

    for (const wire of ["full", "delta"]) {
      test(`nested actions come back from an environment that shows them, on ${wire}`, async () => {
        const given = { text: "é", list: [1, 2.5, null, true, 2n ** 70n] };
        const settings = { numAgents: 2, stack: 2, wire, envKwargs: { given } };
        const session = await client.createSession("Echo-v0", settings);
        assert.deepEqual(session.options.envKwargs, { given });
        const grid = { dtype: "int16", shape: [2], data: Int16Array.of(-1, 7) };
        const { info } = await session.reset({ seed: 0, options: { grid } });
        assert.deepEqual(info.envInfo[1], { options: { grid }, keywords: { given } });
        const actions = {
          screen: [...Array(48).keys()],
          arm: [
            [-1, 1],
            [1, 1, 2, 2],
            [3, 0],
          ],
          dials: [1, 2, -2, 4, 2, 0, 1, 3],
          more: { switches: [1, 0, 1, 0, 1, 0], level: [0.25, -0.5] },
        };
        const { observations } = await session.step(actions);
        const { screen, arm, dials, more } = session.split(observations);
        const newest = ({ data }) => {
          const size = data.length / 4;
          return [...data.slice(size, 2 * size), ...data.slice(3 * size)].map(Number);
        };
        assert.deepEqual(screen.shape, [2, 2, 3, 4, 2]);
        assert.deepEqual([screen, arm[0], arm[2], dials, more.switches, more.level].map(newest), [
          actions.screen,
          actions.arm[0],
          actions.arm[2],
          actions.dials,
          ...Object.values(actions.more),
        ]);
        assert.deepEqual(session.split(await session.observe()).more, more);
        await assert.rejects(session.step({ ...actions, more: {} }), /actions.more.level/);
      });
    }

    test("a reply past gRPC's default of 4 MiB arrives", async () => {
      const [, { observations }] = await started("ALE/Pong-v5", { stack: 64, wire: "full" });
      assert.equal(observations.data.length, 64 * 210 * 160 * 3);
    });

    test("a listed session can be watched", async () => {
      const [session] = await started("CartPole-v0", { numAgents: 3 });
      const { watchId } = (await client.listSessions()).findLast((s) => s.envId === "CartPole-v0");
      const agents = [2];
      assert.deepEqual(
        await client.observe(watchId, { agents }),
        await session.observe({ agents }),
      );
      assert.deepEqual(await client.render(watchId, { agents }), await session.render({ agents }));
    });

    test("environments are listed with their defaults", async () => {
      const found = await client.listEnvironments("PongDeterministic-v4");
      assert.equal(found.get("PongDeterministic-v4").decisionPeriod, 4);
    });

    test("bad settings are refused by name", async () => {
      for (const [settings, message] of [
        [{ decision_period: 2 }, /decision_period is not an option.*decisionPeriod/],
        [{ clock: "wall" }, /clock="wall" must be one of episode, academy/],
        [{ wire: "zip" }, /wire="zip"/],
        [{ decisionPeriod: 1.5 }, /decision_period.*1\.5/],
        [{ screenSize: [1, 2, 3] }, /screenSize=\[1,2,3\]/],
        [{ decisionPeriod: 0 }, /decision_period/],
        [{ numAgents: 0 }, /num_agents/],
      ]) {
        const refusal = { name: "InvalidRequest", message };
        await assert.rejects(client.createSession("CartPole-v1", settings), refusal);
      }
    });

    test("a refused call changes nothing, and the session goes on", async () => {
      const [session] = await started("CartPole-v1");
      for (const call of [
        () => session.step([2]),
        () => session.step([0.5]),
        () => session.step([0, 1]),
        () => session.step(1),
        () => session.step([1], { into: new Float32Array(5) }),
        () => session.step([1], { into: new Uint8Array(4) }),
        () => session.step([1], { agents: [] }),
        () => session.step([1], { delay: 2 }),
        () => session.step([1], { delays: -1 }),
        () => session.rollout([]),
        () => session.rollout([1, 1]),
        () => session.rollout([[1], [1, 0], []]),
        () => session.rollout([[1], [1]], { periods: [1, 2, 3] }),
        () => session.rollout([[1], [2]]),
        () => client.call("Play"),
        () => client.call("Step", { nonsense: 1 }),
        () => session.reset({ seed: -1 }),
        () => session.reset({ seed: 2 ** 60 }),
        () => session.restore(new Uint8Array(8)),
        () => session.retry(),
      ]) {
        await assert.rejects(call, InvalidRequest);
      }
      assert.deepEqual((await session.step([1])).info.episodeTicks, [1]);
    });

    test("a closed session is gone from the server", async () => {
      const isListed = async () => (await client.listSessions()).some((s) => s.numAgents === 77);
      const [session] = await started("CartPole-v1", { numAgents: 77 });
      assert.ok(await isListed());
      await session.close();
      await session.close();
      assert.ok(!(await isListed()));
      await assert.rejects(session.observe(), SessionLost);
    });
  });
}
