"""Reads spans from OTLP JSON and from Jaeger's JSON."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from branchwise.masking import mask
from branchwise.telemetry.json_exports import JsonExport, RecordArray, read_as
from branchwise.telemetry.origins import Location
from branchwise.telemetry.otlp import NANOSECONDS, attributes_of

_MICROSECONDS = 1e6
_LATEST = 4e9  # seconds since 1970
_CLIENT_KINDS = (3, "3", "SPAN_KIND_CLIENT", "client")
_ERROR_CODES = (2, "2", "STATUS_CODE_ERROR", "ERROR")
# Attributes under OpenTelemetry's semantic conventions, present and past, the most telling first.
_PEER_KEYS = ("peer.service", "db.system.name", "db.system", "server.address", "net.peer.name", "db.type")
_STATUS_KEYS = ("http.response.status_code", "http.status_code")
_REASON_KEYS = ("exception.type", "exception.message", "error.kind", "error.object", "message")


@dataclass(frozen=True, slots=True, eq=False)
class Span:
    trace: str
    id: str
    parent: str  # the id of its parent, or ""
    service: str
    operation: str
    start: float  # seconds since 1970
    end: float
    peer: str  # for a client's span, what it called, if it says
    error: str | None  # why it failed, which may be ""; None if it succeeded
    location: Location

    @property
    def milliseconds(self) -> float:
        return (self.end - self.start) * 1000


def read_spans(export: JsonExport) -> Iterator[Span]:
    with read_as("OTLP or Jaeger traces"):
        for array in export.arrays():
            for number, record in enumerate(array.records, array.first):
                read = _jaeger_span if "spanID" in record else _otlp_span
                span = read(record, array, Location(export, number))
                if 0 < span.start <= span.end < _LATEST:
                    yield span
                else:  # such as one that had not ended
                    export.broken += 1


def _otlp_span(record: dict[str, Any], array: RecordArray, location: Location) -> Span:
    tags, status = attributes_of(record), record.get("status") or {}
    exceptions = [
        attributes_of(event) for event in record.get("events") or () if event.get("name") == "exception"
    ]
    return Span(
        record["traceId"],
        record["spanId"],
        record.get("parentSpanId", ""),
        attributes_of(array.inherited("resource")).get("service.name", "unknown"),
        record.get("name", ""),
        int(record["startTimeUnixNano"]) / NANOSECONDS,
        int(record["endTimeUnixNano"]) / NANOSECONDS,
        _peer(tags) if record.get("kind") in _CLIENT_KINDS else "",
        _error(status.get("code") in _ERROR_CODES, status.get("message", ""), tags, exceptions),
        location,
    )


def _jaeger_span(record: dict[str, Any], array: RecordArray, location: Location) -> Span:
    tags = _by_key(record.get("tags"))
    process = record.get("process") or array.inherited("processes")[record["processID"]]
    has_failed = str(tags.get("error")).lower() == "true" or tags.get("otel.status_code") in _ERROR_CODES
    events = [_by_key(log.get("fields")) for log in record.get("logs") or ()]
    return Span(
        record["traceID"],
        record["spanID"],
        next((each["spanID"] for each in record.get("references") or ()), record.get("parentSpanID", "")),
        process["serviceName"],
        record.get("operationName", ""),
        record["startTime"] / _MICROSECONDS,
        (record["startTime"] + record["duration"]) / _MICROSECONDS,
        _peer(tags) if tags.get("span.kind") in _CLIENT_KINDS else "",
        _error(has_failed, tags.get("otel.status_description", ""), tags, events),
        location,
    )


def _by_key(pairs: list[dict[str, Any]] | None) -> dict[str, Any]:
    return {pair["key"]: pair.get("value") for pair in pairs or ()}


def _peer(tags: Mapping[str, Any]) -> str:
    return mask(str(next((tags[key] for key in _PEER_KEYS if tags.get(key)), "")))


def _error(
    has_failed: bool, description: str, tags: dict[str, Any], events: list[dict[str, Any]]
) -> str | None:
    """The last recorded exception, or else the status's description, or else the HTTP status."""
    status = next((str(tags[key]) for key in _STATUS_KEYS if key in tags), "")
    if not has_failed and not status.startswith("5"):
        return None
    reasons = (": ".join(str(event[key]) for key in _REASON_KEYS if event.get(key)) for event in events[::-1])
    return next(filter(None, [*reasons, description, status and f"HTTP {status}"]), "")
