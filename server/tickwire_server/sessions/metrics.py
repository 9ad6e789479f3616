"""What the whole server counts, in Prometheus's text format."""

import bisect
import itertools
from collections.abc import Iterator

from tickwire_server.limits import FAMILIES_WITH_FLAGS
from tickwire_server.processes.ledger import Ledger
from tickwire_server.processes.plan import RESTARTS
from tickwire_server.sessions.capacity import AGENTS, MEMORY, SESSIONS

REPLY_BYTES, RECOVERED, LOST = "reply_bytes", "sessions_recovered", "sessions_lost"
_COUNTERS = {
    "decisions": "Steps taken, summed over agents.",
    "ticks": "Ticks played in those steps.",
    REPLY_BYTES: "Bytes in replies, before framing.",
    RESTARTS: "Processes that died or hung.",
    RECOVERED: "Sessions that were rebuilt from their journals.",
    LOST: "Sessions that failed, or could not be rebuilt.",
}
_STEP_SECONDS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.5, 2.5)
_BOUNDS = [*map(str, _STEP_SECONDS), "+Inf"]
_BUCKETS = [f"steps:{bound}" for bound in _BOUNDS]


class Metrics:
    """Counts in the ledger, where the counts outlast this process and the others can read them."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self.add = ledger, ledger.add

    def note_step(self, decisions: int, ticks: int, seconds: float) -> None:
        self.add("decisions", decisions)
        self.add("ticks", ticks)
        self.add("step_seconds", seconds)
        self.add(_BUCKETS[bisect.bisect_left(_STEP_SECONDS, seconds)], 1)

    def render(self) -> bytes:
        from prometheus_client import generate_latest

        return generate_latest(self)  # type: ignore[arg-type]

    def collect(self) -> Iterator[object]:
        """Prometheus's library calls this."""
        from prometheus_client import core

        total, names = self._ledger.total, self._ledger.names()
        yield core.GaugeMetricFamily("tickwire_sessions", "Open sessions.", total(SESSIONS))
        agents = core.GaugeMetricFamily("tickwire_agents", "Agents hosted.", labels=["family"])
        families = [name.removeprefix(AGENTS) for name in names if name.startswith(AGENTS)]
        for family in dict.fromkeys([*FAMILIES_WITH_FLAGS, *families]):
            agents.add_metric([family], total(AGENTS + family))
        yield agents
        yield core.GaugeMetricFamily("tickwire_memory_bytes", "Reserved memory.", total(MEMORY))
        for name, text in _COUNTERS.items():
            yield core.CounterMetricFamily(f"tickwire_{name}", text, total(name))
        yield core.HistogramMetricFamily(
            "tickwire_step_seconds",
            "From a step's start until its agents are done.",
            list(zip(_BOUNDS, itertools.accumulate(map(total, _BUCKETS)), strict=True)),
            total("step_seconds"),
        )
