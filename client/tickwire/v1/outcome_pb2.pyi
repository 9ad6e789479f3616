from tickwire.v1 import tensor_pb2 as _tensor_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Wire(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    WIRE_UNSPECIFIED: _ClassVar[Wire]
    WIRE_FULL: _ClassVar[Wire]
    WIRE_NEWEST: _ClassVar[Wire]
    WIRE_DELTA: _ClassVar[Wire]
WIRE_UNSPECIFIED: Wire
WIRE_FULL: Wire
WIRE_NEWEST: Wire
WIRE_DELTA: Wire

class Outcome(_message.Message):
    __slots__ = ("observations", "frames", "rewards", "terminated", "truncated", "info", "final", "tensors")
    class TensorsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _tensor_pb2.Tensor
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ...) -> None: ...
    OBSERVATIONS_FIELD_NUMBER: _ClassVar[int]
    FRAMES_FIELD_NUMBER: _ClassVar[int]
    REWARDS_FIELD_NUMBER: _ClassVar[int]
    TERMINATED_FIELD_NUMBER: _ClassVar[int]
    TRUNCATED_FIELD_NUMBER: _ClassVar[int]
    INFO_FIELD_NUMBER: _ClassVar[int]
    FINAL_FIELD_NUMBER: _ClassVar[int]
    TENSORS_FIELD_NUMBER: _ClassVar[int]
    observations: _tensor_pb2.Tensor
    frames: Frames
    rewards: _containers.RepeatedScalarFieldContainer[float]
    terminated: _containers.RepeatedScalarFieldContainer[bool]
    truncated: _containers.RepeatedScalarFieldContainer[bool]
    info: Info
    final: Final
    tensors: _containers.MessageMap[str, _tensor_pb2.Tensor]
    def __init__(self, observations: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., frames: _Optional[_Union[Frames, _Mapping]] = ..., rewards: _Optional[_Iterable[float]] = ..., terminated: _Optional[_Iterable[bool]] = ..., truncated: _Optional[_Iterable[bool]] = ..., info: _Optional[_Union[Info, _Mapping]] = ..., final: _Optional[_Union[Final, _Mapping]] = ..., tensors: _Optional[_Mapping[str, _tensor_pb2.Tensor]] = ...) -> None: ...

class Info(_message.Message):
    __slots__ = ("ticks", "episode_ticks", "first", "tick_rewards", "lives", "episode_frame_number", "frame_number", "raw_reward", "game_score", "game_over", "tensors", "env_info", "missed", "left")
    class TensorsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _tensor_pb2.Tensor
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ...) -> None: ...
    TICKS_FIELD_NUMBER: _ClassVar[int]
    EPISODE_TICKS_FIELD_NUMBER: _ClassVar[int]
    FIRST_FIELD_NUMBER: _ClassVar[int]
    TICK_REWARDS_FIELD_NUMBER: _ClassVar[int]
    LIVES_FIELD_NUMBER: _ClassVar[int]
    EPISODE_FRAME_NUMBER_FIELD_NUMBER: _ClassVar[int]
    FRAME_NUMBER_FIELD_NUMBER: _ClassVar[int]
    RAW_REWARD_FIELD_NUMBER: _ClassVar[int]
    GAME_SCORE_FIELD_NUMBER: _ClassVar[int]
    GAME_OVER_FIELD_NUMBER: _ClassVar[int]
    TENSORS_FIELD_NUMBER: _ClassVar[int]
    ENV_INFO_FIELD_NUMBER: _ClassVar[int]
    MISSED_FIELD_NUMBER: _ClassVar[int]
    LEFT_FIELD_NUMBER: _ClassVar[int]
    ticks: _containers.RepeatedScalarFieldContainer[int]
    episode_ticks: _containers.RepeatedScalarFieldContainer[int]
    first: _containers.RepeatedScalarFieldContainer[bool]
    tick_rewards: _containers.RepeatedScalarFieldContainer[float]
    lives: _containers.RepeatedScalarFieldContainer[int]
    episode_frame_number: _containers.RepeatedScalarFieldContainer[int]
    frame_number: _containers.RepeatedScalarFieldContainer[int]
    raw_reward: _containers.RepeatedScalarFieldContainer[float]
    game_score: _containers.RepeatedScalarFieldContainer[float]
    game_over: _containers.RepeatedScalarFieldContainer[bool]
    tensors: _containers.MessageMap[str, _tensor_pb2.Tensor]
    env_info: _containers.RepeatedCompositeFieldContainer[_tensor_pb2.Value]
    missed: _containers.RepeatedScalarFieldContainer[int]
    left: _containers.RepeatedScalarFieldContainer[bool]
    def __init__(self, ticks: _Optional[_Iterable[int]] = ..., episode_ticks: _Optional[_Iterable[int]] = ..., first: _Optional[_Iterable[bool]] = ..., tick_rewards: _Optional[_Iterable[float]] = ..., lives: _Optional[_Iterable[int]] = ..., episode_frame_number: _Optional[_Iterable[int]] = ..., frame_number: _Optional[_Iterable[int]] = ..., raw_reward: _Optional[_Iterable[float]] = ..., game_score: _Optional[_Iterable[float]] = ..., game_over: _Optional[_Iterable[bool]] = ..., tensors: _Optional[_Mapping[str, _tensor_pb2.Tensor]] = ..., env_info: _Optional[_Iterable[_Union[_tensor_pb2.Value, _Mapping]]] = ..., missed: _Optional[_Iterable[int]] = ..., left: _Optional[_Iterable[bool]] = ...) -> None: ...

class Final(_message.Message):
    __slots__ = ("positions", "observations", "info")
    POSITIONS_FIELD_NUMBER: _ClassVar[int]
    OBSERVATIONS_FIELD_NUMBER: _ClassVar[int]
    INFO_FIELD_NUMBER: _ClassVar[int]
    positions: _containers.RepeatedScalarFieldContainer[int]
    observations: _tensor_pb2.Tensor
    info: Info
    def __init__(self, positions: _Optional[_Iterable[int]] = ..., observations: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., info: _Optional[_Union[Info, _Mapping]] = ...) -> None: ...

class Frames(_message.Message):
    __slots__ = ("counts", "replace", "sizes", "data", "tensors")
    class TensorsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _tensor_pb2.Tensor
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ...) -> None: ...
    COUNTS_FIELD_NUMBER: _ClassVar[int]
    REPLACE_FIELD_NUMBER: _ClassVar[int]
    SIZES_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    TENSORS_FIELD_NUMBER: _ClassVar[int]
    counts: _containers.RepeatedScalarFieldContainer[int]
    replace: _containers.RepeatedScalarFieldContainer[bool]
    sizes: _containers.RepeatedScalarFieldContainer[int]
    data: bytes
    tensors: _containers.MessageMap[str, _tensor_pb2.Tensor]
    def __init__(self, counts: _Optional[_Iterable[int]] = ..., replace: _Optional[_Iterable[bool]] = ..., sizes: _Optional[_Iterable[int]] = ..., data: _Optional[bytes] = ..., tensors: _Optional[_Mapping[str, _tensor_pb2.Tensor]] = ...) -> None: ...
