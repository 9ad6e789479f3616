from tickwire.v1 import options_pb2 as _options_pb2
from tickwire.v1 import outcome_pb2 as _outcome_pb2
from tickwire.v1 import tensor_pb2 as _tensor_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Autoreset(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    AUTORESET_UNSPECIFIED: _ClassVar[Autoreset]
    AUTORESET_DISABLED: _ClassVar[Autoreset]
    AUTORESET_NEXT_STEP: _ClassVar[Autoreset]
    AUTORESET_SAME_STEP: _ClassVar[Autoreset]

class Reason(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    REASON_UNSPECIFIED: _ClassVar[Reason]
    REASON_SERVER_FULL: _ClassVar[Reason]
AUTORESET_UNSPECIFIED: Autoreset
AUTORESET_DISABLED: Autoreset
AUTORESET_NEXT_STEP: Autoreset
AUTORESET_SAME_STEP: Autoreset
REASON_UNSPECIFIED: Reason
REASON_SERVER_FULL: Reason

class ListEnvironmentsRequest(_message.Message):
    __slots__ = ("pattern",)
    PATTERN_FIELD_NUMBER: _ClassVar[int]
    pattern: str
    def __init__(self, pattern: _Optional[str] = ...) -> None: ...

class ListEnvironmentsResponse(_message.Message):
    __slots__ = ("environments",)
    ENVIRONMENTS_FIELD_NUMBER: _ClassVar[int]
    environments: _containers.RepeatedCompositeFieldContainer[Environment]
    def __init__(self, environments: _Optional[_Iterable[_Union[Environment, _Mapping]]] = ...) -> None: ...

class Environment(_message.Message):
    __slots__ = ("env_id", "defaults", "players")
    ENV_ID_FIELD_NUMBER: _ClassVar[int]
    DEFAULTS_FIELD_NUMBER: _ClassVar[int]
    PLAYERS_FIELD_NUMBER: _ClassVar[int]
    env_id: str
    defaults: _options_pb2.Options
    players: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, env_id: _Optional[str] = ..., defaults: _Optional[_Union[_options_pb2.Options, _Mapping]] = ..., players: _Optional[_Iterable[str]] = ...) -> None: ...

class CreateSessionRequest(_message.Message):
    __slots__ = ("env_id", "num_agents", "options", "autoreset", "tensors", "plain_observations", "name", "may_split", "world", "player", "patience")
    ENV_ID_FIELD_NUMBER: _ClassVar[int]
    NUM_AGENTS_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    AUTORESET_FIELD_NUMBER: _ClassVar[int]
    TENSORS_FIELD_NUMBER: _ClassVar[int]
    PLAIN_OBSERVATIONS_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    MAY_SPLIT_FIELD_NUMBER: _ClassVar[int]
    WORLD_FIELD_NUMBER: _ClassVar[int]
    PLAYER_FIELD_NUMBER: _ClassVar[int]
    PATIENCE_FIELD_NUMBER: _ClassVar[int]
    env_id: str
    num_agents: int
    options: _options_pb2.Options
    autoreset: Autoreset
    tensors: bool
    plain_observations: bool
    name: str
    may_split: bool
    world: str
    player: str
    patience: float
    def __init__(self, env_id: _Optional[str] = ..., num_agents: _Optional[int] = ..., options: _Optional[_Union[_options_pb2.Options, _Mapping]] = ..., autoreset: _Optional[_Union[Autoreset, str]] = ..., tensors: bool = ..., plain_observations: bool = ..., name: _Optional[str] = ..., may_split: bool = ..., world: _Optional[str] = ..., player: _Optional[str] = ..., patience: _Optional[float] = ...) -> None: ...

class CreateSessionResponse(_message.Message):
    __slots__ = ("session_id", "num_agents", "options", "observation_space", "action_space", "action_names", "ticks_per_second", "family", "shortcut", "split_into", "seat", "players")
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    NUM_AGENTS_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    OBSERVATION_SPACE_FIELD_NUMBER: _ClassVar[int]
    ACTION_SPACE_FIELD_NUMBER: _ClassVar[int]
    ACTION_NAMES_FIELD_NUMBER: _ClassVar[int]
    TICKS_PER_SECOND_FIELD_NUMBER: _ClassVar[int]
    FAMILY_FIELD_NUMBER: _ClassVar[int]
    SHORTCUT_FIELD_NUMBER: _ClassVar[int]
    SPLIT_INTO_FIELD_NUMBER: _ClassVar[int]
    SEAT_FIELD_NUMBER: _ClassVar[int]
    PLAYERS_FIELD_NUMBER: _ClassVar[int]
    session_id: str
    num_agents: int
    options: _options_pb2.Options
    observation_space: _tensor_pb2.Space
    action_space: _tensor_pb2.Space
    action_names: _containers.RepeatedScalarFieldContainer[str]
    ticks_per_second: float
    family: str
    shortcut: Shortcut
    split_into: int
    seat: Seat
    players: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, session_id: _Optional[str] = ..., num_agents: _Optional[int] = ..., options: _Optional[_Union[_options_pb2.Options, _Mapping]] = ..., observation_space: _Optional[_Union[_tensor_pb2.Space, _Mapping]] = ..., action_space: _Optional[_Union[_tensor_pb2.Space, _Mapping]] = ..., action_names: _Optional[_Iterable[str]] = ..., ticks_per_second: _Optional[float] = ..., family: _Optional[str] = ..., shortcut: _Optional[_Union[Shortcut, _Mapping]] = ..., split_into: _Optional[int] = ..., seat: _Optional[_Union[Seat, _Mapping]] = ..., players: _Optional[_Iterable[str]] = ...) -> None: ...

