"""Matches passages against the evidence labels of a golden case."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

LONGEST_CITATION = 20  # lines; a longer one would reach the telling line without pointing it out
LINE_LABEL = re.compile(r"(?P<source>.+):(?P<line>\d{1,12})")
LINES = re.compile(r"\b(?:line|row)s? (\d+)(?:-(\d+))?")


class PassageRef(NamedTuple):
    """A passage's id and location, without its text."""

    id: str
    source: str
    locator: str

    @classmethod
    def of(cls, passage: Mapping[str, Any]) -> "PassageRef":
        return cls(*(str(passage.get(name) or "") for name in cls._fields))

    def is_called(self, label: str) -> bool:
        """Return whether `label` refers to this passage. It may be an id, a file's name, or FILE:LINE."""
        if label == self.id or _same_file(label, self.source):
            return True
        at_line, lines = LINE_LABEL.fullmatch(label), LINES.search(self.locator)
        if not (at_line and lines and _same_file(at_line["source"], self.source)):
            return False
        return int(lines[1]) <= int(at_line["line"]) <= int(lines[2] or lines[1])


def found_among(labels: Iterable[str], places: Sequence[PassageRef]) -> list[bool]:
    """Return, for each label, whether it refers to any of `places`."""
    return [any(place.is_called(label) for place in places) for label in labels]


def cites_span(locator: str, spans: Iterable[tuple[int, int]]) -> bool:
    """Return whether a citation of at most `LONGEST_CITATION` lines overlaps any of `spans`."""
    if not (lines := LINES.search(locator)):
        return False
    start, end = int(lines[1]), int(lines[2] or lines[1])
    return end - start < LONGEST_CITATION and any(start <= last and first <= end for first, last in spans)


def _same_file(label: str, source: str) -> bool:
    """Return whether one path is a suffix of the other, in whole components."""
    shorter, longer = sorted((f"/{label}", f"/{source}"), key=len)
    return bool(source) and longer.endswith(shorter)
