"""Expected trajectories, made by Gymnasium and ale-py, and the means to compare with them."""

import collections
import hashlib
import platform

import ale_py
import cv2
import gymnasium
import numpy as np
import pytest
from gymnasium.wrappers import AtariPreprocessing, FrameStackObservation

ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)

ALE_KEYS = ("lives", "episode_frame_number", "frame_number")

# The reference for resized screens is OpenCV's build for x86-64. Its build for arm64 rounds a few
# pixels the other way, so there a test ends as soon as its reference resizes one.
IS_X86_64 = platform.machine().lower() in ("x86_64", "amd64")
OPENCV_RESIZE = cv2.resize
if not IS_X86_64:
    cv2.resize = lambda *_, **__: pytest.skip("the reference is OpenCV's build for x86-64")


def atari(game, limit=108_000, **settings):
    return gymnasium.make(f"ALE/{game}-v5", max_num_frames_per_episode=limit, **settings)


def dqn(game, limit=108_000, **settings):
    return FrameStackObservation(AtariPreprocessing(atari(game, limit, frameskip=1, **settings)), 4)


def assert_same(ours, theirs):
    """Equal in type, shape and every byte."""
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
    np.testing.assert_array_equal(ours, theirs)


def assert_plays_like(env, reference, *, seed, episodes, final_frame=True):
    """Random play through whole episodes, with one seeded reset and then unseeded ones."""
    assert env.observation_space == reference.observation_space
    assert env.action_space == reference.action_space
    random = np.random.default_rng(seed)
    for episode in range(episodes):
        seeded = None if episode else seed
        (ours, info), (theirs, expected) = env.reset(seed=seeded), reference.reset(seed=seeded)
        ended = False
        while True:
            assert {key: info[key] for key in expected} == expected
            if ended and not final_frame:
                assert_same(ours[:-1], theirs[:-1])
            else:
                assert_same(ours, theirs)
            if ended:
                break
            action = int(random.integers(env.action_space.n))
            ours, *signals, info = env.step(action)
            theirs, *expected_signals, expected = reference.step(action)
            assert signals == expected_signals
            ended = any(signals[1:])


def digest(*values):
    """A short fingerprint of arrays, numbers and dicts of them."""
    sha = hashlib.sha256()
    for value in values:
        if isinstance(value, dict):
            sha.update(
                digest(*(part for key in sorted(value) for part in (key, value[key]))).encode()
            )
        elif isinstance(value, np.ndarray) and value.dtype == object:
            sha.update(digest(*(each for each in value if each is not None)).encode())
        else:
            sha.update(np.asarray(value).tobytes())
    return sha.hexdigest()[:16]


def play(env, steps, seed=0):
    """Fingerprints of seeded random steps of one agent, which is reset when its episode ends."""
    trace = []
    for action in np.random.default_rng(seed).integers(env.action_space.n, size=steps):
        trace.append(digest(*(transition := env.step(action))))
        if transition[2] or transition[3]:
            trace.append(digest(*env.reset()))
    return trace


def play_batch(envs, steps, seed=0):
    actions = np.random.default_rng(seed).integers(
        envs.single_action_space.n, size=(steps, envs.num_envs)
    )
    return [digest(*envs.step(row)) for row in actions]