class Shortcut(_message.Message):
    __slots__ = ("peer", "port", "path_suffix")
    PEER_FIELD_NUMBER: _ClassVar[int]
    PORT_FIELD_NUMBER: _ClassVar[int]
    PATH_SUFFIX_FIELD_NUMBER: _ClassVar[int]
    peer: str
    port: int
    path_suffix: str
    def __init__(self, peer: _Optional[str] = ..., port: _Optional[int] = ..., path_suffix: _Optional[str] = ...) -> None: ...

class Seat(_message.Message):
    __slots__ = ("world", "player", "free", "awaited", "patience", "score")
    WORLD_FIELD_NUMBER: _ClassVar[int]
    PLAYER_FIELD_NUMBER: _ClassVar[int]
    FREE_FIELD_NUMBER: _ClassVar[int]
    AWAITED_FIELD_NUMBER: _ClassVar[int]
    PATIENCE_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    world: str
    player: str
    free: _containers.RepeatedScalarFieldContainer[str]
    awaited: _containers.RepeatedScalarFieldContainer[str]
    patience: float
    score: float
    def __init__(self, world: _Optional[str] = ..., player: _Optional[str] = ..., free: _Optional[_Iterable[str]] = ..., awaited: _Optional[_Iterable[str]] = ..., patience: _Optional[float] = ..., score: _Optional[float] = ...) -> None: ...

class CloseSessionRequest(_message.Message):
    __slots__ = ("session_id",)
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    session_id: str
    def __init__(self, session_id: _Optional[str] = ...) -> None: ...

class CloseSessionResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Seed(_message.Message):
    __slots__ = ("value", "digits")
    VALUE_FIELD_NUMBER: _ClassVar[int]
    DIGITS_FIELD_NUMBER: _ClassVar[int]
    value: int
    digits: str
    def __init__(self, value: _Optional[int] = ..., digits: _Optional[str] = ...) -> None: ...

class ResetRequest(_message.Message):
    __slots__ = ("session_id", "sequence", "agents", "seed", "seeds", "wire", "options", "typed_options")
    class OptionsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    AGENTS_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    SEEDS_FIELD_NUMBER: _ClassVar[int]
    WIRE_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    TYPED_OPTIONS_FIELD_NUMBER: _ClassVar[int]
    session_id: str
    sequence: int
    agents: _containers.RepeatedScalarFieldContainer[int]
    seed: int
    seeds: _containers.RepeatedCompositeFieldContainer[Seed]
    wire: _outcome_pb2.Wire
    options: _containers.ScalarMap[str, float]
    typed_options: _tensor_pb2.Value
    def __init__(self, session_id: _Optional[str] = ..., sequence: _Optional[int] = ..., agents: _Optional[_Iterable[int]] = ..., seed: _Optional[int] = ..., seeds: _Optional[_Iterable[_Union[Seed, _Mapping]]] = ..., wire: _Optional[_Union[_outcome_pb2.Wire, str]] = ..., options: _Optional[_Mapping[str, float]] = ..., typed_options: _Optional[_Union[_tensor_pb2.Value, _Mapping]] = ...) -> None: ...

