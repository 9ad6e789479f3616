"""Whatever is done to a recorded environment is refused at that call, or replays exactly."""

import collections
import contextlib
import itertools
import os
import random
import warnings

import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete

import tickwire
from tests.client.recording.disk import full_disk
from tests.client.test_interruptions import interrupted_at
from tests.reference import digest
from tickwire import recording
from tickwire.sweep._batches import batched, unbatched

pytestmark = pytest.mark.both_ways

GAMES = [
    ("CartPole-v1", {"decision_period": 2, "stack": 2}),
    ("CartPole-v1", {"decision_period": 2, "decision_period_max": 5, "action_delay": 1}),
    ("CartPole-v1", {"decision_period": 3, "decision_step": 1, "max_episode_steps": 4}),
    ("CartPole-v1", {"decision_period": 3, "clock": "academy", "tick_rewards": True}),
    ("Breakout-ram-v0", {"max_episode_ticks": 40, "fire_reset": True, "noop_max": 3}),
    ("ALE/Pong-v5", {"max_episode_ticks": 30, "observation": "ram", "continuous": True}),
    ("CartPole-v1", {"decision_period": 4, "act_between_decisions": False}),
]
MODES = [None, "NextStep", "SameStep", "Disabled"]  # None is for one agent
REFUSALS = tickwire.InvalidRequest, tickwire.PartlyApplied
RESET_OPTIONS = [{"low": -0.1, "high": 0.02}, {"goal": {"offset": np.array([1, -1])}}]
RESET_OPTIONS += [{"x_init": "Pendulum fails on this, in the middle of its reset"}]


@pytest.fixture(autouse=True)
def quick_disk(monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)


class Witness:
    """Gathers episodes from what a caller is given, and knows nothing of the recorder."""

    def __init__(self):
        self.episodes, self._playing = [], {}

    def opened(self, agent, observation):
        self.stop(agent)
        self._playing[agent] = [observation], [], []

    def stepped(self, agents, actions, transition):
        observations, rewards, terminated, truncated, info = transition
        observations = unbatched(observations)
        for row, agent in enumerate(agents):
            if agent not in self._playing:
                self.opened(agent, observations[row])
                continue
            has_restarted = "final_obs" in info and info["_final_obs"][row]
            last = info["final_obs"][row] if has_restarted else observations[row]
            step = last, actions[row], rewards[row]
            for column, value in zip(self._playing[agent], step, strict=True):
                column.append(value)
            if terminated[row] or truncated[row]:
                self.stop(agent, bool(terminated[row]), cut_short=False)
            if has_restarted:
                self.opened(agent, observations[row])

    def stop(self, agent, terminated=False, cut_short=True):
        observations, actions, rewards = self._playing.pop(agent, ([], [], []))
        if actions:
            steps = batched(observations), batched(actions), rewards
            self.episodes.append(summary(*steps, terminated, cut_short))


def summary(observations, actions, rewards, *flags):
    numbers = (np.array(each, float) for each in (*leaves(actions), rewards))
    return digest(*leaves(observations), *numbers), *flags


def leaves(value):
    if isinstance(value, dict):
        value = tuple(value[key] for key in sorted(value))
    return [leaf for part in value for leaf in leaves(part)] if type(value) is tuple else [value]


def replayed(path, address):
    with recording.Replay(path, address=address, trust=True) as replay:
        assert not replay.recording.damage
        return collections.Counter(
            summary(t.observations, t.actions, t.rewards, t.terminated, t.cut_short) for t in replay
        )


