from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Exchange(_message.Message):
    __slots__ = ("header", "to_trainer", "from_trainer")
    HEADER_FIELD_NUMBER: _ClassVar[int]
    TO_TRAINER_FIELD_NUMBER: _ClassVar[int]
    FROM_TRAINER_FIELD_NUMBER: _ClassVar[int]
    header: Header
    to_trainer: ToTrainer
    from_trainer: FromTrainer
    def __init__(self, header: _Optional[_Union[Header, _Mapping]] = ..., to_trainer: _Optional[_Union[ToTrainer, _Mapping]] = ..., from_trainer: _Optional[_Union[FromTrainer, _Mapping]] = ...) -> None: ...

class Header(_message.Message):
    __slots__ = ("status",)
    STATUS_FIELD_NUMBER: _ClassVar[int]
    status: int
    def __init__(self, status: _Optional[int] = ...) -> None: ...

class ToTrainer(_message.Message):
    __slots__ = ("report", "introduction")
    REPORT_FIELD_NUMBER: _ClassVar[int]
    INTRODUCTION_FIELD_NUMBER: _ClassVar[int]
    report: Report
    introduction: Introduction
    def __init__(self, report: _Optional[_Union[Report, _Mapping]] = ..., introduction: _Optional[_Union[Introduction, _Mapping]] = ...) -> None: ...

class FromTrainer(_message.Message):
    __slots__ = ("order", "setup")
    ORDER_FIELD_NUMBER: _ClassVar[int]
    SETUP_FIELD_NUMBER: _ClassVar[int]
    order: Order
    setup: Setup
    def __init__(self, order: _Optional[_Union[Order, _Mapping]] = ..., setup: _Optional[_Union[Setup, _Mapping]] = ...) -> None: ...

class Introduction(_message.Message):
    __slots__ = ("name", "api_version", "behaviors", "package_version", "capabilities")
    NAME_FIELD_NUMBER: _ClassVar[int]
    API_VERSION_FIELD_NUMBER: _ClassVar[int]
    BEHAVIORS_FIELD_NUMBER: _ClassVar[int]
    PACKAGE_VERSION_FIELD_NUMBER: _ClassVar[int]
    CAPABILITIES_FIELD_NUMBER: _ClassVar[int]
    name: str
    api_version: str
    behaviors: _containers.RepeatedCompositeFieldContainer[BehaviorSpec]
    package_version: str
    capabilities: Capabilities
    def __init__(self, name: _Optional[str] = ..., api_version: _Optional[str] = ..., behaviors: _Optional[_Iterable[_Union[BehaviorSpec, _Mapping]]] = ..., package_version: _Optional[str] = ..., capabilities: _Optional[_Union[Capabilities, _Mapping]] = ...) -> None: ...

class Capabilities(_message.Message):
    __slots__ = ("base", "concatenated_pngs", "channel_mapping", "hybrid_actions")
    BASE_FIELD_NUMBER: _ClassVar[int]
    CONCATENATED_PNGS_FIELD_NUMBER: _ClassVar[int]
    CHANNEL_MAPPING_FIELD_NUMBER: _ClassVar[int]
    HYBRID_ACTIONS_FIELD_NUMBER: _ClassVar[int]
    base: bool
    concatenated_pngs: bool
    channel_mapping: bool
    hybrid_actions: bool
    def __init__(self, base: bool = ..., concatenated_pngs: bool = ..., channel_mapping: bool = ..., hybrid_actions: bool = ...) -> None: ...

class Setup(_message.Message):
    __slots__ = ("seed", "num_areas")
    SEED_FIELD_NUMBER: _ClassVar[int]
    NUM_AREAS_FIELD_NUMBER: _ClassVar[int]
    seed: int
    num_areas: int
    def __init__(self, seed: _Optional[int] = ..., num_areas: _Optional[int] = ...) -> None: ...

class BehaviorSpec(_message.Message):
    __slots__ = ("name", "is_training", "actions")
    NAME_FIELD_NUMBER: _ClassVar[int]
    IS_TRAINING_FIELD_NUMBER: _ClassVar[int]
    ACTIONS_FIELD_NUMBER: _ClassVar[int]
    name: str
    is_training: bool
    actions: ActionSpec
    def __init__(self, name: _Optional[str] = ..., is_training: bool = ..., actions: _Optional[_Union[ActionSpec, _Mapping]] = ...) -> None: ...

class ActionSpec(_message.Message):
    __slots__ = ("num_continuous", "num_branches", "branch_sizes")
    NUM_CONTINUOUS_FIELD_NUMBER: _ClassVar[int]
    NUM_BRANCHES_FIELD_NUMBER: _ClassVar[int]
    BRANCH_SIZES_FIELD_NUMBER: _ClassVar[int]
    num_continuous: int
    num_branches: int
    branch_sizes: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, num_continuous: _Optional[int] = ..., num_branches: _Optional[int] = ..., branch_sizes: _Optional[_Iterable[int]] = ...) -> None: ...

