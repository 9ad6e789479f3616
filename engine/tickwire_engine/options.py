"""The options: their one declaration, and the rules that a batch's options must meet."""

import difflib
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, TypedDict

import numpy as np

from tickwire_engine import checks
from tickwire_engine.checks import MAX_DELAY, MAX_PERIOD
from tickwire_engine.errors import InvalidRequest
from tickwire_engine.option_kinds import (
    Action,
    Flag,
    Flags,
    Keywords,
    Kind,
    Number,
    PerAgent,
    Sides,
    Size,
    Whole,
    Word,
    Words,
)

MAX_NOOPS = 1000
MAX_STACK = 64
MAX_SCREEN_SIDE = 512
# Every simulation takes these. It takes any other option only if its Spec names it.
COMMON = (
    "decision_period",
    "decision_period_max",
    "act_between_decisions",
    "decision_step",
    "clock",
    "action_delay",
    "decide_on",
    "max_episode_ticks",
    "max_episode_steps",
    "stack",
    "stack_over",
    "stack_padding",
    "tick_rewards",
)
HOSTED = (*COMMON, "env_kwargs", "idle_action")
# For messages. The other options are Atari's.
_MEANT_FOR = dict.fromkeys(HOSTED, "hosted environments") | {"sutton_barto_reward": "CartPole"}
PER_AGENT = ("decision_period", "decision_step", "action_delay")
# A snapshot brings its own timing, and the last two never change a trajectory.
NOT_COMPARED_AT_RESTORE = (*PER_AGENT, "decision_period_max", "emulator", "ram_in_info")
PRESETS: dict[str, dict[str, Any]] = {
    "dqn": {
        "observation": "grayscale",
        "screen_size": (84, 84),
        "max_pool": True,
        "noop_max": 30,
        "decision_period": 4,
        "stack": 4,
    },
    # Machado and others (2018), "Revisiting the Arcade Learning Environment".
    "machado": {
        "repeat_action_probability": 0.25,
        "full_action_space": True,
        "decision_period": 5,
        "max_episode_ticks": 18_000,
        "episodic_life": False,
        "noop_max": 0,
    },
}
LONGEST_EPISODE = 2**31 - 1

Ticks = int | np.integer[Any] | Sequence[int] | np.ndarray
Clock = Literal["episode", "academy"]
Event = Literal["reward", "life"]
Preset = Literal["dqn", "machado"]
Observation = Literal["rgb", "grayscale", "ram"]
StackOver = Literal["decisions", "ticks"]
StackPadding = Literal["reset", "zero"]
Emulator = Literal["fast", "ale"]


class Options(TypedDict, total=False):
    """Each option's type, for type checkers, and its kind, which checks it when a program runs.

    docs/options.md says what they mean. A new one also needs a field in options.proto.
    """

    decision_period: Annotated[Ticks | None, PerAgent(1, MAX_PERIOD)]
    decision_period_max: Annotated[int | None, Whole(1, MAX_PERIOD)]
    act_between_decisions: Annotated[bool | Sequence[bool], Flags(True)]
    decision_step: Annotated[Ticks, PerAgent(0, MAX_PERIOD - 1, default=(0,))]
    clock: Annotated[Clock, Word(Clock, default="episode")]
    max_episode_ticks: Annotated[int | None, Whole(1, LONGEST_EPISODE)]
    max_episode_steps: Annotated[int | None, Whole(1, LONGEST_EPISODE)]
    action_delay: Annotated[Ticks, PerAgent(0, MAX_DELAY, default=(0,))]
    decide_on: Annotated[Event | Sequence[Event] | set[Event] | None, Words(Event, default=())]
    stack: Annotated[int | None, Size(1, MAX_STACK)]
    stack_over: Annotated[StackOver, Word(StackOver, default="decisions")]
    stack_padding: Annotated[StackPadding, Word(StackPadding, default="reset")]
    tick_rewards: Annotated[bool, Flag()]

    preset: Annotated[Preset | None, Word(Preset)]
    observation: Annotated[Observation | None, Word(Observation)]
    screen_size: Annotated[int | Sequence[int] | None, Sides(1, MAX_SCREEN_SIDE)]
    max_pool: Annotated[bool, Flag()]
    noop_max: Annotated[int, Whole(0, MAX_NOOPS, default=0)]
    episodic_life: Annotated[bool, Flag()]
    fire_reset: Annotated[bool | Literal["auto"], Flag(also="auto")]
    clip_reward: Annotated[bool, Flag()]
    repeat_action_probability: Annotated[float | None, Number(0, 1, default=0.0)]
    full_action_space: Annotated[bool, Flag()]
    mode: Annotated[int | None, Whole()]
    difficulty: Annotated[int | None, Whole()]
    emulator: Annotated[Emulator, Word(Emulator, default="fast")]
    ram_in_info: Annotated[bool, Flag()]
    envpool_rules: Annotated[bool, Flag()]
    continuous: Annotated[bool, Flag()]
    continuous_action_threshold: Annotated[float, Number(0, 1, default=0.5)]

    sutton_barto_reward: Annotated[bool, Flag()]

    env_kwargs: Annotated[Mapping[str, Any] | None, Keywords()]
    idle_action: Annotated[Any, Action()]


KINDS: dict[str, Kind] = {
    name: annotated.__metadata__[0] for name, annotated in Options.__annotations__.items()
}
DEFAULTS = {name: kind.default for name, kind in KINDS.items() if name != "preset"}


