"""A batch of Atari consoles, seeded and stepped as Gymnasium's are."""

from collections.abc import Mapping

import numpy as np
from gymnasium.spaces import Discrete

from tickwire_engine.errors import InvalidRequest
from tickwire_engine.options import EffectiveOptions
from tickwire_engine.simulations.atari import ale_replay, clones, continuous
from tickwire_engine.simulations.atari.emulator import Emulator, Settings, Status
from tickwire_engine.simulations.atari.fast import FastEmulator
from tickwire_engine.simulations.atari.game_info import ACTION_NAMES, NOOP, GameInfo, game_info_of
from tickwire_engine.simulations.atari.ids import atari_ids
from tickwire_engine.simulations.atari.library import RAM_BYTES, SCREEN_WIDTH
from tickwire_engine.simulations.atari.pictures import Pictures
from tickwire_engine.simulations.generators import from_words, to_words
from tickwire_engine.simulations.simulation import (
    Bounds,
    Description,
    Entry,
    Game,
    Look,
    Simulation,
    Spec,
    State,
)
from tickwire_engine.threads import Slices, Threads, Work

# Their reset works a menu with the joystick, and never gets through if the joystick stays stuck.
_MENU_GAMES = {"double_dunk", "video_cube"}
_STICKIEST_MENU = 0.9
_ATTRIBUTES = ("generator", "ram", "screen", "grayscale", "rgb", "status")
_CLONES = ("clone", "clone_with_rng")
_FACTS = ("modes", "difficulties", "minimal_actions", "legal_actions", "screen_shape")
_ENVPOOL_ROWS = 210  # it shows no more of a taller screen


def _emulator_class(options: EffectiveOptions) -> type[Emulator]:
    if options.emulator == "fast":
        return FastEmulator
    from tickwire_engine.simulations.atari.ale import AleEmulator

    return AleEmulator


def _rows_shown(game_info: GameInfo, options: EffectiveOptions) -> int:
    height: int = game_info.facts.height
    return min(height, _ENVPOOL_ROWS) if options.envpool_rules else height