class Caller:
    """Each public method makes one kind of call, with random arguments."""

    def __init__(self, recorder, dice):
        self.recorder, self.dice, self.witness = recorder, dice, Witness()
        self.is_batch = isinstance(recorder.unwrapped, tickwire.VectorEnv)
        self.everyone = list(range(getattr(recorder, "num_envs", 1)))
        self.players = getattr(recorder.unwrapped, "num_players", 1)
        self.space = getattr(recorder, "single_action_space" if self.is_batch else "action_space")
        self.space.seed(dice.randrange(99))
        self.clones = []

    def reset(self):
        seed, agents = self.dice.choice([None, None, 5, 2**63, 2**64]), self._some()
        options = self.dice.choice([None, None, *RESET_OPTIONS])
        if not self.is_batch:
            observations = [self._call("reset", seed=seed, options=options)[0]]
        elif self.dice.random() < 0.7:
            opened = self._call("reset", seed=seed, options=options, env_ids=agents)
            observations = unbatched(opened[0])
        else:
            mask = np.isin(self.everyone, agents)
            opened = self._env().reset(seed=seed, options={"reset_mask": mask})
            observations = [unbatched(opened[0])[agent] for agent in agents]
        for agent, observation in zip(agents, observations, strict=True):
            self.witness.opened(agent, observation)

    def step(self):
        agents = self._some()
        actions = self._actions(len(agents))
        if self.is_batch:
            transition = self._call("step", batched(actions), *self._timing(), env_ids=agents)
        else:
            *values, _ = self._call("step", actions[0], *self._timing())
            transition = *([value] for value in values), {}
        self.witness.stepped(agents, actions, transition)

    def rollout(self):
        actions = [self._actions(len(self.everyone)) for _ in range(5)]
        given = [batched(each) if self.is_batch else each[0] for each in actions]
        *columns, info = self._call("rollout", given, *self._timing())
        for step, values in enumerate(zip(*map(unbatched, columns), strict=True)):
            values = values if self.is_batch else [[value] for value in values]
            finals = {key: info[key][step] for key in info if key.endswith("final_obs")}
            self.witness.stepped(self.everyone, actions[step], (*values, finals))

    def pipeline(self):
        if not self.is_batch:
            return
        envs, agents = self._env(), self._some()
        actions = dict(zip(agents, self._actions(len(agents)), strict=True))
        if resets := self.dice.random() < 0.2:
            self._call("async_reset", self.dice.choice([None, 9]))
        else:
            for world in np.reshape(agents, (-1, self.players)).tolist():
                try:
                    envs.send(batched([actions[each] for each in world]), world, *self._timing())
                except tickwire.InvalidRequest:
                    actions = {agent: actions[agent] for agent in actions if agent not in world}
        if self.dice.random() < 0.3:
            self.look()
        for method in ["recv"] * (resets or len(actions) > 1) + ["drain"]:
            transition = self._call(method)
            agents = transition[4]["env_id"].tolist()
            if resets:
                for agent, observation in zip(agents, unbatched(transition[0]), strict=True):
                    self.witness.opened(agent, observation)
            else:
                self.witness.stepped(agents, [actions[agent] for agent in agents], transition)

    def set_period(self):
        self._env().decision_period = self.dice.randint(2, 6)

    def set_value_before_the_first_reset(self):
        with contextlib.suppress(tickwire.InvalidRequest):
            self._set_value()
            self.recorder.reset()  # this sends the value, which is refused in a world
        observations = self.recorder.reset()[0]
        for agent, seen in enumerate(unbatched(observations) if self.is_batch else [observations]):
            self.witness.opened(agent, seen)

    def set_value(self):
        self.recorder.observe()  # this is refused until every agent has been reset
        self._set_value()

    def _set_value(self):
        env = self.recorder.unwrapped
        agent = self.dice.choice(env.envs) if self.is_batch else env
        if self.dice.random() < 0.3:
            agent.np_random = np.random.default_rng(self.dice.randrange(9))
        elif env.family == "gymnasium":
            return
        elif env.family == "atari" and self.dice.random() < 0.5:
            agent.ale.setRAM(self.dice.randrange(48), self.dice.randrange(256))
        elif env.family == "atari":
            self.clones.append(agent.clone_state(include_rng=self.dice.random() < 0.5))
            agent.restore_state(self.dice.choice(self.clones))
        elif self.dice.random() < 0.4:
            setattr(agent, self.dice.choice(["gravity", "length"]), 1 + self.dice.random())
        elif agent.state is not None and self.dice.random() < 0.5:
            agent.state[0] = self.dice.random()
        else:
            agent.state = [self.dice.random() / 10] * 4

    def restore(self):
        snapshot = self._env().snapshot()
        with pytest.raises(tickwire.InvalidRequest, match="restore cannot be recorded"):
            self._env().restore(snapshot)

    def look(self):
        with contextlib.suppress(tickwire.InvalidRequest):
            self.dice.choice([self._env().snapshot, self._env().observe])()

    def _env(self):
        return self.dice.choice([self.recorder, self.recorder.unwrapped])

    def _some(self):
        firsts = self.everyone[:: self.players]
        firsts = self.dice.sample(firsts, self.dice.randint(1, len(firsts)))
        some = [first + player for first in firsts for player in range(self.players)]
        return self.dice.choice([self.everyone, some])

    def _actions(self, count):
        if isinstance(self.space, Discrete):
            return [self.dice.choices([0, 1, 99], [50, 50, 1])[0] for _ in range(count)]
        actions = [self.space.sample() for _ in range(count)]
        if isinstance(self.space, Box):
            precision = self.dice.choice(["f2", "f4", "f4", "f8"])
            return [(action.astype("f8") / 3).astype(precision) for action in actions]
        return actions

    def _timing(self):
        return self.dice.choice([None, None, 1, 7]), self.dice.choice([None, None, 0, 3])

    def _call(self, name, *arguments, **keywords):
        """One call in three gets Ctrl-C at a random line, and is then repeated."""
        method = getattr(self._env(), name)
        if self.dice.random() < 1 / 3:
            line = int(2 ** self.dice.uniform(4, 10.5))
            was_cut, result = interrupted_at(line, lambda: method(*arguments, **keywords))
            if not was_cut:
                return result
        return method(*arguments, **keywords)


