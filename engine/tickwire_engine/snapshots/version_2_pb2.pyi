from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class SavedAgent(_message.Message):
    __slots__ = ("game", "emulator", "rom_hash", "options", "state")
    class StateEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Array
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Array, _Mapping]] = ...) -> None: ...
    GAME_FIELD_NUMBER: _ClassVar[int]
    EMULATOR_FIELD_NUMBER: _ClassVar[int]
    ROM_HASH_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    game: str
    emulator: str
    rom_hash: str
    options: Options
    state: _containers.MessageMap[str, Array]
    def __init__(self, game: _Optional[str] = ..., emulator: _Optional[str] = ..., rom_hash: _Optional[str] = ..., options: _Optional[_Union[Options, _Mapping]] = ..., state: _Optional[_Mapping[str, Array]] = ...) -> None: ...

class Array(_message.Message):
    __slots__ = ("dtype", "shape", "data")
    DTYPE_FIELD_NUMBER: _ClassVar[int]
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    dtype: int
    shape: _containers.RepeatedScalarFieldContainer[int]
    data: bytes
    def __init__(self, dtype: _Optional[int] = ..., shape: _Optional[_Iterable[int]] = ..., data: _Optional[bytes] = ...) -> None: ...

class Options(_message.Message):
    __slots__ = ("act_between_decisions", "clock", "max_episode_ticks", "observation", "screen_size", "max_pool", "noop_max", "episodic_life", "fire_reset", "clip_reward", "repeat_action_probability", "full_action_space", "mode", "difficulty", "stack", "stack_over", "stack_padding", "tick_rewards", "decide_on", "max_episode_steps", "sutton_barto_reward")
    class Clock(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        episode: _ClassVar[Options.Clock]
        academy: _ClassVar[Options.Clock]
    episode: Options.Clock
    academy: Options.Clock
    class Observation(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        rgb: _ClassVar[Options.Observation]
        grayscale: _ClassVar[Options.Observation]
        ram: _ClassVar[Options.Observation]
    rgb: Options.Observation
    grayscale: Options.Observation
    ram: Options.Observation
    class StackOver(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        decisions: _ClassVar[Options.StackOver]
        ticks: _ClassVar[Options.StackOver]
    decisions: Options.StackOver
    ticks: Options.StackOver
    class StackPadding(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        reset: _ClassVar[Options.StackPadding]
        zero: _ClassVar[Options.StackPadding]
    reset: Options.StackPadding
    zero: Options.StackPadding
    class Event(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        reward: _ClassVar[Options.Event]
        life: _ClassVar[Options.Event]
    reward: Options.Event
    life: Options.Event
    class Size(_message.Message):
        __slots__ = ("width", "height")
        WIDTH_FIELD_NUMBER: _ClassVar[int]
        HEIGHT_FIELD_NUMBER: _ClassVar[int]
        width: int
        height: int
        def __init__(self, width: _Optional[int] = ..., height: _Optional[int] = ...) -> None: ...
    ACT_BETWEEN_DECISIONS_FIELD_NUMBER: _ClassVar[int]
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
    DECIDE_ON_FIELD_NUMBER: _ClassVar[int]
    MAX_EPISODE_STEPS_FIELD_NUMBER: _ClassVar[int]
    SUTTON_BARTO_REWARD_FIELD_NUMBER: _ClassVar[int]
    act_between_decisions: bool
    clock: Options.Clock
    max_episode_ticks: int
    observation: Options.Observation
    screen_size: Options.Size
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
    stack_over: Options.StackOver
    stack_padding: Options.StackPadding
    tick_rewards: bool
    decide_on: _containers.RepeatedScalarFieldContainer[Options.Event]
    max_episode_steps: int
    sutton_barto_reward: bool
    def __init__(self, act_between_decisions: bool = ..., clock: _Optional[_Union[Options.Clock, str]] = ..., max_episode_ticks: _Optional[int] = ..., observation: _Optional[_Union[Options.Observation, str]] = ..., screen_size: _Optional[_Union[Options.Size, _Mapping]] = ..., max_pool: bool = ..., noop_max: _Optional[int] = ..., episodic_life: bool = ..., fire_reset: bool = ..., clip_reward: bool = ..., repeat_action_probability: _Optional[float] = ..., full_action_space: bool = ..., mode: _Optional[int] = ..., difficulty: _Optional[int] = ..., stack: _Optional[int] = ..., stack_over: _Optional[_Union[Options.StackOver, str]] = ..., stack_padding: _Optional[_Union[Options.StackPadding, str]] = ..., tick_rewards: bool = ..., decide_on: _Optional[_Iterable[_Union[Options.Event, str]]] = ..., max_episode_steps: _Optional[int] = ..., sutton_barto_reward: bool = ...) -> None: ...
