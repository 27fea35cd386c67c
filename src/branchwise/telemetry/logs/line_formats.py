"""Reads one line of a log, of any format, for what it is."""

import re
from typing import NamedTuple

from branchwise.telemetry.logs import messages
from branchwise.telemetry.logs.messages import Message
from branchwise.telemetry.time.clock import NeedsAnchor, TimeReader

_ESCAPES = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_WRITER = re.compile(r"([A-Za-z][\w.-]*?)(?:[-_]\d+)? +\| |\[pod/([\w.-]+)/[\w.-]+\] ")  # compose, kubectl
_RUNTIME = re.compile(r" std(?:out|err) [FP](?= )")


class LogEntry(NamedTuple):
    time: float
    written_time: str
    message: Message


def split_prefix(line: str) -> tuple[str, str]:
    """Whoever Compose or kubectl says wrote a line, and the line without that or its colours."""
    line = _ESCAPES.sub("", line) if "\x1b" in line else line
    prefix = _WRITER.match(line)
    return (prefix[1] or prefix[2], line[prefix.end() :]) if prefix else ("", line)


def structured_entries(line: str, times: TimeReader) -> list[LogEntry]:
    entries = []
    for fields in messages.records_in(line):
        roles = messages.by_role(fields)
        if (time := times.in_cell(roles.get("time", ""))) is not None:
            entries.append(LogEntry(time, roles["time"], messages.of_fields(fields, roles)))
    return entries


def plain_entries(line: str, times: TimeReader) -> list[LogEntry]:
    if not (stamped := times.in_line(line)):
        return []
    time, stamp = stamped
    return [LogEntry(time, stamp[0], _after_stamp(line, stamp))]


def lone_entry(line: str, times: TimeReader) -> LogEntry | None:
    """What a line says, where that is one entry whatever came before it."""
    writer, line = split_prefix(line)
    if line[:1] in " \t":
        return None
    try:
        entries = structured_entries(line, times) or ([] if line[0] == "{" else plain_entries(line, times))
    except NeedsAnchor:
        return None
    if len(entries) != 1:
        return None
    entries[0].message.component = entries[0].message.component or writer
    return entries[0]


def _after_stamp(line: str, stamp: re.Match[str]) -> Message:
    rest = line[stamp.end() :]
    if runtime := _RUNTIME.match(rest):
        rest = rest[runtime.end() :]
    fields = next(messages.records_in(rest.lstrip()), None)
    if fields and "message" in (roles := messages.by_role(fields)):
        return messages.of_fields(fields, roles)
    before = line[: stamp.start()]
    is_klog = not before and line[0] in "IWEF" and line[1].isdigit()
    level = line[0] if is_klog else before.strip("[]: ") if before.strip("[]: ").isalpha() else ""
    message = messages.of_text(rest, level, syslog=line[0].isalpha() or not rest[1:2].isupper())
    if "service=" in rest or "app=" in rest:
        message.component = messages.by_role(messages.pairs_in(rest)).get("service", "")
    return message
