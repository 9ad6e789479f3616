"""A batch's effective options, and the rules that they must meet."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from tickwire_engine import checks
from tickwire_engine.checks import MAX_DELAY, MAX_PERIOD
from tickwire_engine.errors import InvalidRequest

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
_MEANT_FOR = {"sutton_barto_reward": "CartPole"}  # for messages; the rest are Atari's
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
_RANGES: dict[str, tuple[int, int]] = {
    "decision_period": (1, MAX_PERIOD),
    "decision_period_max": (1, MAX_PERIOD),
    "decision_step": (0, MAX_PERIOD - 1),
    "max_episode_ticks": (1, LONGEST_EPISODE),
    "max_episode_steps": (1, LONGEST_EPISODE),
    "action_delay": (0, MAX_DELAY),
    "screen_size": (1, MAX_SCREEN_SIDE),
    "noop_max": (0, MAX_NOOPS),
    "repeat_action_probability": (0, 1),
    "stack": (1, MAX_STACK),
}


def _in_range(name: str) -> Any:
    return Field(ge=_RANGES[name][0], le=_RANGES[name][1])


_Side = Annotated[int, _in_range("screen_size")]


class EffectiveOptions(BaseModel):
    """A batch's options as it was made.

    proto/tickwire/v1/options.proto says what each one means.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    decision_period: tuple[Annotated[int, _in_range("decision_period")], ...]
    decision_period_max: Annotated[int, _in_range("decision_period_max")] | None = None
    act_between_decisions: bool = True
    decision_step: tuple[Annotated[int, _in_range("decision_step")], ...] = (0,)
    clock: Literal["episode", "academy"] = "episode"
    max_episode_ticks: Annotated[int, _in_range("max_episode_ticks")]
    max_episode_steps: Annotated[int, _in_range("max_episode_steps")] | None = None
    action_delay: tuple[Annotated[int, _in_range("action_delay")], ...] = (0,)
    decide_on: tuple[Literal["reward", "life"], ...] = ()
    observation: Literal["rgb", "grayscale", "ram"] | None = None
    screen_size: tuple[_Side, _Side] | None = None
    max_pool: bool = False
    noop_max: Annotated[int, _in_range("noop_max")] = 0
    episodic_life: bool = False
    fire_reset: bool | Literal["auto"] = False  # until the game's Description settles it
    clip_reward: bool = False
    repeat_action_probability: Annotated[float, _in_range("repeat_action_probability")] = 0.0
    full_action_space: bool = False
    mode: int | None = None
    difficulty: int | None = None
    stack: Annotated[int, _in_range("stack")] | None = None
    stack_over: Literal["decisions", "ticks"] = "decisions"
    stack_padding: Literal["reset", "zero"] = "reset"
    tick_rewards: bool = False
    emulator: Literal["fast", "ale"] = "fast"
    ram_in_info: bool = False
    sutton_barto_reward: bool = False
    applicable: tuple[str, ...] = COMMON  # no option, but the names of those that this game takes

    @model_validator(mode="after")
    def _check_periods(self) -> Self:
        checks.offsets(np.array(self.decision_period), np.array(self.decision_step))
        if self.decision_period_max is None:
            return self
        if self.decision_period_max < (period := max(self.decision_period)):
            raise ValueError(
                f"decision_period_max={self.decision_period_max} is below "
                f"decision_period={period}; use {period} or more, or leave it out"
            )
        if self.clock == "academy" and self.decision_period_max > min(self.decision_period):
            raise ValueError(
                f"clock='academy' needs a period that never changes, but periods are drawn up to "
                f"decision_period_max={self.decision_period_max}; give decision_period alone"
            )
        return self

    @model_validator(mode="after")
    def _check_that_none_is_ignored(self) -> Self:
        if self.observation == "ram":
            self._refuse_if_set(("screen_size", "max_pool"), "observation='ram'", "a screen")
        if self.stack is None:
            self._refuse_if_set(("stack_over", "stack_padding"), "no stack", "stack")
        return self

    def _refuse_if_set(self, names: tuple[str, ...], situation: str, remedy: str) -> None:
        for name in names:
            if (value := getattr(self, name)) != type(self).model_fields[name].default:
                raise ValueError(
                    f"{name}={value!r} means nothing with {situation}; "
                    f"leave it out, or ask for {remedy}"
                )

    def as_dict(self) -> dict[str, Any]:
        """The values that apply to this environment, fit to be given again."""
        return self.model_dump(include=set(self.applicable))


def resolve(
    env_id: str, defaults: dict[str, Any], given: dict[str, Any], agents: int, own: tuple[str, ...]
) -> EffectiveOptions:
    """Lay the preset over the id's defaults, and the given options over both.

    `own` names the options that the simulation takes beyond the common ones.
    """
    given, applicable = dict(given), (*COMMON, *own)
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
        game = _MEANT_FOR.get(foreign[0], "Atari")
        raise InvalidRequest(
            f"{foreign[0]} is for {game} and means nothing for {env_id}; leave it out"
        )

    values = dict(defaults)
    # Gymnasium's limit on steps replaces an id's own, unless the game has a separate one on ticks.
    if "max_episode_steps" in given and "max_episode_ticks" not in own:
        values["max_episode_ticks"] = LONGEST_EPISODE
    for layer in (preset, given):
        if "decision_period" in layer:
            values.pop("decision_period_max", None)
        values.update(layer)
    for name in PER_AGENT:
        if isinstance(values.get(name), int):
            values[name] = [values[name]]
        if name in values and len(values[name]) not in (1, agents):
            raise InvalidRequest(
                f"{name} has {len(values[name])} values for {agents} agent(s); "
                "give one, or one for each"
            )
    try:
        return EffectiveOptions(**values, applicable=applicable)
    except ValidationError as failure:
        error = failure.errors()[0]
        if not error["loc"]:
            raise InvalidRequest(error["ctx"]["error"]) from None
        name = str(error["loc"][0])
        low, high = _RANGES[name]
        raise InvalidRequest(
            f"{name}={error['input']} is out of range; use {low} to {high:,}"
        ) from None