class ResetResponse(_message.Message):
    __slots__ = ("sequence", "outcome", "drawn_seed")
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    DRAWN_SEED_FIELD_NUMBER: _ClassVar[int]
    sequence: int
    outcome: _outcome_pb2.Outcome
    drawn_seed: int
    def __init__(self, sequence: _Optional[int] = ..., outcome: _Optional[_Union[_outcome_pb2.Outcome, _Mapping]] = ..., drawn_seed: _Optional[int] = ...) -> None: ...

class StepRequest(_message.Message):
    __slots__ = ("session_id", "sequence", "agents", "actions", "action_tensor", "periods", "wire", "replace_stacks", "delays")
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    AGENTS_FIELD_NUMBER: _ClassVar[int]
    ACTIONS_FIELD_NUMBER: _ClassVar[int]
    ACTION_TENSOR_FIELD_NUMBER: _ClassVar[int]
    PERIODS_FIELD_NUMBER: _ClassVar[int]
    WIRE_FIELD_NUMBER: _ClassVar[int]
    REPLACE_STACKS_FIELD_NUMBER: _ClassVar[int]
    DELAYS_FIELD_NUMBER: _ClassVar[int]
    session_id: str
    sequence: int
    agents: _containers.RepeatedScalarFieldContainer[int]
    actions: _containers.RepeatedScalarFieldContainer[int]
    action_tensor: _tensor_pb2.Tensor
    periods: _containers.RepeatedScalarFieldContainer[int]
    wire: _outcome_pb2.Wire
    replace_stacks: bool
    delays: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, session_id: _Optional[str] = ..., sequence: _Optional[int] = ..., agents: _Optional[_Iterable[int]] = ..., actions: _Optional[_Iterable[int]] = ..., action_tensor: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., periods: _Optional[_Iterable[int]] = ..., wire: _Optional[_Union[_outcome_pb2.Wire, str]] = ..., replace_stacks: bool = ..., delays: _Optional[_Iterable[int]] = ...) -> None: ...

class StepResponse(_message.Message):
    __slots__ = ("sequence", "outcome")
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    sequence: int
    outcome: _outcome_pb2.Outcome
    def __init__(self, sequence: _Optional[int] = ..., outcome: _Optional[_Union[_outcome_pb2.Outcome, _Mapping]] = ...) -> None: ...

class RolloutRequest(_message.Message):
    __slots__ = ("session_id", "sequence", "agents", "actions", "action_tensor", "periods", "wire", "replace_stacks", "delays", "steps")
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    AGENTS_FIELD_NUMBER: _ClassVar[int]
    ACTIONS_FIELD_NUMBER: _ClassVar[int]
    ACTION_TENSOR_FIELD_NUMBER: _ClassVar[int]
    PERIODS_FIELD_NUMBER: _ClassVar[int]
    WIRE_FIELD_NUMBER: _ClassVar[int]
    REPLACE_STACKS_FIELD_NUMBER: _ClassVar[int]
    DELAYS_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    session_id: str
    sequence: int
    agents: _containers.RepeatedScalarFieldContainer[int]
    actions: _containers.RepeatedScalarFieldContainer[int]
    action_tensor: _tensor_pb2.Tensor
    periods: _containers.RepeatedScalarFieldContainer[int]
    wire: _outcome_pb2.Wire
    replace_stacks: bool
    delays: _containers.RepeatedScalarFieldContainer[int]
    steps: int
    def __init__(self, session_id: _Optional[str] = ..., sequence: _Optional[int] = ..., agents: _Optional[_Iterable[int]] = ..., actions: _Optional[_Iterable[int]] = ..., action_tensor: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., periods: _Optional[_Iterable[int]] = ..., wire: _Optional[_Union[_outcome_pb2.Wire, str]] = ..., replace_stacks: bool = ..., delays: _Optional[_Iterable[int]] = ..., steps: _Optional[int] = ...) -> None: ...