class TickByTick:
    """The slow, obvious twin of a Tickwire agent: a plain loop over a Gymnasium environment.

    It leaves out sticky draws after an episode's end, so give Atari no sticky actions.
    """

    def __init__(
        self,
        env,
        *,
        decision_period,
        decision_step=0,
        clock="episode",
        act_between_decisions=True,
        max_episode_ticks,
        stack=None,
        stack_over="decisions",
        stack_padding="reset",
        max_pool=False,
        screen_size=None,
        action_delay=0,
        decide_on=(),
    ):
        self.__dict__.update(locals())

    def reset(self, seed=None):
        if seed is not None:
            self.count = 0
        while True:
            self.frame, info = self.env.reset(seed=seed)
            self.lives, self.held, self.waiting = info.get("lives", 0), None, {}
            seed, self.age, self.owed, self.ended = None, 0, 0.0, False
            self.start_stack()
            while not self.ended and not self.is_first_decision():
                self.owed += self.tick(None)
            if not self.ended:
                if self.stack_over == "decisions":
                    self.start_stack()
                return self.observation()

    def step(self, action, period=None, delay=None):
        due = self.age + (self.action_delay if delay is None else delay)
        self.waiting = {tick: a for tick, a in self.waiting.items() if tick < due} | {due: action}
        rewards, before = [], None
        while not self.ended:
            before, lives = self.frame, self.lives
            otherwise = self.held if self.act_between_decisions else None
            self.held = self.waiting.pop(self.age, otherwise)
            rewards.append(self.tick(self.held))
            events = {"reward": rewards[-1] != 0, "life": self.lives < lives}
            if self.clock == "academy":
                is_regular = self.is_first_decision()
            else:
                is_regular = len(rewards) == (period or self.decision_period)
            if is_regular or any(events[event] for event in self.decide_on):
                break
        if self.stack_over == "decisions":
            pooled = self.max_pool and len(rewards) > 1 and not self.ended
            self.frames.append(
                self.resized(np.maximum(before, self.frame) if pooled else self.frame)
            )
        rewards[0] += self.owed
        self.owed = 0.0
        return self.observation(), rewards, self.terminated, self.truncated

    def is_first_decision(self):
        if self.clock == "academy":
            return self.count % self.decision_period == self.decision_step
        return self.age == self.decision_step

    def tick(self, action):
        if hasattr(self.env, "force_mag"):
            self.env.force_mag = 0.0 if action is None else 10.0
        idle = getattr(self.env, "idle_action", 0)
        step = self.env.step(idle if action is None else action)
        self.frame, reward, self.terminated, _, info = step
        self.lives = info.get("lives", 0)
        self.age += 1
        self.count += 1
        self.truncated = self.age >= self.max_episode_ticks
        self.ended = self.terminated or self.truncated
        if self.stack_over == "ticks":
            self.frames.append(self.resized(self.frame))
        return float(reward)

    def start_stack(self):
        first, depth = self.resized(self.frame), self.stack or 1
        padding = first if self.stack_padding == "reset" else np.zeros_like(first)
        self.frames = collections.deque([padding] * (depth - 1) + [first], maxlen=depth)

    def resized(self, frame):
        if self.screen_size is None:
            return frame
        return cv2.resize(frame, self.screen_size, interpolation=cv2.INTER_AREA)

    def observation(self):
        return np.stack(self.frames) if self.stack else self.frames[-1]


def assert_follows(envs, twins, seed, steps, *, delays=False, move_to=None):
    """Hold a batch, under next-step autoreset, to its agents' TickByTick twins.

    Some steps have periods of their own, and delays if asked. `twins` is a list, or a dict of some
    agents. With `move_to`, the run goes on in that other batch from a snapshot taken half-way.
    Returns the steps' ticks.
    """
    random, agents, lengths = np.random.default_rng(seed), envs.num_envs, []
    twins = twins if isinstance(twins, dict) else dict(enumerate(twins))
    expected = [twin.reset(seed + agent) for agent, twin in twins.items()]
    assert_same(envs.reset(seed=seed)[0][list(twins)], np.stack(expected))
    for step in range(steps):
        if move_to is not None and step == steps // 2:
            move_to.restore(envs.snapshot())
            envs = move_to
        envs.action_space.seed(int(random.integers(2**31)))
        actions, own = envs.action_space.sample(), {}
        if envs.options["clock"] == "episode" and random.random() < 0.3:
            own["periods"] = random.integers(1, 9, size=agents)
        if delays and random.random() < 0.4:
            own["delays"] = random.integers(random.choice([1, 4, 20]), size=agents)
        observations, rewards, terminated, truncated, info = envs.step(actions, **own)
        lengths.append(info["ticks"])
        for agent, twin in twins.items():
            first = twin.ended
            if first:
                observation, each_tick, *flags = twin.reset(), [], False, False
            else:
                its_own = {name[:-1]: values[agent] for name, values in own.items()}
                observation, each_tick, *flags = twin.step(actions[agent], **its_own)
            assert_same(observations[agent], observation)
            assert [terminated[agent], truncated[agent]] == flags
            assert info["ticks"][agent] == len(each_tick)
            assert abs(rewards[agent] - sum(each_tick)) < 1e-9
            assert (info["episode_ticks"][agent], info["first"][agent]) == (twin.age, first)
            if "tick_rewards" in info:
                padding = [0] * (info["ticks"].max() - len(each_tick))
                assert info["tick_rewards"][agent].tolist() == each_tick + padding
    return np.array(lengths)
