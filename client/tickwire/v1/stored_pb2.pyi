from tickwire.v1 import options_pb2 as _options_pb2
from tickwire.v1 import simulation_service_pb2 as _simulation_service_pb2
from tickwire.v1 import tensor_pb2 as _tensor_pb2
from google.protobuf.internal import containers as _containers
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
        value: _tensor_pb2.Tensor
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ...) -> None: ...
    GAME_FIELD_NUMBER: _ClassVar[int]
    EMULATOR_FIELD_NUMBER: _ClassVar[int]
    ROM_HASH_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    game: str
    emulator: str
    rom_hash: str
    options: _options_pb2.Options
    state: _containers.MessageMap[str, _tensor_pb2.Tensor]
    def __init__(self, game: _Optional[str] = ..., emulator: _Optional[str] = ..., rom_hash: _Optional[str] = ..., options: _Optional[_Union[_options_pb2.Options, _Mapping]] = ..., state: _Optional[_Mapping[str, _tensor_pb2.Tensor]] = ...) -> None: ...

class SavedSession(_message.Message):
    __slots__ = ("session_id", "request", "snapshots", "sequence", "replies", "agents", "set_periods", "groups", "decisions", "ticks", "cannot_be_saved", "world")
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    SNAPSHOTS_FIELD_NUMBER: _ClassVar[int]
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    REPLIES_FIELD_NUMBER: _ClassVar[int]
    AGENTS_FIELD_NUMBER: _ClassVar[int]
    SET_PERIODS_FIELD_NUMBER: _ClassVar[int]
    GROUPS_FIELD_NUMBER: _ClassVar[int]
    DECISIONS_FIELD_NUMBER: _ClassVar[int]
    TICKS_FIELD_NUMBER: _ClassVar[int]
    CANNOT_BE_SAVED_FIELD_NUMBER: _ClassVar[int]
    WORLD_FIELD_NUMBER: _ClassVar[int]
    session_id: str
    request: _simulation_service_pb2.CreateSessionRequest
    snapshots: _containers.RepeatedScalarFieldContainer[bytes]
    sequence: int
    replies: _containers.RepeatedCompositeFieldContainer[SavedReply]
    agents: _containers.RepeatedScalarFieldContainer[int]
    set_periods: _simulation_service_pb2.SetPeriodsRequest
    groups: _containers.RepeatedScalarFieldContainer[bytes]
    decisions: int
    ticks: int
    cannot_be_saved: bool
    world: SavedWorld
    def __init__(self, session_id: _Optional[str] = ..., request: _Optional[_Union[_simulation_service_pb2.CreateSessionRequest, _Mapping]] = ..., snapshots: _Optional[_Iterable[bytes]] = ..., sequence: _Optional[int] = ..., replies: _Optional[_Iterable[_Union[SavedReply, _Mapping]]] = ..., agents: _Optional[_Iterable[int]] = ..., set_periods: _Optional[_Union[_simulation_service_pb2.SetPeriodsRequest, _Mapping]] = ..., groups: _Optional[_Iterable[bytes]] = ..., decisions: _Optional[int] = ..., ticks: _Optional[int] = ..., cannot_be_saved: bool = ..., world: _Optional[_Union[SavedWorld, _Mapping]] = ...) -> None: ...

class SavedGroup(_message.Message):
    __slots__ = ("agents", "emulator", "rom_hash", "tensors", "blobs")
    class TensorsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _tensor_pb2.Tensor
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ...) -> None: ...
    class BlobsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Blobs
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Blobs, _Mapping]] = ...) -> None: ...
    AGENTS_FIELD_NUMBER: _ClassVar[int]
    EMULATOR_FIELD_NUMBER: _ClassVar[int]
    ROM_HASH_FIELD_NUMBER: _ClassVar[int]
    TENSORS_FIELD_NUMBER: _ClassVar[int]
    BLOBS_FIELD_NUMBER: _ClassVar[int]
    agents: _containers.RepeatedScalarFieldContainer[int]
    emulator: str
    rom_hash: str
    tensors: _containers.MessageMap[str, _tensor_pb2.Tensor]
    blobs: _containers.MessageMap[str, Blobs]
    def __init__(self, agents: _Optional[_Iterable[int]] = ..., emulator: _Optional[str] = ..., rom_hash: _Optional[str] = ..., tensors: _Optional[_Mapping[str, _tensor_pb2.Tensor]] = ..., blobs: _Optional[_Mapping[str, Blobs]] = ...) -> None: ...

class Blobs(_message.Message):
    __slots__ = ("values",)
    VALUES_FIELD_NUMBER: _ClassVar[int]
    values: _containers.RepeatedScalarFieldContainer[bytes]
    def __init__(self, values: _Optional[_Iterable[bytes]] = ...) -> None: ...

class SavedChange(_message.Message):
    __slots__ = ("request", "drawn_seed", "session_id")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    DRAWN_SEED_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    request: _simulation_service_pb2.PlayRequest
    drawn_seed: int
    session_id: str
    def __init__(self, request: _Optional[_Union[_simulation_service_pb2.PlayRequest, _Mapping]] = ..., drawn_seed: _Optional[int] = ..., session_id: _Optional[str] = ...) -> None: ...

