"""A batch of Atari consoles with several players each, seeded and stepped as PettingZoo's are."""

import dataclasses
import zlib

import numpy as np

from tickwire_engine.errors import InvalidRequest
from tickwire_engine.options import DEFAULTS, EffectiveOptions
from tickwire_engine.simulations.atari.game_info import GameInfo, game_info_of
from tickwire_engine.simulations.atari.roms import rom_hashes
from tickwire_engine.simulations.atari.simulation import Atari
from tickwire_engine.simulations.atari.world_ids import WORLD_IDS
from tickwire_engine.simulations.simulation import Description, Entry, Game, State
from tickwire_engine.threads import Slices, Threads

# PettingZoo's emulator takes a seed of 0 to mean the time of day. Here this seed is used instead.
SEED_FOR_ZERO = 0x9E3779B9
_ONLY_FOR_ONE_PLAYER = (
    "episodic_life",
    "fire_reset",
    "tick_rewards",
    "difficulty",
    "emulator",
    "continuous",
    "envpool_rules",
)


class AtariWorlds(Atari):
    """Each agent is a player. Its snapshot holds its own state, and a copy of its console's."""

    SPEC = dataclasses.replace(
        Atari.SPEC,
        snapshot_bytes=130_000,
        attributes={name: name for name in Atari.SPEC.attributes if not name.startswith("clone")},
    )

    def __init__(
        self, game: Game, options: EffectiveOptions, agents: int, threads: Threads
    ) -> None:
        super().__init__(game, options, agents, threads)
        self.can_look = self.minds_unused_ticks = False

    @classmethod
    def ids(cls) -> dict[str, Entry]:
        rom_hashes()  # without ale-py's ROMs this raises, and the catalogue says what is missing
        usual = {"decision_period": 1, "observation": "rgb", "max_episode_ticks": 100_000}
        return {
            env_id: Entry(cls.game(env_id), usual | {"mode": world.mode_for({})})
            for env_id, world in WORLD_IDS.items()
        }

    @classmethod
    def count_players(cls, game: Game, mode: int | None) -> int:
        return WORLD_IDS[game.name].count_players(mode)

    @classmethod
    def _game_info_of(cls, game: Game) -> GameInfo:
        return game_info_of(WORLD_IDS[game.name].rom, for_worlds=True)

    @classmethod
    def describe(cls, game: Game, options: EffectiveOptions) -> Description:
        for name in _ONLY_FOR_ONE_PLAYER:
            if (value := getattr(options, name)) != DEFAULTS[name]:
                raise InvalidRequest(
                    f"{name}={value!r} is only for games with one player, and {game.name} has "
                    "several; leave it out"
                )
        if options.mode not in (modes := sorted(WORLD_IDS[game.name].modes.values())):
            raise InvalidRequest(
                f"mode={options.mode} does not exist in {game.name}; use one of {modes}"
            )
        players = cls.count_players(game, options.mode)
        return dataclasses.replace(super().describe(game, options), players=players)

    def seed(self, agents: np.ndarray, seeds: list[int]) -> Slices:
        """The console takes its seed as it is. Each player also gets a generator of its own."""
        for agent, seed in zip(agents.tolist(), seeds, strict=True):
            self._generators[agent] = np.random.default_rng([seed, agent % self.players])
        return self._emulator.seed(agents, [seed % 2**32 or SEED_FOR_ZERO for seed in seeds])

    def save(self, agents: np.ndarray) -> State:
        state = super().save(agents)
        checksums = np.array([zlib.crc32(console) for console in state["console"]], np.int64)
        return state | {"world": checksums, "player": (agents % self.players).astype(np.int32)}

    def check(self, state: State) -> None:
        """A player may have been truncated before the limit on ticks, or have left before it."""
        ticks = state["episode_ticks"]
        is_overdue = (ticks >= self.max_ticks) & ~(state["truncated"] | state["terminated"])
        if (ticks < 0).any() or is_overdue.any():
            raise ValueError("its tick count is impossible")
        self._emulator.check(state)
