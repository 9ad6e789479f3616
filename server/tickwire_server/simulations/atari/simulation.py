"""A batch of Atari consoles, seeded and stepped as Gymnasium's are."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import ale_py
import numpy as np
from ale_py import roms

from tickwire._shared.rows import Rows
from tickwire_server.options import EffectiveOptions
from tickwire_server.refusal import invalid
from tickwire_server.simulations.atari import cabinet
from tickwire_server.simulations.atari.emulator import Emulator, EmulatorState, RunUp
from tickwire_server.simulations.atari.palette import gray_palette
from tickwire_server.simulations.atari.serialized import SerializedState
from tickwire_server.simulations.atari.sticky import NOOP
from tickwire_server.simulations.generators import from_words, to_words
from tickwire_server.simulations.simulation import (
    Bounds,
    Description,
    Game,
    Simulation,
    State,
    blobs,
)

_INFO = {"lives": "i4", "episode_frame_number": "i4", "frame_number": "i4", "game_score": "f8"}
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
    def __init__(self, game: Game, options: EffectiveOptions, agents: int) -> None:
        super().__init__(game, options, agents)
        self._game = game.name
        self._options = options
        self._emulators: list[Emulator] = []
        self._generators = [np.random.default_rng(0) for _ in range(agents)]
        self._scores = [0.0] * agents
        # AtariEnv runs out its period and AtariPreprocessing does not. Only sticky draws show it.
        self.minds_unused_ticks = options.repeat_action_probability > 0 and not options.max_pool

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
        if options.fire_reset and (len(actions) < 3 or actions[1] != "FIRE"):
            raise invalid(
                f"fire_reset presses actions 1 (FIRE) and 2, but {game.name} has only "
                f"{', '.join(actions)}; leave it out"
            )
        rom = Path(str(roms.get_rom_path(game.name))).read_bytes()
        return Description(
            frame=Bounds(_frame_shape(ale, options), np.array(0, "u1"), np.array(255, "u1")),
            actions=actions,
            ticks_per_second=60.0,
            picture_shape=(*ale.getScreenDims(), 3),
            info=_INFO,
            emulator=f"ale-py {ale_py.__version__}",
            rom_hash=hashlib.md5(rom, usedforsecurity=False).hexdigest(),
        )

    def load_next(self) -> bool:
        options = self._options
        emulator = cabinet.take(self._game, options.repeat_action_probability)
        if options.observation == "grayscale" and options.screen_size is not None:
            self.palette = gray_palette(emulator)
        # Some games learn their mode only in a reset, so a restore cannot be their first act.
        emulator.seed(0, options.mode, options.difficulty)
        emulator.reset()
        self._emulators.append(emulator)
        self._actions = [action.value for action in _action_set(emulator.ale, options)]
        self._shape = _frame_shape(emulator.ale, options)
        return len(self._emulators) < len(self.agents)

    def seed(self, agents: np.ndarray, seeds: list[int]) -> None:
        for agent, seed in zip(agents.tolist(), seeds, strict=True):
            numpy_seed, emulator_seed = np.random.SeedSequence(seed).generate_state(2).tolist()
            self._generators[agent] = np.random.default_rng(numpy_seed)
            self._emulators[agent].seed(emulator_seed, self._options.mode, self._options.difficulty)

    def reset(self, agents: np.ndarray) -> None:
        for agent in agents.tolist():
            emulator = self._emulators[agent]
            emulator.reset()
            self._scores[agent] = 0.0
            over = emulator.ale.game_over(with_truncation=False)
            self._settle(agent, emulator.ale.getEpisodeFrameNumber(), over)

    def advance(self, rows: Rows, actions: np.ndarray | None, ticks: np.ndarray) -> np.ndarray:
        agents = self.agents[rows].tolist()
        counts, overs = self.episode_ticks[rows].tolist(), self.terminated[rows].tolist()
        chosen = None if actions is None else actions.tolist()
        rewards = [0] * len(agents)
        for i, wanted in enumerate(ticks.tolist()):
            allowed = min(wanted, self.max_ticks - counts[i])
            if allowed > 0 and not overs[i]:
                action = NOOP if chosen is None else self._actions[chosen[i]]
                rewards[i], ran, overs[i] = self._emulators[agents[i]].run(action, allowed)
                counts[i] += ran
                self._scores[agents[i]] += rewards[i]
        self._settle(rows, np.array(counts), np.array(overs))
        return np.array(rewards, float)

    def forfeit(self, agents: np.ndarray, ticks: np.ndarray) -> None:
        for agent, unused in zip(agents.tolist(), ticks.tolist(), strict=True):
            self._emulators[agent].spend_draws(unused)

    def draw(self, agents: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        each = zip(agents.tolist(), low.tolist(), high.tolist(), strict=True)
        draws = [self._generators[agent].integers(least, most + 1) for agent, least, most in each]
        return np.array(draws, np.int32)

    def frames(self, rows: Rows) -> np.ndarray:
        agents = self.agents[rows].tolist()
        frames = np.empty((len(agents), *self._shape), np.uint8)
        read = _READERS[str(self._options.observation) if self.palette is None else "palette"]
        for i, agent in enumerate(agents):
            read(self._emulators[agent].ale, frames[i])
        return frames

    def pictures(self, rows: Rows) -> np.ndarray:
        return np.stack([self._emulators[agent].ale.getScreenRGB() for agent in self.agents[rows]])

    def info(self, rows: Rows) -> dict[str, np.ndarray]:
        agents = self.agents[rows].tolist()
        consoles = [self._emulators[agent].ale for agent in agents]
        return {
            "lives": np.array([ale.lives() for ale in consoles]),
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
