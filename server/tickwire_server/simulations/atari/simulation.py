"""A batch of Atari consoles, seeded and stepped as Gymnasium's are."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from concurrent import futures
from pathlib import Path

import ale_py
import numpy as np
from ale_py import roms

from tickwire._shared.rows import Rows
from tickwire_server.options import EffectiveOptions
from tickwire_server.refusal import invalid
from tickwire_server.simulations.atari import cabinet
from tickwire_server.simulations.atari.emulator import Emulator, EmulatorState, RunUp
from tickwire_server.simulations.atari.ids import atari_ids
from tickwire_server.simulations.atari.palette import gray_palette
from tickwire_server.simulations.atari.serialized import SerializedState
from tickwire_server.simulations.atari.sticky import NOOP
from tickwire_server.simulations.generators import from_words, to_words
from tickwire_server.simulations.simulation import (
    IDLE,
    Bounds,
    Description,
    Entry,
    Game,
    Simulation,
    Spec,
    State,
    blobs,
)

_ALL_ACTIONS = 18
# Their reset works a menu with the joystick, and never returns if the joystick stays stuck.
_MENU_GAMES = {"double_dunk", "video_cube"}
_STICKIEST_MENU = 0.9


def _action_set(ale: ale_py.ALEInterface, options: EffectiveOptions) -> list[ale_py.Action]:
    return ale.getLegalActionSet() if options.full_action_space else ale.getMinimalActionSet()


def _frame_shape(ale: ale_py.ALEInterface, options: EffectiveOptions) -> tuple[int, ...]:
    if options.observation == "ram":
        return (ale.getRAMSize(),)
    return (*ale.getScreenDims(), 3) if options.observation == "rgb" else (*ale.getScreenDims(),)


class Atari(Simulation):
    """The consoles of one shard, in a worker."""

    SPEC = Spec(
        family="atari",
        options=(
            "max_episode_ticks",  # the emulator's own limit, which `max_episode_steps` leaves alone
            "observation",
            "screen_size",
            "max_pool",
            "noop_max",
            "episodic_life",
            "fire_reset",
            "clip_reward",
            "repeat_action_probability",
            "full_action_space",
            "mode",
            "difficulty",
            "emulator",
            "ram_in_info",
        ),
        events=("reward", "life"),
        info={
            "lives": "i4",
            "episode_frame_number": "i4",
            "frame_number": "i4",
            "game_score": "f8",
            "raw_reward": "f8",
            "game_over": "?",
        },
        attributes={"generator": "generator"},
        bytes_per_agent=1024 * 1024,
        snapshot_bytes=32_000,
    )
    ticks_per_slice = 64
    resets_per_slice = 1

    def __init__(self, game: Game, options: EffectiveOptions, agents: int) -> None:
        super().__init__(game, options, agents)
        self._game = game.name
        self._options = options
        self._emulators: list[Emulator] = []
        self._generators = [np.random.default_rng(0) for _ in range(agents)]
        self._scores = [0.0] * agents
        self._palette: np.ndarray | None = None
        # AtariEnv runs out its period and AtariPreprocessing does not. Only sticky draws show it.
        self.minds_unused_ticks = options.repeat_action_probability > 0 and not options.max_pool

    @classmethod
    def ids(cls) -> dict[str, Entry]:
        return {env_id: Entry(cls.game(rom), defaults) for env_id, rom, defaults in atari_ids()}

    @classmethod
    def describe(cls, game: Game, options: EffectiveOptions) -> Description:
        if game.name in _MENU_GAMES and options.repeat_action_probability > _STICKIEST_MENU:
            raise invalid(
                f"repeat_action_probability={options.repeat_action_probability} keeps "
                f"{game.name} from leaving its menu; use at most {_STICKIEST_MENU}"
            )
        emulator = cabinet.take(game.name, options.repeat_action_probability)
        cabinet.put_back([emulator])
        ale = emulator.ale
        for name, value, offered in (
            ("mode", options.mode, ale.getAvailableModes()),
            ("difficulty", options.difficulty, ale.getAvailableDifficulties()),
        ):
            if value is not None and value not in offered:
                raise invalid(f"{name}={value} does not exist in {game.name}; use one of {offered}")
        actions = tuple(action.name for action in _action_set(ale, options))
        has_fire = len(actions) >= 3 and actions[1] == "FIRE"
        if options.fire_reset is True and not has_fire:
            raise invalid(
                f"fire_reset presses actions 1 (FIRE) and 2, but {game.name} has only "
                f"{', '.join(actions)}; leave it out, or use fire_reset='auto'"
            )
        shape = _frame_shape(ale, options)
        if options.screen_size is not None:
            shape = (*options.screen_size[::-1], *shape[2:])
        rom = Path(str(roms.get_rom_path(game.name))).read_bytes()
        return Description(
            frame=Bounds(shape, np.array(0, "u1"), np.array(255, "u1")),
            actions=actions,
            ticks_per_second=60.0,
            picture_shape=(*ale.getScreenDims(), 3),
            optional_info={"ram": "(128,)u1"} if options.ram_in_info else {},
            settled_options={"fire_reset": bool(options.fire_reset) and has_fire},
            emulator=f"ale-py {ale_py.__version__}",
            rom_hash=hashlib.md5(rom, usedforsecurity=False).hexdigest(),
        )

    def prepare(self) -> Iterator[None]:
        for _ in self.agents:
            self._load_next()
            yield
        if self._options.max_pool:
            self._before = np.zeros((len(self.agents), *self._shape), np.uint8)
        if self._options.screen_size is not None:  # importing and compiling take seconds
            loading = futures.ThreadPoolExecutor(1).submit(self._load_resizer)
            while futures.wait([loading], 0.002).not_done:
                yield
            loading.result()

    def _load_resizer(self) -> None:
        from tickwire_server.simulations.atari.resizer import Resizer

        assert self._options.screen_size is not None
        self._resizer = Resizer(len(self.agents), self._shape, self._options.screen_size)

    def _load_next(self) -> None:
        options = self._options
        emulator = cabinet.take(self._game, options.repeat_action_probability)
        if options.observation == "grayscale" and options.screen_size is not None:
            self._palette = gray_palette(emulator)
        # Some games learn their mode only in a reset, so a restore cannot be their first act.
        emulator.seed(0, options.mode, options.difficulty)
        emulator.reset()
        self._emulators.append(emulator)
        self._actions = [action.value for action in _action_set(emulator.ale, options)]
        self._shape = _frame_shape(emulator.ale, options)
        self._read = _READERS[str(options.observation) if self._palette is None else "palette"]

    def seed(self, agents: np.ndarray, seeds: list[int]) -> None:
        for agent, seed in zip(agents.tolist(), seeds, strict=True):
            numpy_seed, emulator_seed = np.random.SeedSequence(seed).generate_state(2).tolist()
            self._generators[agent] = np.random.default_rng(numpy_seed)
            self._emulators[agent].seed(emulator_seed, self._options.mode, self._options.difficulty)

    def reset(self, agents: np.ndarray, options: Mapping[str, float] | None) -> None:
        for agent in agents.tolist():
            emulator = self._emulators[agent]
            emulator.reset()
            self._scores[agent], self.lives[agent] = 0.0, emulator.ale.lives()
            over = emulator.ale.game_over(with_truncation=False)
            self._settle(agent, emulator.ale.getEpisodeFrameNumber(), over)

    def advance(
        self, rows: Rows, actions: np.ndarray, ticks: np.ndarray, stop_on: frozenset[str]
    ) -> np.ndarray:
        each = zip(self.agents[rows].tolist(), actions.tolist(), ticks.tolist(), strict=True)
        return np.array([self._advance_one(*arguments, stop_on) for arguments in each], float)

    def _advance_one(self, agent: int, action: int, ticks: int, stop_on: frozenset[str]) -> int:
        emulator, count = self._emulators[agent], self.episode_ticks.item(agent)
        pressed = NOOP if action == IDLE else self._actions[action]
        left, over = min(ticks, self.max_ticks - count), self.terminated.item(agent)
        total, event, pools = 0, False, self._options.max_pool
        while left > 0 and not over and not event:
            run = 1 if stop_on else max(1, left - pools)
            if pools and (stop_on or left == 1):
                self._read(emulator.ale, self._before[agent])
            reward, ran, over = emulator.run(pressed, run)
            total, count, left, lives = (
                total + reward,
                count + ran,
                left - ran,
                emulator.ale.lives(),
            )
            event = ("reward" in stop_on and reward != 0) or (
                "life" in stop_on and lives < self.lives.item(agent)
            )
            self.lives[agent] = lives
        self.had_event[agent] = event
        self._scores[agent] += total
        self._settle(agent, count, over)
        return total

    def forfeit(self, agents: np.ndarray, ticks: np.ndarray) -> None:
        for agent, unused in zip(agents.tolist(), ticks.tolist(), strict=True):
            self._emulators[agent].spend_draws(unused)

    def draw(self, agents: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        each = zip(agents.tolist(), low.tolist(), high.tolist(), strict=True)
        draws = [self._generators[agent].integers(least, most + 1) for agent, least, most in each]
        return np.array(draws, np.int32)

    def write_frames(
        self, rows: Rows, pooled: np.ndarray | None, out: np.ndarray, slots: np.ndarray
    ) -> None:
        agents = self.agents[rows]
        before = frames = np.empty((len(agents), *self._shape), np.uint8)
        for i, agent in enumerate(agents.tolist()):
            self._read(self._emulators[agent].ale, frames[i])
        if pooled is not None:
            before = self._before[agents]
            before[~pooled] = frames[~pooled]
        if self._options.screen_size is None:
            out[slots] = np.maximum(frames, before)
        else:
            out[slots] = self._resizer.resize(rows, frames, before, self._palette)

    def pictures(self, rows: Rows) -> np.ndarray:
        return np.stack([self._emulators[agent].ale.getScreenRGB() for agent in self.agents[rows]])

    def info(self, rows: Rows) -> dict[str, np.ndarray]:
        agents = self.agents[rows].tolist()
        consoles = [self._emulators[agent].ale for agent in agents]
        ram = self._options.ram_in_info
        return ({"ram": np.array([ale.getRAM() for ale in consoles])} if ram else {}) | {
            "lives": self.lives[rows],
            "episode_frame_number": self.episode_ticks[rows],
            "frame_number": np.array([ale.getFrameNumber() for ale in consoles]),
            "game_score": np.array([self._scores[agent] for agent in agents]),
        }

    def save(self, agents: np.ndarray) -> State:
        states = [self._emulators[agent].save() for agent in agents]
        generators = [to_words(self._generators[agent].bit_generator) for agent in agents]
        return super().save(agents) | {
            "emulator": blobs([state.end for state in states]),
            "run_up_start": blobs([state.run_up.start for state in states]),
            "run_up_actions": blobs([bytes(state.run_up.actions) for state in states]),
            "run_up_held_action": np.array([state.run_up.held_action for state in states], "u1"),
            "run_up_resets": np.array([state.run_up.opens_with_reset for state in states]),
            "generator": np.array(generators, np.uint64),
            "game_score": np.array([self._scores[agent] for agent in agents]),
        }

    def check(self, state: State) -> None:
        super().check(state)
        ours = SerializedState.parse(self._emulators[0].save().end)
        for saved, ticks in zip(_emulator_states(state), state["episode_ticks"], strict=True):
            actions = bytes((saved.run_up.held_action,)) + saved.run_up.actions
            if max(actions) >= _ALL_ACTIONS or len(saved.run_up.actions) > ticks:
                raise ValueError("its recent actions are impossible")
            for serialized in (saved.run_up.start, saved.end):
                SerializedState.parse(serialized).check_against(ours)

    def load(self, agents: np.ndarray, state: State) -> None:
        super().load(agents, state)
        for i, saved in enumerate(_emulator_states(state)):
            self._emulators[agents[i]].load(saved)
            self.lives[agents[i]] = self._emulators[agents[i]].ale.lives()
            self._generators[agents[i]] = from_words(state["generator"][i].tolist())
            self._scores[agents[i]] = float(state["game_score"][i])

    def close(self) -> None:
        cabinet.put_back(self._emulators)


_READERS: dict[str, Callable[..., object]] = {
    "rgb": ale_py.ALEInterface.getScreenRGB,
    "grayscale": ale_py.ALEInterface.getScreenGrayscale,
    "palette": ale_py.ALEInterface.getScreen,
    "ram": ale_py.ALEInterface.getRAM,
}


def _emulator_states(state: State) -> list[EmulatorState]:
    names = ("run_up_start", "run_up_held_action", "run_up_resets", "run_up_actions", "emulator")
    return [
        EmulatorState(RunUp(start, int(held), bool(resets), bytearray(actions)), end)
        for start, held, resets, actions, end in zip(*(state[name] for name in names), strict=True)
    ]
