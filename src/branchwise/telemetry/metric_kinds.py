"""Classifies a metric by the English words in its name."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

Signal = Literal[
    "latency", "errors", "availability", "resource", "volume", "io", "quality", "defects", "other",
    "link", "step", "silence", "blame", "change", "notice", "signature",
]  # fmt: skip

_WORD = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+[a-z]*|[^\W\d_]+")
_PERCENTILE = re.compile(r"[pq]\d+|\d+(th|[smh])")


def word_set(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


# The first that matches wins: "request errors" are errors, and "cpu time" is a resource.
_SIGNAL_WORDS: dict[Signal, frozenset[str]] = {
    "defects": word_set("defect defects defectivity particle particles contamination scrap rejects adders"),
    "quality": word_set("yield purity"),
    "errors": word_set(
        "error errors err errs fail fails failed failure failures fault faults 5xx timeout timeouts "
        "exception exceptions dropped drops rejected refused retries retransmits loss"
    ),
    "availability": word_set("availability success successful uptime up healthy ready apdex hit"),
    "resource": word_set(
        "cpu mem memory heap rss disk storage swap pool connections conns threads goroutines queue backlog "
        "lag fds descriptors inodes gc throttled throttling throttles saturation restarts oom util "
        "utilization utilisation locks"
    ),
    "latency": word_set("latency latencies duration delay rtt elapsed took ms millis slow slowed slowness"),
    "io": word_set("bytes packets syscall syscalls iops bandwidth network"),
    "volume": word_set(
        "requests request req reqs rps qps tps ops calls traffic throughput workload hits load"
    ),
}
_HEADROOM = word_set("free available avail idle remaining")
_SHARE = word_set("rate ratio pct percent percentage share fraction")
_HOST_WIDE = word_set("node host cluster machine")
_CALLER_SIDE = word_set("client caller outbound outgoing egress upstream")
_QUALIFIERS = word_set(
    "avg average mean median max min sum total count value usage used use active per sec second seconds s "
    "time response http grpc mb gb kb mib gib mi cores depth size length server pod container in out wait"
)
_MEASURING = frozenset().union(*_SIGNAL_WORDS.values(), _HEADROOM, _SHARE, _QUALIFIERS)


@dataclass(frozen=True, slots=True)
class MetricKind:
    """What a metric measures, and which way it moves when things go wrong."""

    signal: Signal
    bad_direction: int  # +1 when more is worse, -1 when less is, 0 when either may be
    is_share: bool  # of the requests, or of a limit
    host_wide: bool
    caller_side: bool


def words(name: str) -> list[str]:
    """The words of a name in lower case: the same for "CpuUsage(m)" and "cpu_usage_m"."""
    return [word.lower() for word in _WORD.findall(name)]


@lru_cache(maxsize=4096)
def metric_kind(metric: str) -> MetricKind:
    said = set(words(metric))
    signal = _signal(said)
    falling = signal in ("availability", "quality") or (signal == "resource" and bool(said & _HEADROOM))
    return MetricKind(
        signal,
        bad_direction=0 if signal in ("other", "io") else -1 if falling else 1,
        is_share="%" in metric or bool(said & _SHARE),
        host_wide=bool(said & _HOST_WIDE),
        caller_side=bool(said & _CALLER_SIDE),
    )


def resources_in(metric: str) -> frozenset[str]:
    """The words in a metric's name that name a resource, such as "cpu" or "pool"."""
    return _SIGNAL_WORDS["resource"].intersection(words(metric))


def is_measuring(token: str) -> bool:
    """Whether this part of a heading names a quantity or a unit, and so not a component."""
    return all(word in _MEASURING or _PERCENTILE.fullmatch(word) for word in words(token))


def _signal(said: set[str]) -> Signal:
    named = next((signal for signal, known in _SIGNAL_WORDS.items() if said & known), None)
    timed = {"response", "time"} <= said or any(re.fullmatch(r"p\d\d+", word) for word in said)
    timed = timed or ("seconds" in said and bool(said & {"mean", "avg", "max"}))  # as Micrometer's timers
    if timed and named in (None, "volume"):
        return "latency"
    if named == "latency" and "count" in said:  # a histogram's number of observations
        return "volume"
    return named or "other"