class Order(_message.Message):
    __slots__ = ("actions", "command", "side_channels")
    class Command(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        STEP: _ClassVar[Order.Command]
        RESET: _ClassVar[Order.Command]
        QUIT: _ClassVar[Order.Command]
    STEP: Order.Command
    RESET: Order.Command
    QUIT: Order.Command
    class Actions(_message.Message):
        __slots__ = ("agents",)
        AGENTS_FIELD_NUMBER: _ClassVar[int]
        agents: _containers.RepeatedCompositeFieldContainer[Action]
        def __init__(self, agents: _Optional[_Iterable[_Union[Action, _Mapping]]] = ...) -> None: ...
    class ActionsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Order.Actions
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Order.Actions, _Mapping]] = ...) -> None: ...
    ACTIONS_FIELD_NUMBER: _ClassVar[int]
    COMMAND_FIELD_NUMBER: _ClassVar[int]
    SIDE_CHANNELS_FIELD_NUMBER: _ClassVar[int]
    actions: _containers.MessageMap[str, Order.Actions]
    command: Order.Command
    side_channels: bytes
    def __init__(self, actions: _Optional[_Mapping[str, Order.Actions]] = ..., command: _Optional[_Union[Order.Command, str]] = ..., side_channels: _Optional[bytes] = ...) -> None: ...

class Action(_message.Message):
    __slots__ = ("legacy", "continuous", "discrete")
    LEGACY_FIELD_NUMBER: _ClassVar[int]
    CONTINUOUS_FIELD_NUMBER: _ClassVar[int]
    DISCRETE_FIELD_NUMBER: _ClassVar[int]
    legacy: _containers.RepeatedScalarFieldContainer[float]
    continuous: _containers.RepeatedScalarFieldContainer[float]
    discrete: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, legacy: _Optional[_Iterable[float]] = ..., continuous: _Optional[_Iterable[float]] = ..., discrete: _Optional[_Iterable[int]] = ...) -> None: ...

class Report(_message.Message):
    __slots__ = ("steps", "side_channels")
    class Steps(_message.Message):
        __slots__ = ("agents",)
        AGENTS_FIELD_NUMBER: _ClassVar[int]
        agents: _containers.RepeatedCompositeFieldContainer[AgentStep]
        def __init__(self, agents: _Optional[_Iterable[_Union[AgentStep, _Mapping]]] = ...) -> None: ...
    class StepsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Report.Steps
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Report.Steps, _Mapping]] = ...) -> None: ...
    STEPS_FIELD_NUMBER: _ClassVar[int]
    SIDE_CHANNELS_FIELD_NUMBER: _ClassVar[int]
    steps: _containers.MessageMap[str, Report.Steps]
    side_channels: bytes
    def __init__(self, steps: _Optional[_Mapping[str, Report.Steps]] = ..., side_channels: _Optional[bytes] = ...) -> None: ...

class AgentStep(_message.Message):
    __slots__ = ("reward", "done", "interrupted", "id", "observations")
    REWARD_FIELD_NUMBER: _ClassVar[int]
    DONE_FIELD_NUMBER: _ClassVar[int]
    INTERRUPTED_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    OBSERVATIONS_FIELD_NUMBER: _ClassVar[int]
    reward: float
    done: bool
    interrupted: bool
    id: int
    observations: _containers.RepeatedCompositeFieldContainer[Observation]
    def __init__(self, reward: _Optional[float] = ..., done: bool = ..., interrupted: bool = ..., id: _Optional[int] = ..., observations: _Optional[_Iterable[_Union[Observation, _Mapping]]] = ...) -> None: ...

class Observation(_message.Message):
    __slots__ = ("shape", "compression", "pngs", "floats", "channel_mapping", "name")
    class Compression(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        NONE: _ClassVar[Observation.Compression]
        PNG: _ClassVar[Observation.Compression]
    NONE: Observation.Compression
    PNG: Observation.Compression
    class Floats(_message.Message):
        __slots__ = ("values",)
        VALUES_FIELD_NUMBER: _ClassVar[int]
        values: _containers.RepeatedScalarFieldContainer[float]
        def __init__(self, values: _Optional[_Iterable[float]] = ...) -> None: ...
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    COMPRESSION_FIELD_NUMBER: _ClassVar[int]
    PNGS_FIELD_NUMBER: _ClassVar[int]
    FLOATS_FIELD_NUMBER: _ClassVar[int]
    CHANNEL_MAPPING_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    shape: _containers.RepeatedScalarFieldContainer[int]
    compression: Observation.Compression
    pngs: bytes
    floats: Observation.Floats
    channel_mapping: _containers.RepeatedScalarFieldContainer[int]
    name: str
    def __init__(self, shape: _Optional[_Iterable[int]] = ..., compression: _Optional[_Union[Observation.Compression, str]] = ..., pngs: _Optional[bytes] = ..., floats: _Optional[_Union[Observation.Floats, _Mapping]] = ..., channel_mapping: _Optional[_Iterable[int]] = ..., name: _Optional[str] = ...) -> None: ...

class DemoSummary(_message.Message):
    __slots__ = ("version", "name", "num_steps", "num_episodes", "mean_reward")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    NUM_STEPS_FIELD_NUMBER: _ClassVar[int]
    NUM_EPISODES_FIELD_NUMBER: _ClassVar[int]
    MEAN_REWARD_FIELD_NUMBER: _ClassVar[int]
    version: int
    name: str
    num_steps: int
    num_episodes: int
    mean_reward: float
    def __init__(self, version: _Optional[int] = ..., name: _Optional[str] = ..., num_steps: _Optional[int] = ..., num_episodes: _Optional[int] = ..., mean_reward: _Optional[float] = ...) -> None: ...

class DemoStep(_message.Message):
    __slots__ = ("step", "action")
    STEP_FIELD_NUMBER: _ClassVar[int]
    ACTION_FIELD_NUMBER: _ClassVar[int]
    step: AgentStep
    action: Action
    def __init__(self, step: _Optional[_Union[AgentStep, _Mapping]] = ..., action: _Optional[_Union[Action, _Mapping]] = ...) -> None: ...
