"""Reads a log into entries, each with the lines that go on from it."""

import re
import zlib
from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from branchwise.masking import mask
from branchwise.telemetry.component_names import annotation_kind, component_of_file
from branchwise.telemetry.logs import messages
from branchwise.telemetry.logs.bulk_reader import BulkEntries, BulkReader
from branchwise.telemetry.logs.line_formats import (
    LogEntry,
    lone_entry,
    plain_entries,
    split_prefix,
    structured_entries,
)
from branchwise.telemetry.logs.messages import ERROR, Message
from branchwise.telemetry.origins import Location, Origin, TextFile
from branchwise.telemetry.recording import Annotation, LogTemplate, Recording
from branchwise.telemetry.time.clock import Clock, TimeReader

MOST_PATTERNS = 2000  # for one component; past this, its messages hold data that looks like words
LONGEST_EXAMPLE = 600
LEAST_IN_BULK = 8000  # lines; fewer are read sooner than DuckDB is set up
WORTH_GROUPING = 0.5  # the share of a batch that DuckDB must take, to be given the next

_TRACEBACK = re.compile(r"Traceback \(most|panic: |Exception in thread|[\w.$]+(?:Error|Exception)\b")
_ARROW = re.compile(r'\s*(?:[-*] )?"?([\w.:/-]*\w)"?\s*(?:-+>|→|calls|depends on)\s*([^\[;(]+)')


class LogWriter:
    """Adds entries to a recording. It outlives a file, since a rotated log goes on in the next."""

    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self._log = recording.log
        self._ids: dict[tuple[str, str, str, int], int] = {}
        self._patterns: Counter[str] = Counter()

    def begin(self, origin: Origin) -> None:
        self._log.origins.append(origin)
        self._component = component_of_file(origin.name)
        self._annotation_kind = annotation_kind(origin.name)

    def add(self, time: float, message: Message, line: int, lines: int = 1) -> None:
        log = self._log
        if self._annotation_kind:
            component = message.component or message.place
            location = Location(log.origins[-1], line, lines)
            self.recording.annotations.append(
                Annotation(self._annotation_kind, time, component, message.text.strip(), location)
            )
            return
        log.time.append(time)
        log.template.append(self._template_number(message))
        log.trace.append(_hashed(message.trace))
        log.duration.append(message.duration)
        log.origin.append(len(log.origins) - 1)
        log.line.append(line)
        log.lines.append(lines)

    def add_bulk(self, repeats: BulkEntries, first_line: int) -> None:
        templates = np.array([self._template_number(each) for each in repeats.messages], int)
        self._log.extend(
            time=repeats.time,
            template=templates[repeats.message],
            trace=list(map(_hashed, repeats.trace)),
            duration=repeats.duration,
            origin=np.full(len(repeats.lines), len(self._log.origins) - 1),
            line=repeats.lines + first_line,
            lines=np.ones(len(repeats.lines)),
        )

    def add_fields(
        self, time: float, fields: Mapping[str, Any], roles: dict[str, str], line: int, lines: int
    ) -> None:
        message = messages.of_fields(fields, roles)
        if self._annotation_kind:  # every field of a change record is worth reading
            said = (str(value) for value in fields.values() if str(value) not in ("", roles.get("time")))
            message.text = " ".join(said)
        self.add(time, message, line, lines)

    def _template_number(self, message: Message) -> int:
        named, tag, pattern, severity = message.template_key
        component = named or self._component
        key = component, tag, pattern, severity
        if key not in self._ids and self._patterns[component] >= MOST_PATTERNS:
            key = component, "", "other lines", severity
        if key not in self._ids:
            self._ids[key] = len(self._log.templates)
            self._patterns[component] += 1
            self._log.templates.append(_template(*key, message))
        return self._ids[key]


def _template(component: str, tag: str, pattern: str, severity: int, message: Message) -> LogTemplate:
    """Its words reach reports and models, so they are masked here, once, and not on every line."""
    example = mask(message.text)
    if example != message.text:
        pattern = " ".join(word for word in pattern.split() if word in example or word not in message.text)
    return LogTemplate(
        component, tag, message.tag_stands_out, pattern, severity, example.strip()[:LONGEST_EXAMPLE]
    )