def checked(given: Mapping[str, Any]) -> dict[str, Any]:
    """Each option in its normal form. One that is None is left out, unless that turns it off."""
    options = {}
    for name, value in given.items():
        if name not in KINDS:
            raise InvalidRequest(f"unknown option {name!r}; {nearest(name, KINDS)}")
        if isinstance(value, np.ndarray | np.generic):
            value = value.tolist()
        value = None if value is None else KINDS[name].check(name, value)
        if value is not None or isinstance(KINDS[name], Size):
            options[name] = value
    return options


def nearest(name: str, known: Collection[str]) -> str:
    """The remedy for a name that is not known."""
    if near := difflib.get_close_matches(name[:100], known, n=1):
        return f"did you mean {near[0]!r}?"
    return f"the options are {', '.join(known)}"


def meaningless(option: str, env_id: str) -> InvalidRequest:
    game = _MEANT_FOR.get(option, "Atari")
    return InvalidRequest(f"{option} is for {game} and means nothing for {env_id}; leave it out")


class EffectiveOptions:
    """A batch's options as it was made: an attribute for each. Those of PER_AGENT are tuples."""

    def __init__(self, values: Mapping[str, Any], applicable: tuple[str, ...]) -> None:
        vars(self).update(DEFAULTS | dict(values))
        self.applicable = applicable  # the names of the options that this game takes
        self._check_periods()
        self._check_that_none_is_ignored()

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def replace(self, **changes: Any) -> Self:
        return type(self)(self.as_dict() | changes, self.applicable)

    def as_dict(self) -> dict[str, Any]:
        """The values that apply to this environment, fit to be given again."""
        return {name: getattr(self, name) for name in DEFAULTS if name in self.applicable}

    def _check_periods(self) -> None:
        checks.offsets(np.array(self.decision_period), np.array(self.decision_step))
        if self.decision_period_max is None:
            return
        if self.decision_period_max < (period := max(self.decision_period)):
            raise InvalidRequest(
                f"decision_period_max={self.decision_period_max} is below "
                f"decision_period={period}; use {period} or more, or leave it out"
            )
        if self.clock == "academy" and self.decision_period_max > min(self.decision_period):
            raise InvalidRequest(
                f"clock='academy' needs a period that never changes, but periods are drawn up to "
                f"decision_period_max={self.decision_period_max}; give decision_period alone"
            )

    def _check_that_none_is_ignored(self) -> None:
        if self.observation == "ram":
            self._refuse_if_set(("screen_size", "max_pool"), "observation='ram'", "a screen")
        if not self.continuous:
            self._refuse_if_set(("continuous_action_threshold",), "discrete actions", "continuous")
        if self.stack is None:
            self._refuse_if_set(("stack_over", "stack_padding"), "no stack", "stack")

    def _refuse_if_set(self, names: tuple[str, ...], situation: str, remedy: str) -> None:
        for name in names:
            if (value := getattr(self, name)) != DEFAULTS[name]:
                raise InvalidRequest(
                    f"{name}={value!r} means nothing with {situation}; "
                    f"leave it out, or ask for {remedy}"
                )


def _give_each_player_its_own(
    values: dict[str, Any], env_id: str, agents: int, players: int
) -> None:
    """Repeat the lists that are in the players' order for each world."""
    checks.fills_worlds(env_id, agents, players)
    for name in PER_AGENT:
        if isinstance(values.get(name), list | tuple) and len(values[name]) == players > 1:
            values[name] = list(values[name]) * (agents // players)
    if isinstance(flags := values.get("act_between_decisions"), list):
        if len(flags) not in (1, players):
            raise InvalidRequest(
                f"act_between_decisions has {len(flags)} values, and {env_id} has {players} "
                "player(s); give one value, or one for each player"
            )
        values["act_between_decisions"] = flags if len(set(flags)) > 1 else flags[0]


def resolve(
    env_id: str,
    defaults: dict[str, Any],
    given: dict[str, Any],
    agents: int,
    own: tuple[str, ...],
    players: int = 1,
) -> EffectiveOptions:
    """Lay the preset over the id's defaults, and the given options over both.

    `own` names the options that the simulation takes beyond the common ones.
    """
    given, applicable = checked(given), (*COMMON, *own)
    preset_name = given.pop("preset", None)
    preset = PRESETS[preset_name] if preset_name else {}
    if foreign := [name for name in preset if name not in applicable]:
        raise InvalidRequest(
            f"preset={preset_name!r} is for Atari: it sets {foreign[0]}, "
            f"which means nothing for {env_id}; leave it out"
        )
    if "screen_size" in preset and (defaults | given).get("observation") == "ram":
        raise InvalidRequest(
            f"preset={preset_name!r} processes an Atari screen, which {env_id} does not show "
            "with RAM observations; leave it out"
        )
    if foreign := [name for name in given if name not in applicable]:
        raise meaningless(foreign[0], env_id)

    values = checked(defaults)
    # Gymnasium's limit on steps replaces an id's own, unless the game has a separate one on ticks.
    if "max_episode_steps" in given and "max_episode_ticks" not in own:
        values["max_episode_ticks"] = LONGEST_EPISODE
    for layer in (preset, given):
        if "decision_period" in layer:
            values.pop("decision_period_max", None)
        values.update(layer)
    _give_each_player_its_own(values, env_id, agents, players)
    if values.get("max_episode_steps") == LONGEST_EPISODE:  # no limit, so steps need no counting
        del values["max_episode_steps"]
    for name in PER_AGENT:
        each = values.get(name, DEFAULTS[name])
        values[name] = (each,) if isinstance(each, int) else tuple(each)
        if len(values[name]) not in (1, agents):
            raise InvalidRequest(
                f"{name} has {len(values[name])} values for {agents} agent(s); "
                "give one, or one for each"
            )
    return EffectiveOptions(values, applicable)
