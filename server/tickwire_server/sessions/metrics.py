"""What the server counts, in Prometheus's text format."""

import bisect
import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

_STEP_SECONDS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.5, 2.5)


class Metrics:
    """The Service's counts. Plain numbers, because Prometheus's own take a lock at every step."""

    def __init__(self) -> None:
        self.decisions = self.ticks = self.reply_bytes = 0
        self._step_seconds = 0.0
        self._steps = [0] * (len(_STEP_SECONDS) + 1)

    def note_reply(self, answer: object) -> None:
        if isinstance(answer, bytes):
            self.reply_bytes += len(answer)

    def note_step(self, decisions: int, ticks: int, seconds: float) -> None:
        self.decisions += decisions
        self.ticks += ticks
        self._step_seconds += seconds
        self._steps[bisect.bisect_left(_STEP_SECONDS, seconds)] += 1

    def render(
        self, sessions: int, agents: Mapping[str, int], memory: int, worker_restarts: int
    ) -> bytes:
        from prometheus_client import core, generate_latest

        by_family = core.GaugeMetricFamily("tickwire_agents", "Agents hosted.", labels=["family"])
        for family, count in agents.items():
            by_family.add_metric([family], count)
        bounds = [*map(str, _STEP_SECONDS), "+Inf"]
        counters = (
            ("decisions", "Steps taken, summed over agents.", self.decisions),
            ("ticks", "Ticks played in those steps.", self.ticks),
            ("reply_bytes", "Bytes in replies, before framing.", self.reply_bytes),
            ("worker_restarts", "Workers that died or hung.", worker_restarts),
        )
        families = [
            core.GaugeMetricFamily("tickwire_sessions", "Open sessions.", sessions),
            by_family,
            core.GaugeMetricFamily("tickwire_memory_bytes", "Counted against the limit.", memory),
            *(
                core.CounterMetricFamily(f"tickwire_{n}", text, value)
                for n, text, value in counters
            ),
            core.HistogramMetricFamily(
                "tickwire_step_seconds",
                "From a step's arrival until its reply is ready.",
                list(zip(bounds, itertools.accumulate(self._steps), strict=True)),
                self._step_seconds,
            ),
        ]
        return generate_latest(_Collected(families))  # type: ignore[arg-type]


@dataclass
class _Collected:
    """The metrics of one moment, in the form that Prometheus's library reads."""

    families: list

    def collect(self) -> Iterator[object]:
        return iter(self.families)
