"""A batch of Atari consoles, seeded and stepped as Gymnasium's are."""

from collections.abc import Generator, Iterator, Mapping

import numpy as np

from tickwire_engine.options import EffectiveOptions
from tickwire_engine.rows import Rows
from tickwire_engine.simulations.atari import ale_replay
from tickwire_engine.simulations.atari.emulator import Emulator, Settings, Status
from tickwire_engine.simulations.atari.fast import FastEmulator
from tickwire_engine.simulations.atari.game_info import ACTION_NAMES, NOOP, game_info_of
from tickwire_engine.simulations.atari.ids import atari_ids
from tickwire_engine.simulations.atari.library import RAM_BYTES, SCREEN_WIDTH
from tickwire_engine.simulations.atari.pictures import Pictures
from tickwire_engine.simulations.generators import from_words, to_words
from tickwire_engine.simulations.simulation import (
    Bounds,
    Description,
    Entry,
    Game,
    Simulation,
    Spec,
    State,
)
from tickwire_server.refusal import invalid

# Their reset works a menu with the joystick, and never gets through if the joystick stays stuck.
_MENU_GAMES = {"double_dunk", "video_cube"}
_STICKIEST_MENU = 0.9


def _emulator_class(options: EffectiveOptions) -> type[Emulator]:
    if options.emulator == "fast":
        return FastEmulator
    from tickwire_engine.simulations.atari.ale import AleEmulator

    return AleEmulator


