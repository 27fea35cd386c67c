"""Reads the output of `git log` into change records."""

import re
from collections.abc import Iterator

from branchwise.telemetry.origins import Location, TextFile
from branchwise.telemetry.recording import Annotation
from branchwise.telemetry.time.clock import Clock, TimeReader

_COMMIT = re.compile(r"(?:\x1b\[\d*m)?commit [0-9a-f]{7,64}\b")
_DATE = re.compile(r"(?:Author|Commit)?Date: +(.+)")
_MESSAGE_OR_FILE = re.compile(r"    (?P<message>\S.*)| (?P<file>\S+) +\| +\d+|[ADM]\t(?P<name>\S+)")


def is_git_log(head: list[str]) -> bool:
    """Whether a file's first lines are a commit's header, perhaps under the command that printed it."""
    return any(map(_COMMIT.match, head[:4])) and any(map(_DATE.match, head[:10]))


def commits(file: TextFile, clock: Clock) -> Iterator[Annotation]:
    """Each commit, with its message and the files that `--stat` or `--name-status` lists."""
    times = TimeReader(clock, file.name)
    for first, lines in _split(file):
        dates = [date[1] for line in lines if (date := _DATE.match(line))]
        if dates and (stamped := times.in_line(dates[-1])):  # the committer's, where there are two
            parts = (part[part.lastgroup or 0] for line in lines if (part := _MESSAGE_OR_FILE.match(line)))
            yield Annotation("change", stamped[0], "", " ".join(parts), Location(file, first, len(lines)))


def _split(file: TextFile) -> Iterator[tuple[int, list[str]]]:
    """The number of each commit's first line, and its lines up to any patch."""
    first, is_in_patch = 0, False
    lines: list[str] = []
    for number, line in enumerate(file.lines(), 1):
        if _COMMIT.match(line):
            yield first, lines
            first, lines, is_in_patch = number, [], False
        if not (is_in_patch := is_in_patch or line.startswith("diff --git")):
            lines.append(line)
    yield first, lines
