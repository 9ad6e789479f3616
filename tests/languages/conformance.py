"""The conformance cases, and Gymnasium playing them.

`python -m tests.languages.conformance` fills in each call's `expect` from Gymnasium, or for a match
from PettingZoo. A failure's `expect` is written in the file, from the protocol's status codes.
"""

import copy
import hashlib
import json
from pathlib import Path

import ale_py
import gymnasium
import numpy as np
from gymnasium.wrappers import AtariPreprocessing, FrameStackObservation

ROOT = Path(__file__).resolve().parents[2]
PATH = ROOT / "proto" / "conformance.json"
FILE = json.loads(PATH.read_text())
CASES = FILE["cases"]
EXPECTED = [call.get("expect") for case in CASES for call in case["calls"]]
NO_ROOM, ABORTED = "error 8", "error 10"
PER_AGENT = ("decisionPeriod", "decisionStep", "actionDelay")


class Session:
    """The protocol's rules for a batch, over a separate environment for each agent."""

    def __init__(self, create, make_agent):
        options = create.get("options", {})
        self.agents = [
            make_agent(
                create["envId"],
                options | {k: pick(options[k], i) for k in PER_AGENT if k in options},
            )
            for i in range(create.get("numAgents", 1))
        ]
        self.autoreset = create.get("autoreset")
        self.ended = set()

    def call(self, name, request):
        named = request.get("agents", range(len(self.agents)))
        rows = getattr(self, name)(request, named) if name != "closeSession" else None
        return line(rows) if rows else "ok"

    def reset(self, request, named):
        seed = request.get("seed")
        return [self.open(i, None if seed is None else int(seed) + i) for i in named]

    def step(self, request, named):
        """A rollout's lists are those of its steps, end to end."""
        rows = []
        for at, action in enumerate(request["actions"]):
            period, delay = (pick(request.get(key, [None]), at) for key in ("periods", "delays"))
            rows.append(self.advance(named[at % len(named)], action, period, delay))
            if "steps" in request and self.ended and not self.autoreset:
                break
        return rows

    rollout = step

    def snapshot(self, request, named):
        self.saved = [self.agents[i].snapshot() for i in named]

    def restore(self, request, named):
        pairs = zip(named, self.saved, strict=True)
        return [(self.agents[i].restore(saved), 0, False, False, 0, None) for i, saved in pairs]

    def open(self, agent, seed=None):
        self.ended.discard(agent)
        return self.agents[agent].reset(seed), 0, False, False, 0, None

    def advance(self, agent, *decision):
        if agent in self.ended:
            return self.open(agent)
        observation, reward, terminated, truncated, ticks = self.agents[agent].step(*decision)
        if terminated or truncated:
            if self.autoreset == "AUTORESET_SAME_STEP":
                return self.open(agent)[0], reward, terminated, truncated, 0, (observation, ticks)
            self.ended.add(agent)
        return observation, reward, terminated, truncated, ticks, None


def play(case, make_agent):
    """Plays a case, and returns its lines."""
    if [call.get("expect") for call in case["calls"]] == [NO_ROOM]:
        return [NO_ROOM]
    session = Session(case["create"], make_agent)
    lines, answers = [], {}
    for call in case["calls"]:
        name, request = next(iter(call.items()))
        if call.get("expect", "").startswith("error"):
            if call["expect"] == ABORTED:  # The first agent's part of it succeeds.
                session.call(name, request | {"agents": [0]})
            lines.append(call["expect"])
            continue
        sequence = request.get("sequence", object())
        if sequence not in answers:
            answers[sequence] = session.call(name, request)
        lines.append(answers[sequence])
    return lines


def pick(values, index):
    return values[index % len(values)]


def line(rows):
    observations, rewards, terminated, truncated, ticks, finals = zip(*rows, strict=True)
    lists = [map(int, rewards), map(bool, terminated), map(bool, truncated), map(int, ticks)]
    parts = [digest(observations), *map(joined, lists)]
    if positions := [i for i, final in enumerate(finals) if final]:
        observations, ticks = zip(*filter(None, finals), strict=True)
        parts += [joined(positions), digest(observations), joined(map(int, ticks))]
    return " ".join(parts)