class Atari(Simulation):
    """The consoles of one shard, on either emulator, and what Gymnasium keeps beside them."""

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
        attributes={name: name for name in ("generator", "ram", "screen", "grayscale")},
        # A trip to a worker and back costs as much as two decisions.
        agents_in_front=2,
        bytes_per_agent=512 * 1024,
        snapshot_bytes=90_000,
    )

    def __init__(self, game: Game, options: EffectiveOptions, agents: int) -> None:
        super().__init__(game, options, agents)
        self._game_info = game_info = game_info_of(game.name)
        self._shows_ram = options.ram_in_info
        self._generators = [np.random.default_rng(0) for _ in range(agents)]
        self._status = Status.blank(agents)._replace(
            episode_ticks=self.episode_ticks,
            lives=self.lives,
            terminated=self.terminated,
            truncated=self.truncated,
            ended=self.ended,
            had_event=self.had_event,
        )
        self._pictures = None
        if options.observation != "ram":
            in_colour = options.observation == "rgb"
            self._pictures = Pictures(game_info, agents, in_colour, options.screen_size)
        settings = Settings(
            stickiness=options.repeat_action_probability,
            mode=options.mode,
            difficulty=options.difficulty,
            max_ticks=options.max_episode_ticks,
            shown_ticks=0 if self._pictures is None else 1 + options.max_pool,
        )
        self._emulator = emulator = _emulator_class(options)(game_info, settings, self._status)
        self.ticks_per_slice = emulator.TICKS_PER_SLICE
        self.resets_per_slice = emulator.RESETS_PER_SLICE
        # IDLE is -1, so it indexes the last.
        self._console_actions = np.array(
            [*game_info.actions(options.full_action_space), NOOP], "u1"
        )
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
        game_info = game_info_of(game.name)
        for name, value, offered in (
            ("mode", options.mode, game_info.modes),
            ("difficulty", options.difficulty, game_info.difficulties),
        ):
            if value is not None and value not in offered:
                raise invalid(f"{name}={value} does not exist in {game.name}; use one of {offered}")
        actions = tuple(
            ACTION_NAMES[action] for action in game_info.actions(options.full_action_space)
        )
        has_fire = len(actions) >= 3 and actions[1] == "FIRE"
        if options.fire_reset is True and not has_fire:
            raise invalid(
                f"fire_reset presses actions 1 (FIRE) and 2, but {game.name} has only "
                f"{', '.join(actions)}; leave it out, or use fire_reset='auto'"
            )
        width, height = options.screen_size or (SCREEN_WIDTH, game_info.facts.height)
        shapes = {"rgb": (height, width, 3), "grayscale": (height, width), "ram": (RAM_BYTES,)}
        return Description(
            frame=Bounds(shapes[str(options.observation)], np.array(0, "u1"), np.array(255, "u1")),
            actions=actions,
            ticks_per_second=60.0,
            picture_shape=(game_info.facts.height, SCREEN_WIDTH, 3),
            optional_info={"ram": f"({RAM_BYTES},)u1"} if options.ram_in_info else {},
            settled_options={"fire_reset": bool(options.fire_reset) and has_fire},
            emulator=FastEmulator.NAME if options.emulator == "fast" else ale_replay.ALE_NAME,
            rom_hash=game_info.rom_hash,
        )

    @classmethod
    def is_safe_in_front(cls, options: EffectiveOptions) -> bool:
        return options.emulator == "fast"

    def prepare(self) -> Iterator[None]:
        return self._emulator.prepare()

    def seed(self, agents: np.ndarray, seeds: list[int]) -> None:
        derived = [np.random.SeedSequence(seed).generate_state(2).tolist() for seed in seeds]
        for agent, (numpy_seed, _) in zip(agents.tolist(), derived, strict=True):
            self._generators[agent] = np.random.default_rng(numpy_seed)
        self._emulator.seed(self.agents[agents], [emulator_seed for _, emulator_seed in derived])

    def reset(self, agents: np.ndarray, options: Mapping[str, float] | None) -> None:
        self._emulator.reset(self.agents[agents])

    def advance(
        self, rows: Rows, actions: np.ndarray, ticks: np.ndarray, stop_on: frozenset[str]
    ) -> np.ndarray:
        pressed = self._console_actions.take(actions)
        return self._emulator.advance(self.agents[rows], pressed, ticks, stop_on)

    def forfeit(self, agents: np.ndarray, ticks: np.ndarray) -> None:
        self._emulator.spend_draws(self.agents[agents], ticks)

    def draw(self, agents: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        each = zip(agents.tolist(), low.tolist(), high.tolist(), strict=True)
        draws = [self._generators[agent].integers(least, most + 1) for agent, least, most in each]
        return np.array(draws, np.int32)

    def write_frames(
        self, rows: Rows, pooled: np.ndarray | None, out: np.ndarray, slots: np.ndarray
    ) -> None:
        if self._pictures is None:
            out[slots] = self._emulator.ram(self.agents[rows])
        else:
            self._emulator.write_pictures(self.agents[rows], self._pictures, pooled, out, slots)

    def pictures(self, rows: Rows) -> np.ndarray:
        return self._game_info.rgb.take(self._screens(rows), axis=0)

    def info(self, rows: Rows) -> dict[str, np.ndarray]:
        status = self._status
        info = {
            "lives": status.lives[rows],
            "episode_frame_number": status.episode_ticks[rows],
            "frame_number": status.frame_numbers[rows],
            "game_score": status.scores[rows],
        }
        if self._shows_ram:
            info["ram"] = self._emulator.ram(self.agents[rows])
        return info

    def read_attribute(self, agents: np.ndarray, name: str) -> np.ndarray:
        if name == "generator":
            words = [to_words(self._generators[agent].bit_generator) for agent in agents]
            return np.array(words, np.uint64)
        if name == "ram":
            return self._emulator.ram(self.agents[agents])
        screens = self._screens(agents)
        return screens if name == "screen" else self._game_info.gray.take(screens)

    def assign_attribute(self, state: State, name: str, values: np.ndarray) -> None:
        if name == "ram":
            self._emulator.assign_ram(state, values)
        elif name == "generator":
            super().assign_attribute(state, name, values)
        else:
            raise invalid(f"{name} can only be read; the game draws it")

    def save(self, agents: np.ndarray) -> State:
        return {
            **super().save(agents),
            **self._emulator.save(self.agents[agents]),
            "generator": self.read_attribute(agents, "generator"),
            "game_score": self._status.scores[agents],
        }

    def convert(self, emulator: str, entries: State) -> Generator[None, None, State]:
        if emulator == ale_replay.ALE_NAME:
            return (
                yield from ale_replay.for_the_core(
                    self._game_info, self._emulator.settings, entries
                )
            )
        if emulator == FastEmulator.NAME:
            raise ValueError(
                "is from the emulator 'fast', whose state ale-py cannot take; "
                "restore it into a session without emulator='ale'"
            )
        return (yield from super().convert(emulator, entries))

    def check(self, state: State) -> None:
        super().check(state)
        self._emulator.check(state)

    def load_in_slices(self, agents: np.ndarray, state: State) -> Iterator[None]:
        self.load(agents, state)
        self._status.scores[agents] = state["game_score"]
        for agent, words in zip(agents.tolist(), state["generator"].tolist(), strict=True):
            self._generators[agent] = from_words(words)
        return self._emulator.load(self.agents[agents], state)

    def _screens(self, rows: Rows) -> np.ndarray:
        return np.stack([self._emulator.screen(agent) for agent in self.agents[rows].tolist()])
