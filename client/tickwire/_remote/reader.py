"""From the bytes of a session's replies to outcomes."""

from collections.abc import Iterable

import numpy as np

from tickwire._remote.layout import Layout, Place
from tickwire._remote.stacks import Frames, StackMirror
from tickwire.v1 import outcome_pb2, spaces
from tickwire.v1.simulation_service_pb2 import CreateSessionResponse
from tickwire.v1.tensor import unpack
from tickwire.v1.tensor_pb2 import Value
from tickwire.v1.values import info_from_message
from tickwire_engine.outcome import ENV_INFO, Info, Outcome, spread
from tickwire_engine.rows import Rows
from tickwire_engine.spaces import blank

_MOST_LAYOUTS = 256


class OutcomeReader:
    """Decodes one session's outcomes, in the order in which they came. Its stream owns it."""

    def __init__(self, session: CreateSessionResponse, wire: int) -> None:
        self._layouts: dict[int, Layout] = {}  # by the length of the message
        self._mirror: StackMirror | None = None
        if wire != outcome_pb2.WIRE_FULL:
            space, depth = spaces.from_message(session.observation_space), session.options.stack
            one = blank(space, stacked=depth > 0)
            self._mirror = StackMirror(session.num_agents, one.shape, one.dtype, depth > 0)

    def read(self, tag: int, data: memoryview, rows: Rows, steps: int) -> Outcome:
        """`data` becomes the caller's. After an interruption, call it again with the same tag."""
        layout = self._layouts.get(len(data))
        if layout is None or not layout.fits(data):
            if len(self._layouts) >= _MOST_LAYOUTS:
                self._layouts.clear()
            layout = self._layouts[len(data)] = Layout(data)
        if layout.observations is not None:
            observations = layout.observations.view(data)
            if observations.itemsize > 1:  # these have to be aligned
                observations = observations.copy()
        else:
            observations = self._stack(tag, data, layout, rows, steps)
        columns, final = _copies(data, layout.columns), layout.final(data)
        info = _copies(data, layout.info)
        if layout.env_infos_at:
            info[ENV_INFO] = _env_info(layout.env_infos(data))
        return Outcome(
            observations,
            columns["rewards"],
            columns["terminated"],
            columns["truncated"],
            info,
            None if final is None else _final_info(final, len(observations)),
        )

    def _stack(
        self, tag: int, data: memoryview, layout: Layout, rows: Rows, steps: int
    ) -> np.ndarray:
        if (mirror := self._mirror) is None:
            raise ValueError("it has no observations")
        columns = {name: place.view(data) for name, place in layout.frame_columns.items()}
        frames = Frames(
            columns["counts"], columns["replace"], columns.get("sizes"), data[layout.frames]
        )
        return mirror.apply(tag, rows, frames, steps)


def _copies(data: memoryview, places: dict[str, Place]) -> Info:
    """Not views, since a caller that keeps a step's flags should not keep its frames too."""
    return {
        name: np.ndarray(shape, dtype, data, offset).copy()
        for name, (shape, dtype, offset) in places.items()
    }


def _env_info(messages: Iterable[Value]) -> np.ndarray:
    return np.fromiter(map(info_from_message, messages), object)


def _final_info(final: outcome_pb2.Final, count: int) -> Info:
    positions = np.array(final.positions[:])
    columns = {name: unpack(final.info.tensors[name]) for name in sorted(final.info.tensors)}
    if final.info.env_info:
        columns[ENV_INFO] = _env_info(final.info.env_info)
    columns["mask"] = np.ones(len(positions), bool)
    columns["obs"] = np.fromiter(unpack(final.observations), object, len(positions))
    return {name: spread([(positions, values)], count) for name, values in columns.items()}