class RolloutResponse(_message.Message):
    __slots__ = ("sequence", "outcome", "steps")
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    sequence: int
    outcome: _outcome_pb2.Outcome
    steps: int
    def __init__(self, sequence: _Optional[int] = ..., outcome: _Optional[_Union[_outcome_pb2.Outcome, _Mapping]] = ..., steps: _Optional[int] = ...) -> None: ...

class Timing(_message.Message):
    __slots__ = ("decision_period", "decision_period_max", "decision_step", "action_delay")
    DECISION_PERIOD_FIELD_NUMBER: _ClassVar[int]
    DECISION_PERIOD_MAX_FIELD_NUMBER: _ClassVar[int]
    DECISION_STEP_FIELD_NUMBER: _ClassVar[int]
    ACTION_DELAY_FIELD_NUMBER: _ClassVar[int]
    decision_period: _containers.RepeatedScalarFieldContainer[int]
    decision_period_max: _containers.RepeatedScalarFieldContainer[int]
    decision_step: _containers.RepeatedScalarFieldContainer[int]
    action_delay: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, decision_period: _Optional[_Iterable[int]] = ..., decision_period_max: _Optional[_Iterable[int]] = ..., decision_step: _Optional[_Iterable[int]] = ..., action_delay: _Optional[_Iterable[int]] = ...) -> None: ...

class SetPeriodsRequest(_message.Message):
    __slots__ = ("session_id", "sequence", "agents", "periods")
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    AGENTS_FIELD_NUMBER: _ClassVar[int]
    PERIODS_FIELD_NUMBER: _ClassVar[int]
    session_id: str
    sequence: int
    agents: _containers.RepeatedScalarFieldContainer[int]
    periods: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, session_id: _Optional[str] = ..., sequence: _Optional[int] = ..., agents: _Optional[_Iterable[int]] = ..., periods: _Optional[_Iterable[int]] = ...) -> None: ...

class SetPeriodsResponse(_message.Message):
    __slots__ = ("sequence", "timing")
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    TIMING_FIELD_NUMBER: _ClassVar[int]
    sequence: int
    timing: Timing
    def __init__(self, sequence: _Optional[int] = ..., timing: _Optional[_Union[Timing, _Mapping]] = ...) -> None: ...

class ObserveRequest(_message.Message):
    __slots__ = ("session_id", "agents")
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    AGENTS_FIELD_NUMBER: _ClassVar[int]
    session_id: str
    agents: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, session_id: _Optional[str] = ..., agents: _Optional[_Iterable[int]] = ...) -> None: ...

class ObserveResponse(_message.Message):
    __slots__ = ("observations",)
    OBSERVATIONS_FIELD_NUMBER: _ClassVar[int]
    observations: _tensor_pb2.Tensor
    def __init__(self, observations: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ...) -> None: ...

class RenderRequest(_message.Message):
    __slots__ = ("session_id", "agents")
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    AGENTS_FIELD_NUMBER: _ClassVar[int]
    session_id: str
    agents: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, session_id: _Optional[str] = ..., agents: _Optional[_Iterable[int]] = ...) -> None: ...

class RenderResponse(_message.Message):
    __slots__ = ("images",)
    IMAGES_FIELD_NUMBER: _ClassVar[int]
    images: _tensor_pb2.Tensor
    def __init__(self, images: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ...) -> None: ...

class SnapshotRequest(_message.Message):
    __slots__ = ("session_id", "agents", "read", "assign")
    class AssignEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _tensor_pb2.Tensor
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ...) -> None: ...
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    AGENTS_FIELD_NUMBER: _ClassVar[int]
    READ_FIELD_NUMBER: _ClassVar[int]
    ASSIGN_FIELD_NUMBER: _ClassVar[int]
    session_id: str
    agents: _containers.RepeatedScalarFieldContainer[int]
    read: _containers.RepeatedScalarFieldContainer[str]
    assign: _containers.MessageMap[str, _tensor_pb2.Tensor]
    def __init__(self, session_id: _Optional[str] = ..., agents: _Optional[_Iterable[int]] = ..., read: _Optional[_Iterable[str]] = ..., assign: _Optional[_Mapping[str, _tensor_pb2.Tensor]] = ...) -> None: ...