class LogReader:
    def __init__(self, file: TextFile, clock: Clock, writer: LogWriter) -> None:
        self._file = file
        self._writer = writer
        sample = file.head(200)
        self._times = TimeReader(clock, file.name, sample)
        trial_times = TimeReader(clock.scratch_copy(), file.name, sample)
        self._open: tuple[float, Message, int] | None = None  # an entry that more lines may belong to
        self._last_line = 0
        self._structured = False
        self._broken = 0
        self._bulk = BulkReader(partial(lone_entry, times=trial_times))
        self._is_regular = not annotation_kind(file.name)

    def read(self, out_of_time: Callable[[], bool]) -> int:
        """Returns the number of structured records that were cut off, or had no time."""
        self._writer.begin(self._file)
        log, first = self._writer.recording.log, 1
        held = len(log)
        try:
            for batch in self._file.batches():
                if first > 1 and out_of_time():
                    break
                self._read_batch(batch, first)
                first += len(batch)
        finally:  # a truncated archive still gives what it holds
            self._close()
            log.sort_by_line(since=held)
        return self._broken

    def _read_batch(self, lines: list[str], first: int) -> None:
        repeats = None
        if self._is_regular and len(lines) >= LEAST_IN_BULK:
            repeats = self._bulk.entries_in(lines)
            self._is_regular = len(repeats.lines) >= len(lines) * WORTH_GROUPING
        for index in np.delete(np.arange(len(lines)), repeats.lines if repeats else []).tolist():
            if (line := lines[index]) and not line.isspace():
                self._read_line(line, first + index)
        if repeats:
            self._writer.add_bulk(repeats, first)

    def _read_line(self, line: str, number: int) -> None:
        writer, line = split_prefix(line)
        entries = [] if line[:1] in " \t" and self._open else self._entries(line)
        for time, _, message in entries:
            self._close()
            message.component = message.component or writer
            self._open, self._last_line = (time, message, number), number
        if not entries and self._structured and line.startswith('{"'):
            self._broken += 1
        elif not entries:
            self._continue(line, number)

    def _entries(self, line: str) -> list[LogEntry]:
        if entries := structured_entries(line, self._times):
            self._structured = True
            return entries
        is_half_a_record = line.startswith("{") and self._structured  # whose fields cannot be trusted
        return [] if is_half_a_record else plain_entries(line, self._times)

    def _continue(self, line: str, number: int) -> None:
        """A line with no time: part of a stack trace, a banner, or an arrow in a call graph."""
        if not self._open:
            self._writer.recording.untimed_lines += 1
            self._read_arrow(line, number)
            return
        time, message, _ = self._open
        is_trace = _TRACEBACK.match(line)
        if is_trace and message.severity < ERROR:  # printed raw, after whatever was logged last
            self._close()
            self._open = (
                time,
                Message(line, " ".join(line.split()[:1]), ERROR, component=message.component),
                number,
            )
        elif is_trace:
            message.text = f"{message.text[: LONGEST_EXAMPLE // 2]} {line}"
        else:
            self._writer.recording.untimed_lines += not line[:1].isspace() or message.severity < ERROR
        self._last_line = number

    def _read_arrow(self, line: str, number: int) -> None:
        if arrow := _ARROW.match(line):
            callers = [arrow[1]]
            for hop in re.split(r"-+>|→", arrow[2]):
                callees = [name.strip(' ".{}') for name in re.split(r",| and ", hop)]
                for pair in ((a, b) for a in callers for b in callees if b and " " not in b):
                    self._writer.recording.calls.setdefault(pair, Location(self._file, number))
                callers = callees

    def _close(self) -> None:
        if self._open:
            time, message, first = self._open
            self._writer.add(time, message, first, self._last_line - first + 1)
            self._open = None


def _hashed(trace: str) -> int:
    """The same in every process, unlike `hash`, so that a resumed run finds what the first did."""
    data = trace.encode(errors="replace")
    return zlib.crc32(data) << 31 | zlib.adler32(data) >> 1 if trace.strip("0") else 0
