"""Reads logs of any format a line at a time, each line for what it is."""

import re
import zlib
from collections import Counter
from collections.abc import Callable, Mapping
from itertools import islice
from typing import Any

from branchwise.evidence.incident import messages
from branchwise.evidence.incident.clock import Clock, TimeReader
from branchwise.evidence.incident.messages import ERROR, Message
from branchwise.evidence.incident.names import entity_of_file, notice_kind
from branchwise.evidence.incident.origins import Origin, Spot, TextFile
from branchwise.evidence.incident.recording import Notice, Recording, Template
from branchwise.evidence.masking import mask

MOST_SHAPES = 2000  # for one entity; past this, its messages hold data that looks like words
LONGEST_EXAMPLE = 600
LINES_BETWEEN_CHECKS = 20_000

_ESCAPES = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_WRITER = re.compile(r"([A-Za-z][\w.-]*?)(?:[-_]\d+)? +\| |\[pod/([\w.-]+)/[\w.-]+\] ")  # compose, kubectl
_RUNTIME = re.compile(r" std(?:out|err) [FP](?= )")
_TRACEBACK = re.compile(r"Traceback \(most|panic: |Exception in thread|[\w.$]+(?:Error|Exception)\b")
_ARROW = re.compile(r'\s*(?:[-*] )?"?([\w.:/-]*\w)"?\s*(?:-+>|→|calls|depends on)\s*([^\[;(]+)')


class LogWriter:
    """Adds entries to a recording. It outlives a file, since a rotated log goes on in the next."""

    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self._log = recording.log
        self._ids: dict[tuple[str, str, str, int], int] = {}
        self._shapes: Counter[str] = Counter()

    def begin(self, origin: Origin) -> None:
        self._log.origins.append(origin)
        self._entity = entity_of_file(origin.name)
        self._notice_kind = notice_kind(origin.name)

    def add(self, time: float, message: Message, line: int, lines: int = 1) -> None:
        log = self._log
        if self._notice_kind:
            entity = message.entity or message.place
            spot = Spot(log.origins[-1], line, lines)
            self.recording.notices.append(Notice(self._notice_kind, time, entity, message.text.strip(), spot))
            return
        log.time.append(time)
        log.template.append(self._template_number(message))
        log.trace.append(_hashed(message.trace) if message.trace.strip("0") else 0)
        log.duration.append(message.duration)
        log.origin.append(len(log.origins) - 1)
        log.line.append(line)
        log.lines.append(lines)

    def add_fields(
        self, time: float, fields: Mapping[str, Any], roles: dict[str, str], line: int, lines: int
    ) -> None:
        message = messages.of_fields(fields, roles)
        if self._notice_kind:  # every field of a change record is worth reading
            said = (str(value) for value in fields.values() if str(value) not in ("", roles.get("time")))
            message.text = " ".join(said)
        self.add(time, message, line, lines)

    def _template_number(self, message: Message) -> int:
        entity = message.entity or self._entity
        tag = "" if message.entity else message.tag
        key = entity, tag, message.shape, message.severity
        if key not in self._ids and self._shapes[entity] >= MOST_SHAPES:
            key = entity, "", "other lines", message.severity
        if key not in self._ids:
            self._ids[key] = len(self._log.templates)
            self._shapes[entity] += 1
            self._log.templates.append(_template(*key, message))
        return self._ids[key]


def _template(entity: str, tag: str, shape: str, severity: int, message: Message) -> Template:
    """Its words reach reports and models, so they are masked here, once, and not on every line."""
    example = mask(message.text)
    if example != message.text:
        shape = " ".join(word for word in shape.split() if word in example or word not in message.text)
    return Template(entity, tag, message.tag_stands_out, shape, severity, example.strip()[:LONGEST_EXAMPLE])


class LogReader:
    def __init__(self, file: TextFile, clock: Clock, writer: LogWriter) -> None:
        self._file = file
        self._writer = writer
        self._times = TimeReader(clock, file.name, islice(file.lines(), 200))
        self._open: tuple[float, Message, int] | None = None  # an entry that more lines may belong to
        self._last_line = 0
        self._structured = False
        self._broken = 0

    def read(self, out_of_time: Callable[[], bool]) -> int:
        """Returns the number of structured records that were cut off, or had no time."""
        self._writer.begin(self._file)
        try:
            for number, line in enumerate(self._file.lines(), 1):
                if number % LINES_BETWEEN_CHECKS == 0 and out_of_time():
                    break
                if line and not line.isspace():
                    self._read_line(_ESCAPES.sub("", line) if "\x1b" in line else line, number)
        finally:  # a truncated archive still gives what it holds
            self._close()
        return self._broken

    def _read_line(self, line: str, number: int) -> None:
        writer = ""
        if prefix := _WRITER.match(line):
            writer, line = prefix[1] or prefix[2], line[prefix.end() :]
        entries = [] if line[:1] in " \t" and self._open else self._entries(line)
        for time, message in entries:
            self._close()
            message.entity = message.entity or writer
            self._open, self._last_line = (time, message, number), number
        if not entries and self._structured and line.startswith('{"'):
            self._broken += 1
        elif not entries:
            self._continue(line, number)

    def _entries(self, line: str) -> list[tuple[float, Message]]:
        entries = []
        for fields in messages.records_in(line):
            roles = messages.by_role(fields)
            if (time := self._times.in_cell(roles.get("time", ""))) is not None:
                entries.append((time, messages.of_fields(fields, roles)))
        if entries or not (stamped := self._times.in_line(line)):
            self._structured = self._structured or bool(entries)
            return entries
        time, stamp = stamped
        if line.startswith("{") and self._structured:  # half a record, whose fields cannot be trusted
            return []
        return [(time, _after_stamp(line, stamp))]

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
            self._open = time, Message(line, " ".join(line.split()[:1]), ERROR, entity=message.entity), number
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
                    self._writer.recording.calls.setdefault(pair, Spot(self._file, number))
                callers = callees

    def _close(self) -> None:
        if self._open:
            time, message, first = self._open
            self._writer.add(time, message, first, self._last_line - first + 1)
            self._open = None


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
        message.entity = messages.by_role(messages.pairs_in(rest)).get("service", "")
    return message


def _hashed(trace: str) -> int:
    """The same in every process, unlike `hash`, so that a resumed run finds what the first did."""
    data = trace.encode(errors="replace")
    return zlib.crc32(data) << 31 | zlib.adler32(data) >> 1
