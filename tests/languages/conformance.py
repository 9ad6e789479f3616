"""The conformance cases, and Gymnasium playing them.

`python -m tests.languages.conformance` fills in each call's `expect` from Gymnasium.
"""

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
EXPECTED = [call["expect"] for case in CASES for call in case["calls"]]


def play(case, make_agent):
    """Plays a case with a separate environment for each agent, and returns its lines."""
    create = case["create"]
    options = create.get("options", {})
    periods = options.get("decisionPeriod", [None])
    agents = [
        make_agent(create["envId"], {**options, "decisionPeriod": periods[i % len(periods)]})
        for i in range(create.get("numAgents", 1))
    ]
    lines = []
    for call in case["calls"]:
        request = call.get("reset", call.get("step"))
        named = request.get("agents", range(len(agents)))
        if "reset" in call:
            seed = request.get("seed")
            results = [agents[i].reset(None if seed is None else int(seed) + i) for i in named]
            results = [(observation, 0, False, False, 0) for observation in results]
        else:
            (period,) = request.get("periods", [None])
            pairs = zip(named, request["actions"], strict=True)
            results = [agents[i].step(action, period) for i, action in pairs]
        lines.append(line(*zip(*results, strict=True)))
    return lines


def line(observations, rewards, terminated, truncated, ticks):
    digest = hashlib.sha256(np.stack(observations).tobytes()).hexdigest()[:16]
    lists = [map(int, rewards), map(bool, terminated), map(bool, truncated), map(int, ticks)]
    return " ".join([digest, *(",".join(map(json.dumps, values)) for values in lists)])


class GymnasiumCartPole:
    def __init__(self, env_id, options):
        self.env = gymnasium.make(env_id, max_episode_steps=options.get("maxEpisodeTicks"))
        self.options = options

    def reset(self, seed):
        observation, _ = self.env.reset(seed=seed)
        self.frames = [observation] * self.options.get("stack", 1)
        return self.seen()

    def step(self, action, period):
        total = 0
        for tick in range(period or self.options["decisionPeriod"] or 1):
            acts = tick == 0 or self.options.get("actBetweenDecisions", True)
            self.env.unwrapped.force_mag = 10.0 if acts else 0.0
            observation, reward, terminated, truncated, _ = self.env.step(action)
            total += reward
            if terminated or truncated:
                break
        self.frames = [*self.frames[1:], observation]
        return self.seen(), total, terminated, truncated, tick + 1

    def seen(self):
        return np.stack(self.frames) if "stack" in self.options else self.frames[0]


class GymnasiumAtari:
    def __init__(self, env_id, options):
        gymnasium.register_envs(ale_py)
        is_dqn = options.get("preset") == "PRESET_DQN"
        settings = {
            "frameskip": 1 if is_dqn else options["decisionPeriod"],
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

    def step(self, action, period):
        assert period is None
        *results, info = self.env.step(action)
        before, self.frame = self.frame, info["episode_frame_number"]
        return *results, self.frame - before


def gymnasium_agent(env_id, options):
    return (GymnasiumCartPole if "CartPole" in env_id else GymnasiumAtari)(env_id, options)


def rewrite():
    """Writes the file again, with a line for each call."""
    blocks = []
    for case in CASES:
        pairs = zip(case["calls"], play(case, gymnasium_agent), strict=True)
        calls = ",\n".join(f"        {json.dumps({**call, 'expect': got})}" for call, got in pairs)
        blocks.append(
            f'    {{\n      "name": {json.dumps(case["name"])},\n'
            f'      "create": {json.dumps(case["create"])},\n'
            f'      "calls": [\n{calls}\n      ]\n    }}'
        )
    head = "".join(f'  "{key}": {json.dumps(FILE[key])},\n' for key in ("version", "about"))
    PATH.write_text("{\n" + head + '  "cases": [\n' + ",\n".join(blocks) + "\n  ]\n}\n")


if __name__ == "__main__":
    rewrite()
