"""The shape of a text: its headings, paragraphs, list items, verbatim lines and sentences."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from branchwise.documents.terms import STOP_WORDS

Span = tuple[int, int]

DEEPEST_INDENT = 80

FRONT_MATTER = re.compile(r"---[ \t]*\n[\w-]+:.*\n(?:.*\n){0,60}?---(?=[ \t]*$)", re.MULTILINE)
_LINE = re.compile(r"\S(?:.*\S)?")
_FENCE = re.compile(r"`{3,}+[^`]*$|~{3,}+ ?\w*$")
_HEADING = re.compile(r"(#{1,6})[ \t]+\S")
_RULE = re.compile(r"([-=~^*_])\1{2,}$|\|[-:| ]+$")
_UNDERLINE_LEVELS = {"=": 1, "-": 2, "~": 3, "^": 4}
_BULLET = re.compile(r"(?:[-*+•▪●]|\d{1,3}[.)])[ \t]+")
_LABEL = re.compile(r"\[?\d\d:\d\d|\*\*[^*]{1,40}(?::\*\*|\*\*:)|[A-Z][\w ]{0,20}: ")
_RECORD = re.compile(r'\||\[?\d{4}[-/]\d\d[-/]\d\d[T ]\d|[A-Z][a-z]{2} [ \d]\d \d\d:|\{"')
_MARKER = re.compile(rf"(?:> ?)*(?:{_BULLET.pattern})?")
_SENTENCE_END = re.compile(  # `re` skips ahead quickly only to a pattern that opens with one set.
    r"""[.!?。\uff01\uff1f](?:(?<=[.!?])["'\u201d\u2019)\]*_]{0,4}(?=\s+[^\sa-z])|(?<![.!?])[」』]?)"""
)
_ABBREVIATION = re.compile(
    r"\b(?:[A-Z]|Mrs?|Ms|Dr|Prof|St|Mt|Jr|Sr|Gen|Lt|Col|Rev|Inc|Ltd|Co|Fig|No|Vol|vs|cf|ca?|approx|al|e\.g|i\.e"
    r"|Jan|Feb|Mar|Apr|Aug|Sept?|Oct|Nov|Dec)\Z"
)


@dataclass(slots=True)
class Block:
    start: int
    end: int
    kind: Literal["prose", "line", "heading", "markup"]
    level: int = 0  # A heading's depth.
    fenced: bool = False  # Whether lines were being taken one by one when it began.


def blocks(text: str, by_line: bool = False, *, markup: bool = True) -> Iterator[Block]:
    """The text's blocks, which cover all but its blanks. With `markup`, code fences switch `by_line`."""
    front_matter = FRONT_MATTER.match(text) if markup and not by_line else None
    last = Block(0, front_matter.end(), "markup") if front_matter else None
    line = ""
    for found in _LINE.finditer(text, last.end if last else 0):
        previous, line = line, found[0]
        block = Block(found.start(), found.end(), "line", fenced=by_line)
        above = (
            last if last and last.kind == "prose" and text.count("\n", last.end, block.start) == 1 else None
        )
        if rule := not by_line and _RULE.match(line):
            if above and line[0] in _UNDERLINE_LEVELS and _is_underlined(text[above.start : above.end], line):
                above.end, above.kind, above.level = block.end, "heading", _UNDERLINE_LEVELS[line[0]]
                continue
            block.kind = "markup"
        if markup and _FENCE.match(line):
            block.kind, by_line = "markup", not by_line
        elif by_line or rule or _RECORD.match(line):
            pass
        elif heading := _HEADING.match(line):
            block.kind, block.level = "heading", len(heading[1])
        elif above and _continues(previous, line):
            above.end = block.end
            continue
        else:
            block.kind = "prose"
        if last:
            yield last
        last = block
    if last:
        yield last


def heading_text(text: str, heading: Block) -> str:
    return text[heading.start : heading.end].partition("\n")[0].strip("#* \t")


def sentences(text: str, by_line: bool) -> list[Span]:
    """The spans of its sentences, list items and verbatim lines, without headings or markup."""
    spans: list[Span] = []
    for block in blocks(text, by_line):
        if block.kind == "line":
            spans.append((block.start, block.end))
        elif block.kind == "prose":
            marker = _MARKER.match(text, block.start, block.end)
            spans += sentence_spans(text, marker.end() if marker else block.start, block.end)
    return [(start, end) for start, end in spans if any(map(str.isalnum, text[start:end]))]


def sentence_spans(text: str, start: int, end: int) -> Iterator[Span]:
    for stop in _SENTENCE_END.finditer(text, start, end):
        if stop[0] != "." or not _ABBREVIATION.search(text, max(start, stop.start() - 8), stop.start()):
            yield trimmed(text, start, stop.end())
            start = stop.end()
    if start < end:
        yield trimmed(text, start, end)


def trimmed(text: str, start: int, end: int) -> Span:
    """The span without the blanks at its ends."""
    start = end - len(text[start:end].lstrip())
    return start, start + len(text[start:end].rstrip())


def indented(text: str, start: int) -> int:
    """Where the blanks before `start` begin, if nothing else precedes it on its line."""
    if not start or text[start - 1] == "\n":
        return start
    before = text[max(start - DEEPEST_INDENT, 0) : start]
    rest = before.rstrip(" \t")
    return (
        start - len(before) + len(rest)
        if rest.endswith("\n") or (not rest and len(before) == start)
        else start
    )


def _is_underlined(above: str, rule: str) -> bool:
    # Three tildes under a longer line open a code fence.
    return "\n" not in above and (rule[0] != "~" or len(rule) >= len(above))


def _continues(previous: str, line: str) -> bool:
    """Whether the break between two lines is only where a paragraph was wrapped."""
    if _BULLET.match(line):
        return False
    if _LABEL.match(line):
        return previous.rpartition(" ")[2] in STOP_WORDS
    # The rows of a form or a table have names and numbers, but no running words.
    return not (line[0].isupper() or line[0].isdigit()) or any(word[0].islower() for word in previous.split())
