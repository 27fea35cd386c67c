"""Reduces spans to what the detectors read: calls, series of latencies, and log entries for requests."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from branchwise.telemetry.logs.messages import ERROR, Message, of_text
from branchwise.telemetry.logs.writer import LogWriter
from branchwise.telemetry.recording import Ints, Series, SeriesName, series_of
from branchwise.telemetry.sampling import typical_points
from branchwise.telemetry.traces.spans import Span

POINTS_PER_SERIES = 120
SHORTEST_INTERVAL = 5.0  # seconds that one point stands for
PERCENTILE = 0.75  # of the requests in an interval; high enough to show a fault in one of a few replicas


@dataclass(slots=True)
class _Visit:
    """One service's handling of one request: the span that enters it, and those below in the same service."""

    spans: list[Span]  # parents before their children
    calls: list[tuple[Span, Span]] = field(default_factory=list)  # its own span, and the callee's under that
    peers: list[Span] = field(default_factory=list)  # its calls to what has no spans, such as a database

    @property
    def entry(self) -> Span:
        return self.spans[0]

    @property
    def own_milliseconds(self) -> float:
        """The time in which it was waiting for no call."""
        waits = [*self.peers, *(callee if own is self.entry else own for own, callee in self.calls)]
        waited, until = 0.0, self.entry.start
        for wait in sorted(waits, key=lambda span: span.start):
            end = min(wait.end, self.entry.end)
            waited, until = waited + max(0, end - max(until, wait.start)), max(until, end)
        return self.entry.milliseconds - waited * 1000


def add_spans(spans: list[Span], writer: LogWriter) -> None:
    """Adds what the spans show to the writer's recording. A trace may be spread over several files."""
    recording = writer.recording
    latencies: dict[SeriesName, list[tuple[Span, float]]] = defaultdict(list)
    links: dict[tuple[str, str], list[tuple[Span, Span]]] = defaultdict(list)
    origin = None
    for visit in _visits(spans):
        entry, (witness, message) = visit.entry, _outcome(visit)
        if witness.location.origin is not origin:
            writer.begin(origin := witness.location.origin)
        writer.add(entry.end, message, witness.location.line)  # so a callee fails before its caller
        latencies[SeriesName(entry.service, "span latency (ms)")].append((entry, entry.milliseconds))
        latencies[SeriesName(entry.service, "own latency (ms)")].append((entry, visit.own_milliseconds))
        for call in visit.peers:
            recording.calls.setdefault((entry.service, call.peer), call.location)
            latencies[SeriesName(call.peer, "span latency (ms)")].append((call, call.milliseconds))
        for own, callee in visit.calls:
            recording.calls.setdefault((entry.service, callee.service), callee.location)
            if own is not entry:
                links[entry.service, callee.service].append((own, callee))
    for name, points in latencies.items():
        chosen = _typical([span.start for span, _ in points], [value for _, value in points])
        recording.series.append(_series(name, [(points[at][0].start, *points[at]) for at in chosen]))
    for (caller, service), calls in links.items():
        recording.series += _both_sides(SeriesName(service, "", caller=caller), calls)


def _visits(spans: list[Span]) -> Iterator[_Visit]:
    known = {(span.trace, span.id): span for span in spans}  # exports overlap, and so repeat spans
    children: dict[Span | None, list[Span]] = defaultdict(list)
    for span in known.values():
        children[known.get((span.trace, span.parent))].append(span)
    entries = children[None]
    for entry in entries:  # both lists grow as they are walked
        visit = _Visit([entry])
        for span in visit.spans:
            below = children.get(span, [])
            visit.spans += [child for child in below if child.service == entry.service]
            visit.calls += [(span, child) for child in below if child.service != entry.service]
            if span.peer and not below:
                visit.peers.append(span)
        entries += [callee for _, callee in visit.calls]
        yield visit


def _outcome(visit: _Visit) -> tuple[Span, Message]:
    """The visit as a log entry, and the span to cite: for a failure, the deepest that failed."""
    entry = visit.entry
    failed = next((span for span in reversed(visit.spans) if span.error is not None), None)
    callee = next((span for _, span in visit.calls if span.error is not None), None)
    if failed and callee:
        text = f"{entry.operation} failed calling {callee.service}"
    elif failed:
        called = f" calling {failed.peer}" if failed.peer else ""
        text = f"{failed.operation} failed{called}: {failed.error}".removesuffix(": ")
    else:
        text = entry.operation
    message = of_text(text, ERROR if failed else 0)
    message.component, message.trace = entry.service, entry.trace
    return failed or entry, message


def _both_sides(name: SeriesName, calls: list[tuple[Span, Span]]) -> Iterator[Series]:
    """The same calls as the caller and the callee timed them. The difference is spent on the link."""
    lost = [own.milliseconds - callee.milliseconds for own, callee in calls]
    chosen = [calls[at] for at in _typical([own.start for own, _ in calls], lost)]
    for side, metric in enumerate(("client latency (ms)", "server latency (ms)")):
        points = ((call[0].start, call[side], call[side].milliseconds) for call in chosen)
        yield _series(name._replace(metric=metric), points)


def _typical(times: list[float], values: list[float]) -> Ints:
    return typical_points(np.array(times), np.array(values), SHORTEST_INTERVAL, POINTS_PER_SERIES, PERCENTILE)


def _series(name: SeriesName, points: Iterable[tuple[float, Span, float]]) -> Series:
    times, spans, values = zip(*points, strict=True)
    series = series_of(name, spans[0].location.origin, times, values, [span.location.line for span in spans])
    return replace(series, origins=np.array([span.location.origin for span in spans], object))