class SavedReply(_message.Message):
    __slots__ = ("sequence", "request", "agents", "response", "failure")
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    AGENTS_FIELD_NUMBER: _ClassVar[int]
    RESPONSE_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    sequence: int
    request: bytes
    agents: _containers.RepeatedScalarFieldContainer[int]
    response: bytes
    failure: _simulation_service_pb2.Failure
    def __init__(self, sequence: _Optional[int] = ..., request: _Optional[bytes] = ..., agents: _Optional[_Iterable[int]] = ..., response: _Optional[bytes] = ..., failure: _Optional[_Union[_simulation_service_pb2.Failure, _Mapping]] = ...) -> None: ...

class SavedWorld(_message.Message):
    __slots__ = ("seats", "match", "batches", "spare_seed", "is_seed_drawn")
    SEATS_FIELD_NUMBER: _ClassVar[int]
    MATCH_FIELD_NUMBER: _ClassVar[int]
    BATCHES_FIELD_NUMBER: _ClassVar[int]
    SPARE_SEED_FIELD_NUMBER: _ClassVar[int]
    IS_SEED_DRAWN_FIELD_NUMBER: _ClassVar[int]
    seats: _containers.RepeatedCompositeFieldContainer[SavedSeat]
    match: _containers.RepeatedCompositeFieldContainer[_simulation_service_pb2.CreateSessionRequest]
    batches: _containers.RepeatedCompositeFieldContainer[Blobs]
    spare_seed: int
    is_seed_drawn: bool
    def __init__(self, seats: _Optional[_Iterable[_Union[SavedSeat, _Mapping]]] = ..., match: _Optional[_Iterable[_Union[_simulation_service_pb2.CreateSessionRequest, _Mapping]]] = ..., batches: _Optional[_Iterable[_Union[Blobs, _Mapping]]] = ..., spare_seed: _Optional[int] = ..., is_seed_drawn: bool = ...) -> None: ...

class SavedSeat(_message.Message):
    __slots__ = ("session_id", "request", "player", "sequence", "reply", "waiting", "is_played", "period", "period_max", "has_started", "is_playing", "is_due", "missed", "untold", "untold_info", "score", "decisions", "ticks")
    class UntoldEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _tensor_pb2.Tensor
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ...) -> None: ...
    class UntoldInfoEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _tensor_pb2.Tensor
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ...) -> None: ...
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    PLAYER_FIELD_NUMBER: _ClassVar[int]
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    REPLY_FIELD_NUMBER: _ClassVar[int]
    WAITING_FIELD_NUMBER: _ClassVar[int]
    IS_PLAYED_FIELD_NUMBER: _ClassVar[int]
    PERIOD_FIELD_NUMBER: _ClassVar[int]
    PERIOD_MAX_FIELD_NUMBER: _ClassVar[int]
    HAS_STARTED_FIELD_NUMBER: _ClassVar[int]
    IS_PLAYING_FIELD_NUMBER: _ClassVar[int]
    IS_DUE_FIELD_NUMBER: _ClassVar[int]
    MISSED_FIELD_NUMBER: _ClassVar[int]
    UNTOLD_FIELD_NUMBER: _ClassVar[int]
    UNTOLD_INFO_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    DECISIONS_FIELD_NUMBER: _ClassVar[int]
    TICKS_FIELD_NUMBER: _ClassVar[int]
    session_id: str
    request: _simulation_service_pb2.CreateSessionRequest
    player: int
    sequence: int
    reply: SavedReply
    waiting: _simulation_service_pb2.PlayRequest
    is_played: bool
    period: int
    period_max: int
    has_started: bool
    is_playing: bool
    is_due: bool
    missed: int
    untold: _containers.MessageMap[str, _tensor_pb2.Tensor]
    untold_info: _containers.MessageMap[str, _tensor_pb2.Tensor]
    score: float
    decisions: int
    ticks: int
    def __init__(self, session_id: _Optional[str] = ..., request: _Optional[_Union[_simulation_service_pb2.CreateSessionRequest, _Mapping]] = ..., player: _Optional[int] = ..., sequence: _Optional[int] = ..., reply: _Optional[_Union[SavedReply, _Mapping]] = ..., waiting: _Optional[_Union[_simulation_service_pb2.PlayRequest, _Mapping]] = ..., is_played: bool = ..., period: _Optional[int] = ..., period_max: _Optional[int] = ..., has_started: bool = ..., is_playing: bool = ..., is_due: bool = ..., missed: _Optional[int] = ..., untold: _Optional[_Mapping[str, _tensor_pb2.Tensor]] = ..., untold_info: _Optional[_Mapping[str, _tensor_pb2.Tensor]] = ..., score: _Optional[float] = ..., decisions: _Optional[int] = ..., ticks: _Optional[int] = ...) -> None: ...