class SnapshotResponse(_message.Message):
    __slots__ = ("snapshots", "attributes")
    class AttributesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _tensor_pb2.Tensor
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ...) -> None: ...
    SNAPSHOTS_FIELD_NUMBER: _ClassVar[int]
    ATTRIBUTES_FIELD_NUMBER: _ClassVar[int]
    snapshots: _containers.RepeatedScalarFieldContainer[bytes]
    attributes: _containers.MessageMap[str, _tensor_pb2.Tensor]
    def __init__(self, snapshots: _Optional[_Iterable[bytes]] = ..., attributes: _Optional[_Mapping[str, _tensor_pb2.Tensor]] = ...) -> None: ...

class RestoreRequest(_message.Message):
    __slots__ = ("session_id", "sequence", "agents", "snapshots", "wire", "check_only", "assign")
    class AssignEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _tensor_pb2.Tensor
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ...) -> None: ...
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    AGENTS_FIELD_NUMBER: _ClassVar[int]
    SNAPSHOTS_FIELD_NUMBER: _ClassVar[int]
    WIRE_FIELD_NUMBER: _ClassVar[int]
    CHECK_ONLY_FIELD_NUMBER: _ClassVar[int]
    ASSIGN_FIELD_NUMBER: _ClassVar[int]
    session_id: str
    sequence: int
    agents: _containers.RepeatedScalarFieldContainer[int]
    snapshots: _containers.RepeatedScalarFieldContainer[bytes]
    wire: _outcome_pb2.Wire
    check_only: bool
    assign: _containers.MessageMap[str, _tensor_pb2.Tensor]
    def __init__(self, session_id: _Optional[str] = ..., sequence: _Optional[int] = ..., agents: _Optional[_Iterable[int]] = ..., snapshots: _Optional[_Iterable[bytes]] = ..., wire: _Optional[_Union[_outcome_pb2.Wire, str]] = ..., check_only: bool = ..., assign: _Optional[_Mapping[str, _tensor_pb2.Tensor]] = ...) -> None: ...

class RestoreResponse(_message.Message):
    __slots__ = ("sequence", "outcome", "periods", "timing")
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    PERIODS_FIELD_NUMBER: _ClassVar[int]
    TIMING_FIELD_NUMBER: _ClassVar[int]
    sequence: int
    outcome: _outcome_pb2.Outcome
    periods: _containers.RepeatedScalarFieldContainer[int]
    timing: Timing
    def __init__(self, sequence: _Optional[int] = ..., outcome: _Optional[_Union[_outcome_pb2.Outcome, _Mapping]] = ..., periods: _Optional[_Iterable[int]] = ..., timing: _Optional[_Union[Timing, _Mapping]] = ...) -> None: ...

class ListSessionsRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ListSessionsResponse(_message.Message):
    __slots__ = ("sessions",)
    SESSIONS_FIELD_NUMBER: _ClassVar[int]
    sessions: _containers.RepeatedCompositeFieldContainer[SessionSummary]
    def __init__(self, sessions: _Optional[_Iterable[_Union[SessionSummary, _Mapping]]] = ...) -> None: ...

