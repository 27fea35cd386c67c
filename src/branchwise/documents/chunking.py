"""Splits a text into passage-sized chunks at its natural boundaries."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from branchwise.documents.layout import Block, blocks, heading_text, indented, sentence_spans, trimmed

TOO_SHORT = 200  # Less than this says little alone, so it may take its neighbour past FULL.
ENOUGH = 500  # From here on, a heading starts a new chunk.
FULL = 900
LONGEST_HEADING = 120
LONGEST_RECORD = 4000  # A corpus record or a retriever's passage stays whole up to here.

_RUN_OF_WORDS = re.compile(r"\S.{0,399}(?=\s|\Z)|\S{1,400}", re.DOTALL)


class Chunk(NamedTuple):
    text: str
    line: int
    paragraph: int
    section: str  # The heading under which it starts.
    headings: tuple[str, ...]  # The headings that cover all of it, outermost first.
    by_line: bool


def split_text(text: str, by_line: bool = False) -> Iterator[Chunk]:
    """The text as exact slices, in order, with their indentation. Only blanks between them are lost."""
    headings: dict[int, str] = {}
    line, paragraph, counted = 1, 1, 0
    for group in _groups(_fitted(text, blocks(text, by_line, markup=not by_line))):
        start = indented(text, group[0].start)
        line += text.count("\n", counted, start)
        paragraph += text.count("\n\n", counted, start)
        counted = start
        trails: list[dict[int, str]] = []
        for block in group:
            if block.kind == "heading":
                headings = {level: name for level, name in headings.items() if level < block.level}
                headings[block.level] = heading_text(text, block)[:LONGEST_HEADING]
            elif block.kind != "markup" and headings not in trails:
                trails.append(headings)
        first, *others = trails or [headings]
        trail = tuple(name for level, name in first.items() if all(t.get(level) == name for t in others))
        section = first[max(first)] if first else ""
        yield Chunk(text[start : group[-1].end], line, paragraph, section, trail, group[0].fenced)


def split_record(text: str) -> list[str]:
    """A corpus record or a retriever's result: whole, unless it is too long for a prompt."""
    return [text] if len(text) <= LONGEST_RECORD else [chunk.text for chunk in split_text(text)]


def _fitted(text: str, found: Iterable[Block]) -> Iterator[Block]:
    """The blocks, with any too long for one chunk split into sentences, or else into runs of words."""
    for block in found:
        if block.end - block.start <= FULL:
            yield block
            continue
        kind = "line" if block.kind == "heading" else block.kind
        for start, end in sentence_spans(text, block.start, block.end):
            if end - start <= FULL:
                yield Block(start, end, kind, fenced=block.fenced)
                continue
            for run in _RUN_OF_WORDS.finditer(text, start, end):
                yield Block(*trimmed(text, *run.span()), kind, fenced=block.fenced)


def _groups(found: Iterable[Block]) -> Iterator[list[Block]]:
    group: list[Block] = []
    for block in found:
        if group and _ends_before(block, group):
            # Headings go with what they introduce.
            kept = len(group)
            while kept and group[kept - 1].kind == "heading":
                kept -= 1
            if not kept or block.end - group[min(kept, len(group) - 1)].start > FULL + TOO_SHORT:
                kept = len(group)
            yield group[:kept]
            group = group[kept:]
        group.append(block)
    if group:
        yield group


def _ends_before(block: Block, group: list[Block]) -> bool:
    size, grown = group[-1].end - group[0].start, block.end - group[0].start
    if size < TOO_SHORT or block.kind == "markup":
        return grown > FULL + TOO_SHORT
    return grown > FULL or (block.kind == "heading" and size >= ENOUGH)