def digest(observations):
    return hashlib.sha256(np.stack(observations).tobytes()).hexdigest()[:16]


def joined(values):
    return ",".join(map(json.dumps, values))


class GymnasiumCartPole:
    def __init__(self, env_id, options):
        self.env = gymnasium.make(env_id, max_episode_steps=options.get("maxEpisodeTicks"))
        self.options = options

    def reset(self, seed):
        observation, _ = self.env.reset(seed=seed)
        self.frames = [observation] * self.options.get("stack", 1)
        self.now, self.due, self.held = 0, {}, None
        return self.seen()

    def step(self, action, period, delay):
        start = self.now + (self.options.get("actionDelay", 0) if delay is None else delay)
        self.due = {tick: a for tick, a in self.due.items() if tick < start} | {start: action}
        rewards, observations = [], []
        for _ in range(period or self.options.get("decisionPeriod", 1)):
            repeated = self.held if self.options.get("actBetweenDecisions", True) else None
            self.held = self.due.get(self.now, repeated)
            self.env.unwrapped.force_mag = 0.0 if self.held is None else 10.0
            observation, reward, terminated, truncated, _ = self.env.step(self.held or 0)
            self.now += 1
            rewards.append(reward)
            observations.append(observation)
            if terminated or truncated:
                break
        fresh = observations if "stackOver" in self.options else observations[-1:]
        self.frames = [*self.frames, *fresh][-len(self.frames) :]
        return self.seen(), sum(rewards), terminated, truncated, len(rewards)

    def snapshot(self):
        return copy.deepcopy(vars(self))

    def restore(self, saved):
        vars(self).update(copy.deepcopy(saved))
        return self.seen()

    def seen(self):
        return np.stack(self.frames) if "stack" in self.options else self.frames[0]


class GymnasiumAtari:
    def __init__(self, env_id, options):
        gymnasium.register_envs(ale_py)
        is_dqn = options.get("preset") == "PRESET_DQN"
        settings = {
            "frameskip": 1 if is_dqn else options.get("decisionPeriod"),
            "obs_type": options.get("observation", "RGB").removeprefix("OBSERVATION_").lower(),
            "repeat_action_probability": options.get("repeatActionProbability"),
        }
        self.env = gymnasium.make(env_id, **{k: v for k, v in settings.items() if v is not None})
        if is_dqn:
            self.env = FrameStackObservation(AtariPreprocessing(self.env), 4)

    def reset(self, seed):
        observation, info = self.env.reset(seed=seed)
        self.frame = info["episode_frame_number"]
        return observation

    def step(self, action, period, delay):
        assert period is delay is None
        *results, info = self.env.step(action)
        before, self.frame = self.frame, info["episode_frame_number"]
        return *results, self.frame - before


def gymnasium_agent(env_id, options):
    return (GymnasiumCartPole if "CartPole" in env_id else GymnasiumAtari)(env_id, options)


def laid_out(value, indent=""):
    """JSON with a line for each call and each row of a table."""
    inner = indent + "  "
    if isinstance(value, list):
        return "[\n" + ",\n".join(inner + laid_out(row, inner) for row in value) + f"\n{indent}]"
    if isinstance(value, dict) and value.keys() & {"cases", "calls", "seats"}:
        fields = (f'{inner}"{key}": {laid_out(field, inner)}' for key, field in value.items())
        return "{\n" + ",\n".join(fields) + f"\n{indent}}}"
    return json.dumps(value)


if __name__ == "__main__":
    for case in CASES:
        for call, expected in zip(case["calls"], play(case, gymnasium_agent), strict=True):
            call["expect"] = expected
    from tests.languages.matches import fill_in

    fill_in(FILE["matches"])
    PATH.write_text(laid_out(FILE) + "\n")