class SessionSummary(_message.Message):
    __slots__ = ("watch_id", "env_id", "num_agents", "options", "decisions", "ticks", "age_seconds", "attached", "name", "peer", "idle_seconds", "decisions_per_second", "timing", "memory_bytes", "step_period_range", "step_delay_range", "seat", "players")
    WATCH_ID_FIELD_NUMBER: _ClassVar[int]
    ENV_ID_FIELD_NUMBER: _ClassVar[int]
    NUM_AGENTS_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    DECISIONS_FIELD_NUMBER: _ClassVar[int]
    TICKS_FIELD_NUMBER: _ClassVar[int]
    AGE_SECONDS_FIELD_NUMBER: _ClassVar[int]
    ATTACHED_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    PEER_FIELD_NUMBER: _ClassVar[int]
    IDLE_SECONDS_FIELD_NUMBER: _ClassVar[int]
    DECISIONS_PER_SECOND_FIELD_NUMBER: _ClassVar[int]
    TIMING_FIELD_NUMBER: _ClassVar[int]
    MEMORY_BYTES_FIELD_NUMBER: _ClassVar[int]
    STEP_PERIOD_RANGE_FIELD_NUMBER: _ClassVar[int]
    STEP_DELAY_RANGE_FIELD_NUMBER: _ClassVar[int]
    SEAT_FIELD_NUMBER: _ClassVar[int]
    PLAYERS_FIELD_NUMBER: _ClassVar[int]
    watch_id: str
    env_id: str
    num_agents: int
    options: _options_pb2.Options
    decisions: int
    ticks: int
    age_seconds: float
    attached: bool
    name: str
    peer: str
    idle_seconds: float
    decisions_per_second: float
    timing: Timing
    memory_bytes: int
    step_period_range: _containers.RepeatedScalarFieldContainer[int]
    step_delay_range: _containers.RepeatedScalarFieldContainer[int]
    seat: Seat
    players: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, watch_id: _Optional[str] = ..., env_id: _Optional[str] = ..., num_agents: _Optional[int] = ..., options: _Optional[_Union[_options_pb2.Options, _Mapping]] = ..., decisions: _Optional[int] = ..., ticks: _Optional[int] = ..., age_seconds: _Optional[float] = ..., attached: bool = ..., name: _Optional[str] = ..., peer: _Optional[str] = ..., idle_seconds: _Optional[float] = ..., decisions_per_second: _Optional[float] = ..., timing: _Optional[_Union[Timing, _Mapping]] = ..., memory_bytes: _Optional[int] = ..., step_period_range: _Optional[_Iterable[int]] = ..., step_delay_range: _Optional[_Iterable[int]] = ..., seat: _Optional[_Union[Seat, _Mapping]] = ..., players: _Optional[_Iterable[str]] = ...) -> None: ...

class EvictSessionRequest(_message.Message):
    __slots__ = ("name_or_id", "operator_token")
    NAME_OR_ID_FIELD_NUMBER: _ClassVar[int]
    OPERATOR_TOKEN_FIELD_NUMBER: _ClassVar[int]
    name_or_id: str
    operator_token: str
    def __init__(self, name_or_id: _Optional[str] = ..., operator_token: _Optional[str] = ...) -> None: ...

class EvictSessionResponse(_message.Message):
    __slots__ = ("sessions",)
    SESSIONS_FIELD_NUMBER: _ClassVar[int]
    sessions: _containers.RepeatedCompositeFieldContainer[SessionSummary]
    def __init__(self, sessions: _Optional[_Iterable[_Union[SessionSummary, _Mapping]]] = ...) -> None: ...

class AttachRequest(_message.Message):
    __slots__ = ("session_id",)
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    session_id: str
    def __init__(self, session_id: _Optional[str] = ...) -> None: ...

class AttachResponse(_message.Message):
    __slots__ = ("peer", "shortcut")
    PEER_FIELD_NUMBER: _ClassVar[int]
    SHORTCUT_FIELD_NUMBER: _ClassVar[int]
    peer: str
    shortcut: Shortcut
    def __init__(self, peer: _Optional[str] = ..., shortcut: _Optional[_Union[Shortcut, _Mapping]] = ...) -> None: ...