class Atari(Simulation):
    """The consoles of one batch, on either emulator, and what Gymnasium keeps beside them."""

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
            "envpool_rules",
            "continuous",
            "continuous_action_threshold",
        ),
        events=("reward", "life"),
        keeps_score=True,
        attributes={name: name for name in (*_ATTRIBUTES, *_CLONES, *_FACTS)},
        known_before_reset=_FACTS,
        bytes_per_agent=512 * 1024,
        snapshot_bytes=90_000,
    )

    def __init__(
        self, game: Game, options: EffectiveOptions, agents: int, threads: Threads
    ) -> None:
        super().__init__(game, options, agents, threads)
        self._game_info = game_info = self._game_info_of(game)
        self._shows_ram = options.ram_in_info
        self._generators = [np.random.default_rng(0) for _ in range(agents)]
        self._status = Status.blank(agents)._replace(
            episode_ticks=self.episode_ticks,
            lives=self.lives,
            ticks_run=self.ticks_run,
            rewards=self.rewards,
            terminated=self.terminated,
            truncated=self.truncated,
            ended=self.ended,
            had_event=self.had_event,
        )
        pictures = None
        if options.observation != "ram":
            in_colour = options.observation == "rgb"
            consoles, rows = agents // self.players, _rows_shown(game_info, options)
            pictures = Pictures(game_info, consoles, in_colour, options.screen_size, rows)
        actions = game_info.actions(options.full_action_space)
        settings = Settings(
            stickiness=options.repeat_action_probability,
            mode=options.mode,
            difficulty=options.difficulty,
            max_ticks=options.max_episode_ticks,
            shown_ticks=0 if pictures is None else 1 + options.max_pool,
            players=self.players,
            absent_input=actions[0],  # as in PettingZoo, though in some games it is FIRE
        )
        self._emulator = emulator = _emulator_class(options)(
            game_info, settings, self._status, pictures, threads
        )
        self.can_look = emulator.CAN_LOOK
        self.resets_per_slice = emulator.RESETS_PER_SLICE
        # IDLE is -1, so it indexes the last.
        inputs = np.array([*actions, NOOP], np.int32)
        self._inputs_for = continuous.inputs_for if options.continuous else inputs.take
        # AtariEnv runs out its period and AtariPreprocessing does not. Only sticky draws show it.
        self.minds_unused_ticks = options.repeat_action_probability > 0 and not options.max_pool

    @classmethod
    def ids(cls) -> dict[str, Entry]:
        return {env_id: Entry(cls.game(rom), defaults) for env_id, rom, defaults in atari_ids()}

    @classmethod
    def _game_info_of(cls, game: Game) -> GameInfo:
        return game_info_of(game.name)

    @classmethod
    def describe(cls, game: Game, options: EffectiveOptions) -> Description:
        game_info = cls._game_info_of(game)
        if game_info.game in _MENU_GAMES and options.repeat_action_probability > _STICKIEST_MENU:
            raise InvalidRequest(
                f"repeat_action_probability={options.repeat_action_probability} keeps "
                f"{game.name} from leaving its menu; use at most {_STICKIEST_MENU}"
            )
        for name, value, offered in (
            ("mode", options.mode, game_info.modes),
            ("difficulty", options.difficulty, game_info.difficulties),
        ):
            if value is not None and value not in offered:
                raise InvalidRequest(
                    f"{name}={value} does not exist in {game.name}; use one of {offered}"
                )
        actions = tuple(
            ACTION_NAMES[action] for action in game_info.actions(options.full_action_space)
        )
        has_fire = len(actions) >= 3 and actions[1] == "FIRE"
        has_fire = (
            "FIRE" in actions if options.envpool_rules else has_fire
        ) and not options.continuous
        codes = continuous.ContinuousActions.of(options) if options.continuous else None
        if options.fire_reset is True and not has_fire:
            raise InvalidRequest(
                f"fire_reset presses actions 1 (FIRE) and 2, but {game.name} has only "
                f"{', '.join(actions)}; leave it out, or use fire_reset='auto'"
            )
        width, height = options.screen_size or (SCREEN_WIDTH, _rows_shown(game_info, options))
        shapes = {"rgb": (height, width, 3), "grayscale": (height, width), "ram": (RAM_BYTES,)}
        return Description(
            frame=Bounds(shapes[str(options.observation)], np.array(0, "u1"), np.array(255, "u1")),
            action_space=continuous.action_space() if codes else Discrete(len(actions)),
            action_codes=codes,
            ticks_per_second=60.0,
            picture_shape=(game_info.facts.height, SCREEN_WIDTH, 3),
            action_names=() if codes else actions,
            settled_options={"fire_reset": bool(options.fire_reset) and has_fire},
            emulator=FastEmulator.NAME if options.emulator == "fast" else ale_replay.ALE_NAME,
            rom_hash=game_info.rom_hash,
        )

    @classmethod
    def runs_foreign_code(cls, options: EffectiveOptions) -> bool:
        return options.emulator == "ale"

    def prepare(self) -> Slices:
        return self._emulator.prepare()

    def seed(self, agents: np.ndarray, seeds: list[int]) -> Slices:
        derived = [np.random.SeedSequence(seed).generate_state(2).tolist() for seed in seeds]
        for agent, (numpy_seed, _) in zip(agents.tolist(), derived, strict=True):
            self._generators[agent] = np.random.default_rng(numpy_seed)
        return self._emulator.seed(agents, [emulator_seed for _, emulator_seed in derived])

    def reset(self, agents: np.ndarray, options: Mapping[str, float] | None) -> Slices:
        return self._emulator.reset(agents)

    def advance(
        self,
        agents: np.ndarray,
        actions: np.ndarray,
        ticks: np.ndarray,
        stop_on: frozenset[str],
        look: Look | None,
    ) -> Slices:
        return self._emulator.advance(agents, self._inputs_for(actions), ticks, stop_on, look)

    def forfeit(self, agents: np.ndarray, ticks: np.ndarray) -> None:
        self._emulator.spend_draws(agents, ticks)

    def draw(self, agents: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        each = zip(agents.tolist(), low.tolist(), high.tolist(), strict=True)
        draws = [self._generators[agent].integers(least, most + 1) for agent, least, most in each]
        return np.array(draws, np.int32)

    def write_frames(
        self, agents: np.ndarray, pooled: np.ndarray | None, out: np.ndarray, slots: np.ndarray
    ) -> Slices:
        return self._emulator.write_frames(agents, pooled, out, slots)

    def pictures(self, agents: np.ndarray) -> np.ndarray:
        return self._emulator.coloured_screens(agents, self._game_info.rgb)

    def info(self, agents: np.ndarray) -> dict[str, np.ndarray]:
        status = self._status
        info = {
            "lives": status.lives[agents],
            "episode_frame_number": status.episode_ticks[agents],
            "frame_number": status.frame_numbers[agents],
            "game_score": status.scores[agents],
        }
        if self._shows_ram:
            info["ram"] = self._emulator.ram(agents)
        return info

    def read_attribute(self, agents: np.ndarray, name: str) -> np.ndarray:
        emulator, game_info, status = self._emulator, self._game_info, self._status
        match name:
            case "grayscale":
                return emulator.coloured_screens(agents, game_info.gray)
            case "rgb":
                return self.pictures(agents)
            case "ram":
                return emulator.ram(agents)
            case "screen":
                return np.stack([emulator.screen(agent) for agent in agents.tolist()])
            case "status":
                counts = status.lives, status.frame_numbers, status.episode_ticks
                flags = status.terminated, status.truncated
                return np.array([each[agents] for each in (*counts, *flags)], np.int32).T
            case "generator":
                words = [to_words(self._generators[agent].bit_generator) for agent in agents]
                return np.array(words, np.uint64)
            case "clone" | "clone_with_rng":
                return clones.padded([emulator.clone(each, name != "clone") for each in agents])
        facts = {
            "modes": game_info.modes,
            "difficulties": game_info.difficulties,
            "minimal_actions": game_info.actions(False),
            "legal_actions": game_info.actions(True),
            "screen_shape": [game_info.facts.height, SCREEN_WIDTH],
        }
        return np.array([facts[name]] * len(agents), np.int32)

    def assign_attribute(self, state: State, name: str, values: np.ndarray) -> None:
        if name == "ram":
            self._emulator.assign_ram(state, values)
        elif name == "generator":
            super().assign_attribute(state, name, values)
        elif name in _CLONES:
            for row, clone in enumerate(map(clones.unpadded, values)):
                self._assign_clone(state, row, clone)
        else:
            raise InvalidRequest(f"{name} can only be read")

    def _assign_clone(self, state: State, row: int, clone: bytes) -> None:
        ticks, mode = clones.episode_ticks_and_mode(clone)
        own_mode = self._emulator.settings.mode
        try:
            self._emulator.assign_clone(state, row, clone)
            if mode != (self._game_info.modes[0] if own_mode is None else own_mode):
                raise ValueError(f"it needs an environment made with mode={mode}")
        except ValueError as error:
            raise InvalidRequest(f"the cloned state cannot be restored: {error}") from error
        state["episode_ticks"][row], state["truncated"][row] = ticks, ticks >= self.max_ticks
        # Whether the game is over is read from the console, once that has been loaded.
        state["terminated"][row] = state["episode_terminated"][row] = False

    def save(self, agents: np.ndarray) -> State:
        return {
            **super().save(agents),
            **self._emulator.save(agents),
            "generator": self.read_attribute(agents, "generator"),
            "game_score": self._status.scores[agents],
        }

    def convert(self, emulator: str, entries: State) -> Work[State]:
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

    def load_in_slices(self, agents: np.ndarray, state: State) -> Slices:
        self.load(agents, state)
        self._status.scores[agents] = state["game_score"]
        for agent, words in zip(agents.tolist(), state["generator"].tolist(), strict=True):
            self._generators[agent] = from_words(words)
        return self._emulator.load(agents, state)