CALLS = {"step": 10, "reset": 4, "rollout": 2, "pipeline": 3, "set_value": 2, "set_period": 1}
CALLS |= {"restore": 1, "look": 1}


def seeds(count):
    """RECORDING_ROUNDS=10 tries ten times as many."""
    return range(count * int(os.environ.get("RECORDING_ROUNDS", 1)))


def check_random_calls(path, address, games, seed):
    dice = random.Random(f"{seed} {address is None}")
    (env_id, options), mode = games[seed % len(games)], MODES[seed % len(MODES)]
    is_world = env_id.startswith("atari/")
    if mode is None and not is_world:
        env = tickwire.make(env_id, address=address, **options)
    else:
        batch = {"autoreset_mode": mode or "Disabled", "batch_size": 2}
        env = tickwire.make_vec(env_id, 3 + is_world, address=address, **batch, **options)
    with recording.Recorder(env, path) as recorder:
        caller = Caller(recorder, dice)
        if dice.random() < 0.5:
            caller.set_value_before_the_first_reset()
        for name in dice.choices(list(CALLS), list(CALLS.values()), k=120):
            room = dice.randrange(90) if dice.random() < 0.3 else 10**9
            with full_disk(path, room), contextlib.suppress(*REFUSALS):
                getattr(caller, name)()
    for agent in caller.everyone:
        caller.witness.stop(agent)
    assert len(caller.witness.episodes) > 2
    assert replayed(path, address) == collections.Counter(caller.witness.episodes)


@pytest.mark.filterwarnings("ignore:cannot write to", "ignore:Atari wrappers")
@pytest.mark.parametrize("seed", seeds(14))
def test_random_calls_with_interrupts_and_failing_writes(address, tmp_path, seed):
    check_random_calls(tmp_path / "r.tickwire", address, GAMES, seed)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::ResourceWarning")  # of sockets that Ctrl-C leaves half open
@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_ctrl_c_at_each_line_of_a_step_changes_nothing_that_is_recorded(address, tmp_path, mode):
    """Every step ends an episode or opens one, for one agent and then the other."""
    paths = tmp_path / "interrupted", tmp_path / "undisturbed"
    options = {"autoreset_mode": mode, "max_episode_steps": 1, "address": address}
    one, other = (
        recording.Recorder(tickwire.make_vec("CartPole-v1", 2, **options), p) for p in paths
    )
    with one, other, warnings.catch_warnings(action="error", category=UserWarning):
        for envs in (one, other):
            envs.reset(seed=0)
            envs.step([1], env_ids=[0])
        for line in itertools.count(step=1 if address is None else 7):
            was_cut, result = interrupted_at(line, lambda: one.step([0, 1]))
            result = one.step([0, 1]) if was_cut else result
            assert digest(*result[:4]) == digest(*other.step([0, 1])[:4])
            if not was_cut:
                break
    assert line > 300
    assert paths[0].read_bytes() == paths[1].read_bytes()