class PlayRequest(_message.Message):
    __slots__ = ("tag", "create_session", "close_session", "reset", "step", "set_periods", "observe", "render", "snapshot", "restore", "attach", "rollout")
    TAG_FIELD_NUMBER: _ClassVar[int]
    CREATE_SESSION_FIELD_NUMBER: _ClassVar[int]
    CLOSE_SESSION_FIELD_NUMBER: _ClassVar[int]
    RESET_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    SET_PERIODS_FIELD_NUMBER: _ClassVar[int]
    OBSERVE_FIELD_NUMBER: _ClassVar[int]
    RENDER_FIELD_NUMBER: _ClassVar[int]
    SNAPSHOT_FIELD_NUMBER: _ClassVar[int]
    RESTORE_FIELD_NUMBER: _ClassVar[int]
    ATTACH_FIELD_NUMBER: _ClassVar[int]
    ROLLOUT_FIELD_NUMBER: _ClassVar[int]
    tag: int
    create_session: CreateSessionRequest
    close_session: CloseSessionRequest
    reset: ResetRequest
    step: StepRequest
    set_periods: SetPeriodsRequest
    observe: ObserveRequest
    render: RenderRequest
    snapshot: SnapshotRequest
    restore: RestoreRequest
    attach: AttachRequest
    rollout: RolloutRequest
    def __init__(self, tag: _Optional[int] = ..., create_session: _Optional[_Union[CreateSessionRequest, _Mapping]] = ..., close_session: _Optional[_Union[CloseSessionRequest, _Mapping]] = ..., reset: _Optional[_Union[ResetRequest, _Mapping]] = ..., step: _Optional[_Union[StepRequest, _Mapping]] = ..., set_periods: _Optional[_Union[SetPeriodsRequest, _Mapping]] = ..., observe: _Optional[_Union[ObserveRequest, _Mapping]] = ..., render: _Optional[_Union[RenderRequest, _Mapping]] = ..., snapshot: _Optional[_Union[SnapshotRequest, _Mapping]] = ..., restore: _Optional[_Union[RestoreRequest, _Mapping]] = ..., attach: _Optional[_Union[AttachRequest, _Mapping]] = ..., rollout: _Optional[_Union[RolloutRequest, _Mapping]] = ...) -> None: ...

class PlayResponse(_message.Message):
    __slots__ = ("tag", "create_session", "close_session", "reset", "step", "set_periods", "observe", "render", "snapshot", "restore", "attach", "rollout", "failure")
    TAG_FIELD_NUMBER: _ClassVar[int]
    CREATE_SESSION_FIELD_NUMBER: _ClassVar[int]
    CLOSE_SESSION_FIELD_NUMBER: _ClassVar[int]
    RESET_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    SET_PERIODS_FIELD_NUMBER: _ClassVar[int]
    OBSERVE_FIELD_NUMBER: _ClassVar[int]
    RENDER_FIELD_NUMBER: _ClassVar[int]
    SNAPSHOT_FIELD_NUMBER: _ClassVar[int]
    RESTORE_FIELD_NUMBER: _ClassVar[int]
    ATTACH_FIELD_NUMBER: _ClassVar[int]
    ROLLOUT_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    tag: int
    create_session: CreateSessionResponse
    close_session: CloseSessionResponse
    reset: ResetResponse
    step: StepResponse
    set_periods: SetPeriodsResponse
    observe: ObserveResponse
    render: RenderResponse
    snapshot: SnapshotResponse
    restore: RestoreResponse
    attach: AttachResponse
    rollout: RolloutResponse
    failure: Failure
    def __init__(self, tag: _Optional[int] = ..., create_session: _Optional[_Union[CreateSessionResponse, _Mapping]] = ..., close_session: _Optional[_Union[CloseSessionResponse, _Mapping]] = ..., reset: _Optional[_Union[ResetResponse, _Mapping]] = ..., step: _Optional[_Union[StepResponse, _Mapping]] = ..., set_periods: _Optional[_Union[SetPeriodsResponse, _Mapping]] = ..., observe: _Optional[_Union[ObserveResponse, _Mapping]] = ..., render: _Optional[_Union[RenderResponse, _Mapping]] = ..., snapshot: _Optional[_Union[SnapshotResponse, _Mapping]] = ..., restore: _Optional[_Union[RestoreResponse, _Mapping]] = ..., attach: _Optional[_Union[AttachResponse, _Mapping]] = ..., rollout: _Optional[_Union[RolloutResponse, _Mapping]] = ..., failure: _Optional[_Union[Failure, _Mapping]] = ...) -> None: ...

class Failure(_message.Message):
    __slots__ = ("code", "message", "reason")
    CODE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    code: int
    message: str
    reason: Reason
    def __init__(self, code: _Optional[int] = ..., message: _Optional[str] = ..., reason: _Optional[_Union[Reason, str]] = ...) -> None: ...
