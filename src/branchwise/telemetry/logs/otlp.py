"""Reads OpenTelemetry's logs, in OTLP JSON."""

from typing import Any

from branchwise.telemetry.json_exports import JsonExport, read_as
from branchwise.telemetry.logs.fields import by_role, flattened, of_fields
from branchwise.telemetry.logs.line_formats import LogEntry
from branchwise.telemetry.logs.messages import Message
from branchwise.telemetry.logs.multiline import EntryJoiner
from branchwise.telemetry.logs.writer import LogWriter
from branchwise.telemetry.otlp import NANOSECONDS, attributes_of, value_of

_LEVELS = ["TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL"]  # each spans four severity numbers, from 1


def read_otlp_logs(export: JsonExport, writer: LogWriter) -> None:
    writer.begin(export)
    joiner = EntryJoiner(writer)
    with read_as("OTLP logs"):
        for array in export.arrays():
            resource = attributes_of(array.inherited("resource"))
            for number, record in enumerate(array.records, array.first):
                # A collector that could not parse the line's time gives only the time at which it saw it.
                if time := int(record.get("timeUnixNano") or 0) or int(
                    record.get("observedTimeUnixNano") or 0
                ):
                    joiner.add(LogEntry(time / NANOSECONDS, "", _message(record, resource)), number)
                else:
                    export.broken += 1
            joiner.close()


def _message(record: dict[str, Any], resource: dict[str, Any]) -> Message:
    body = value_of(record.get("body", ""))
    own = body if isinstance(body, dict) else {"message": body}
    fields = flattened(resource | attributes_of(record) | own | {"traceId": record.get("traceId")})
    roles = by_role(fields)
    if level := _level(record.get("severityNumber")) or record.get("severityText"):
        roles["level"] = level
    if workload := fields.get("k8s.deployment.name") or fields.get("k8s.pod.name"):
        roles.setdefault("service", workload)
    return of_fields(fields, roles)


def _level(severity: int | str | None) -> str:
    """The level's name. Protobuf's JSON may write the number as SEVERITY_NUMBER_ERROR2."""
    if (number := str(severity).removesuffix(".0")).isdecimal():
        return _LEVELS[(int(number) - 1) // 4] if 1 <= int(number) <= 4 * len(_LEVELS) else ""
    return next((level for level in _LEVELS if level in str(severity)), "")
