"""The service's Prometheus metrics."""

from collections import deque
from itertools import product
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest

from branchwise.search.result import Result, Status, Stop
from branchwise.server.admission import AdmissionQueue

COMMANDS = ("ask", "diagnose")
BUCKETS = (0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 30, 60, 120, 300, 600)
RECENT = 100  # searches


class Metrics:
    """Counters, gauges and a latency histogram, in a registry of their own."""

    def __init__(self, admission: AdmissionQueue) -> None:
        registry = self._registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, meaning: str, **labels: tuple[str, ...]) -> Counter:
            made = Counter(f"branchwise_{name}", meaning, list(labels), registry=registry)
            for values in product(*labels.values()):  # a series that starts at 1 shows no increase
                made.labels(*values)
            return made

        self._stops = counter(
            "searches", "Searches, by why they stopped.", command=COMMANDS, stop=get_args(Stop)
        )
        self._statuses = counter("results", "Results, by status.", command=COMMANDS, status=get_args(Status))
        self._cost = counter("cost_dollars", "Spent on models whose price is known.", command=COMMANDS)
        self._calls = counter("model_calls", "Model requests.", command=COMMANDS)
        self._tokens = counter("tokens", "Tokens.", command=COMMANDS, direction=("input", "output"))
        self._refusals = counter("refusals", "Searches turned away.", reason=("busy", "rate", "spent"))
        self._seconds = Histogram(
            "branchwise_search_seconds",
            "From a search's arrival to its result, its wait in the queue included.",
            ["command"],
            buckets=BUCKETS,
            registry=registry,
        )
        self._collapses: deque[bool] = deque(maxlen=RECENT)
        for name, meaning, read in (
            ("running", "Searches under way.", lambda: admission.running),
            ("waiting", "Searches in the queue.", lambda: admission.waiting),
            (
                "collapse_rate",
                f"Share of the last {RECENT} searches that pruned every branch.",
                self._collapse_rate,
            ),
        ):
            Gauge(f"branchwise_{name}", meaning, registry=registry).set_function(read)

    def finished(self, command: str, result: Result, seconds: float) -> None:
        usage = result.usage
        self._seconds.labels(command).observe(seconds)
        self._stops.labels(command, result.stop).inc()
        self._statuses.labels(command, result.status).inc()
        self._cost.labels(command).inc(usage.cost or 0)
        self._calls.labels(command).inc(usage.calls)
        self._tokens.labels(command, "input").inc(usage.input_tokens)
        self._tokens.labels(command, "output").inc(usage.output_tokens)
        self._collapses.append(result.stop == "collapsed")

    def refused(self, reason: str) -> None:
        self._refusals.labels(reason).inc()

    def exposition(self) -> bytes:
        return generate_latest(self._registry)

    def _collapse_rate(self) -> float:
        return sum(self._collapses) / max(len(self._collapses), 1)
