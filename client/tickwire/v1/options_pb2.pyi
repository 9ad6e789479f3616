from tickwire.v1 import tensor_pb2 as _tensor_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Clock(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    CLOCK_UNSPECIFIED: _ClassVar[Clock]
    CLOCK_EPISODE: _ClassVar[Clock]
    CLOCK_ACADEMY: _ClassVar[Clock]

class Observation(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    OBSERVATION_UNSPECIFIED: _ClassVar[Observation]
    OBSERVATION_RGB: _ClassVar[Observation]
    OBSERVATION_GRAYSCALE: _ClassVar[Observation]
    OBSERVATION_RAM: _ClassVar[Observation]

class StackOver(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    STACK_OVER_UNSPECIFIED: _ClassVar[StackOver]
    STACK_OVER_DECISIONS: _ClassVar[StackOver]
    STACK_OVER_TICKS: _ClassVar[StackOver]

class StackPadding(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    STACK_PADDING_UNSPECIFIED: _ClassVar[StackPadding]
    STACK_PADDING_RESET: _ClassVar[StackPadding]
    STACK_PADDING_ZERO: _ClassVar[StackPadding]

class Preset(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    PRESET_UNSPECIFIED: _ClassVar[Preset]
    PRESET_DQN: _ClassVar[Preset]
    PRESET_MACHADO: _ClassVar[Preset]

class Event(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    EVENT_UNSPECIFIED: _ClassVar[Event]
    EVENT_REWARD: _ClassVar[Event]
    EVENT_LIFE: _ClassVar[Event]

class Emulator(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    EMULATOR_UNSPECIFIED: _ClassVar[Emulator]
    EMULATOR_FAST: _ClassVar[Emulator]
    EMULATOR_ALE: _ClassVar[Emulator]
CLOCK_UNSPECIFIED: Clock
CLOCK_EPISODE: Clock
CLOCK_ACADEMY: Clock
OBSERVATION_UNSPECIFIED: Observation
OBSERVATION_RGB: Observation
OBSERVATION_GRAYSCALE: Observation
OBSERVATION_RAM: Observation
STACK_OVER_UNSPECIFIED: StackOver
STACK_OVER_DECISIONS: StackOver
STACK_OVER_TICKS: StackOver
STACK_PADDING_UNSPECIFIED: StackPadding
STACK_PADDING_RESET: StackPadding
STACK_PADDING_ZERO: StackPadding
PRESET_UNSPECIFIED: Preset
PRESET_DQN: Preset
PRESET_MACHADO: Preset
EVENT_UNSPECIFIED: Event
EVENT_REWARD: Event
EVENT_LIFE: Event
EMULATOR_UNSPECIFIED: Emulator
EMULATOR_FAST: Emulator
EMULATOR_ALE: Emulator

class Options(_message.Message):
    __slots__ = ("decision_period", "decision_period_max", "act_between_decisions", "decision_step", "clock", "max_episode_ticks", "observation", "screen_size", "max_pool", "noop_max", "episodic_life", "fire_reset", "clip_reward", "repeat_action_probability", "full_action_space", "mode", "difficulty", "stack", "stack_over", "stack_padding", "tick_rewards", "preset", "action_delay", "decide_on", "max_episode_steps", "emulator", "ram_in_info", "sutton_barto_reward", "fire_reset_auto", "env_kwargs", "idle_action", "players_act_between_decisions", "continuous", "continuous_action_threshold", "envpool_rules")
    DECISION_PERIOD_FIELD_NUMBER: _ClassVar[int]
    DECISION_PERIOD_MAX_FIELD_NUMBER: _ClassVar[int]
    ACT_BETWEEN_DECISIONS_FIELD_NUMBER: _ClassVar[int]
    DECISION_STEP_FIELD_NUMBER: _ClassVar[int]
    CLOCK_FIELD_NUMBER: _ClassVar[int]
    MAX_EPISODE_TICKS_FIELD_NUMBER: _ClassVar[int]
    OBSERVATION_FIELD_NUMBER: _ClassVar[int]
    SCREEN_SIZE_FIELD_NUMBER: _ClassVar[int]
    MAX_POOL_FIELD_NUMBER: _ClassVar[int]
    NOOP_MAX_FIELD_NUMBER: _ClassVar[int]
    EPISODIC_LIFE_FIELD_NUMBER: _ClassVar[int]
    FIRE_RESET_FIELD_NUMBER: _ClassVar[int]
    CLIP_REWARD_FIELD_NUMBER: _ClassVar[int]
    REPEAT_ACTION_PROBABILITY_FIELD_NUMBER: _ClassVar[int]
    FULL_ACTION_SPACE_FIELD_NUMBER: _ClassVar[int]
    MODE_FIELD_NUMBER: _ClassVar[int]
    DIFFICULTY_FIELD_NUMBER: _ClassVar[int]
    STACK_FIELD_NUMBER: _ClassVar[int]
    STACK_OVER_FIELD_NUMBER: _ClassVar[int]
    STACK_PADDING_FIELD_NUMBER: _ClassVar[int]
    TICK_REWARDS_FIELD_NUMBER: _ClassVar[int]
    PRESET_FIELD_NUMBER: _ClassVar[int]
    ACTION_DELAY_FIELD_NUMBER: _ClassVar[int]
    DECIDE_ON_FIELD_NUMBER: _ClassVar[int]
    MAX_EPISODE_STEPS_FIELD_NUMBER: _ClassVar[int]
    EMULATOR_FIELD_NUMBER: _ClassVar[int]
    RAM_IN_INFO_FIELD_NUMBER: _ClassVar[int]
    SUTTON_BARTO_REWARD_FIELD_NUMBER: _ClassVar[int]
    FIRE_RESET_AUTO_FIELD_NUMBER: _ClassVar[int]
    ENV_KWARGS_FIELD_NUMBER: _ClassVar[int]
    IDLE_ACTION_FIELD_NUMBER: _ClassVar[int]
    PLAYERS_ACT_BETWEEN_DECISIONS_FIELD_NUMBER: _ClassVar[int]
    CONTINUOUS_FIELD_NUMBER: _ClassVar[int]
    CONTINUOUS_ACTION_THRESHOLD_FIELD_NUMBER: _ClassVar[int]
    ENVPOOL_RULES_FIELD_NUMBER: _ClassVar[int]
    decision_period: _containers.RepeatedScalarFieldContainer[int]
    decision_period_max: int
    act_between_decisions: bool
    decision_step: _containers.RepeatedScalarFieldContainer[int]
    clock: Clock
    max_episode_ticks: int
    observation: Observation
    screen_size: ScreenSize
    max_pool: bool
    noop_max: int
    episodic_life: bool
    fire_reset: bool
    clip_reward: bool
    repeat_action_probability: float
    full_action_space: bool
    mode: int
    difficulty: int
    stack: int
    stack_over: StackOver
    stack_padding: StackPadding
    tick_rewards: bool
    preset: Preset
    action_delay: _containers.RepeatedScalarFieldContainer[int]
    decide_on: _containers.RepeatedScalarFieldContainer[Event]
    max_episode_steps: int
    emulator: Emulator
    ram_in_info: bool
    sutton_barto_reward: bool
    fire_reset_auto: bool
    env_kwargs: _tensor_pb2.Value
    idle_action: _tensor_pb2.Value
    players_act_between_decisions: _containers.RepeatedScalarFieldContainer[bool]
    continuous: bool
    continuous_action_threshold: float
    envpool_rules: bool
    def __init__(self, decision_period: _Optional[_Iterable[int]] = ..., decision_period_max: _Optional[int] = ..., act_between_decisions: bool = ..., decision_step: _Optional[_Iterable[int]] = ..., clock: _Optional[_Union[Clock, str]] = ..., max_episode_ticks: _Optional[int] = ..., observation: _Optional[_Union[Observation, str]] = ..., screen_size: _Optional[_Union[ScreenSize, _Mapping]] = ..., max_pool: bool = ..., noop_max: _Optional[int] = ..., episodic_life: bool = ..., fire_reset: bool = ..., clip_reward: bool = ..., repeat_action_probability: _Optional[float] = ..., full_action_space: bool = ..., mode: _Optional[int] = ..., difficulty: _Optional[int] = ..., stack: _Optional[int] = ..., stack_over: _Optional[_Union[StackOver, str]] = ..., stack_padding: _Optional[_Union[StackPadding, str]] = ..., tick_rewards: bool = ..., preset: _Optional[_Union[Preset, str]] = ..., action_delay: _Optional[_Iterable[int]] = ..., decide_on: _Optional[_Iterable[_Union[Event, str]]] = ..., max_episode_steps: _Optional[int] = ..., emulator: _Optional[_Union[Emulator, str]] = ..., ram_in_info: bool = ..., sutton_barto_reward: bool = ..., fire_reset_auto: bool = ..., env_kwargs: _Optional[_Union[_tensor_pb2.Value, _Mapping]] = ..., idle_action: _Optional[_Union[_tensor_pb2.Value, _Mapping]] = ..., players_act_between_decisions: _Optional[_Iterable[bool]] = ..., continuous: bool = ..., continuous_action_threshold: _Optional[float] = ..., envpool_rules: bool = ...) -> None: ...

class ScreenSize(_message.Message):
    __slots__ = ("width", "height")
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    width: int
    height: int
    def __init__(self, width: _Optional[int] = ..., height: _Optional[int] = ...) -> None: ...
