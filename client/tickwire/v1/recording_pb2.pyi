from tickwire.v1 import options_pb2 as _options_pb2
from tickwire.v1 import tensor_pb2 as _tensor_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Recording(_message.Message):
    __slots__ = ("format", "version", "env_id", "options", "source", "episodes")
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    ENV_ID_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    EPISODES_FIELD_NUMBER: _ClassVar[int]
    format: str
    version: int
    env_id: str
    options: _options_pb2.Options
    source: str
    episodes: _containers.RepeatedCompositeFieldContainer[Episode]
    def __init__(self, format: _Optional[str] = ..., version: _Optional[int] = ..., env_id: _Optional[str] = ..., options: _Optional[_Union[_options_pb2.Options, _Mapping]] = ..., source: _Optional[str] = ..., episodes: _Optional[_Iterable[_Union[Episode, _Mapping]]] = ...) -> None: ...

class Episode(_message.Message):
    __slots__ = ("seed", "actions", "action_tensor", "periods", "rewards", "terminated", "truncated", "delays", "env_id", "options", "action_runs", "reset_options", "assignments", "observation_digest", "other_players", "unfinished_action", "unfinished_delay", "is_whole")
    SEED_FIELD_NUMBER: _ClassVar[int]
    ACTIONS_FIELD_NUMBER: _ClassVar[int]
    ACTION_TENSOR_FIELD_NUMBER: _ClassVar[int]
    PERIODS_FIELD_NUMBER: _ClassVar[int]
    REWARDS_FIELD_NUMBER: _ClassVar[int]
    TERMINATED_FIELD_NUMBER: _ClassVar[int]
    TRUNCATED_FIELD_NUMBER: _ClassVar[int]
    DELAYS_FIELD_NUMBER: _ClassVar[int]
    ENV_ID_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    ACTION_RUNS_FIELD_NUMBER: _ClassVar[int]
    RESET_OPTIONS_FIELD_NUMBER: _ClassVar[int]
    ASSIGNMENTS_FIELD_NUMBER: _ClassVar[int]
    OBSERVATION_DIGEST_FIELD_NUMBER: _ClassVar[int]
    OTHER_PLAYERS_FIELD_NUMBER: _ClassVar[int]
    UNFINISHED_ACTION_FIELD_NUMBER: _ClassVar[int]
    UNFINISHED_DELAY_FIELD_NUMBER: _ClassVar[int]
    IS_WHOLE_FIELD_NUMBER: _ClassVar[int]
    seed: int
    actions: _containers.RepeatedScalarFieldContainer[int]
    action_tensor: _tensor_pb2.Tensor
    periods: _containers.RepeatedScalarFieldContainer[int]
    rewards: _containers.RepeatedScalarFieldContainer[float]
    terminated: bool
    truncated: bool
    delays: _containers.RepeatedScalarFieldContainer[int]
    env_id: str
    options: _options_pb2.Options
    action_runs: _containers.RepeatedCompositeFieldContainer[_tensor_pb2.Tensor]
    reset_options: _tensor_pb2.Value
    assignments: _containers.RepeatedCompositeFieldContainer[Assignment]
    observation_digest: int
    other_players: _containers.RepeatedCompositeFieldContainer[Episode]
    unfinished_action: int
    unfinished_delay: int
    is_whole: bool
    def __init__(self, seed: _Optional[int] = ..., actions: _Optional[_Iterable[int]] = ..., action_tensor: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., periods: _Optional[_Iterable[int]] = ..., rewards: _Optional[_Iterable[float]] = ..., terminated: bool = ..., truncated: bool = ..., delays: _Optional[_Iterable[int]] = ..., env_id: _Optional[str] = ..., options: _Optional[_Union[_options_pb2.Options, _Mapping]] = ..., action_runs: _Optional[_Iterable[_Union[_tensor_pb2.Tensor, _Mapping]]] = ..., reset_options: _Optional[_Union[_tensor_pb2.Value, _Mapping]] = ..., assignments: _Optional[_Iterable[_Union[Assignment, _Mapping]]] = ..., observation_digest: _Optional[int] = ..., other_players: _Optional[_Iterable[_Union[Episode, _Mapping]]] = ..., unfinished_action: _Optional[int] = ..., unfinished_delay: _Optional[int] = ..., is_whole: bool = ...) -> None: ...

class Assignment(_message.Message):
    __slots__ = ("step", "name", "value")
    STEP_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    step: int
    name: str
    value: _tensor_pb2.Tensor
    def __init__(self, step: _Optional[int] = ..., name: _Optional[str] = ..., value: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ...) -> None: ...
