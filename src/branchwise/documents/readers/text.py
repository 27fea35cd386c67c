"""Markdown, plain text, logs and source code; and the passages of any text that another reader extracts."""

import re
from collections.abc import Callable, Iterator
from itertools import islice

from branchwise.documents.chunking import LONGEST_HEADING, Piece, cut
from branchwise.documents.layout import FRONT_MATTER, blocks, heading_text
from branchwise.documents.passage import Passage
from branchwise.files import Warn, decode, well_formed
from branchwise.masking import mask
from branchwise.search.citation import numbered


def read_prose(data: bytes, source: str, warn: Warn) -> Iterator[Passage]:
    return passages(decode(data), source, at_lines)


def read_lines(data: bytes, source: str, warn: Warn) -> Iterator[Passage]:
    return passages(decode(data), source, at_lines, by_line=True)


def at_lines(piece: Piece) -> str:
    return numbered("line", piece.line, piece.text)


def passages(
    text: str, source: str, locator: str | Callable[[Piece], str], title: str = "", by_line: bool = False
) -> Iterator[Passage]:
    """The text is masked before it is cut, so that no cut can part a credential from its name."""
    text = mask(well_formed(text))
    if title:
        title = as_title(title)
    elif not by_line:
        title = _shortened(_own_title(text))  # masked already, with the text
    for piece in cut(text, by_line):
        trail = [title, *(heading for heading in piece.trail if not title.startswith(heading))]
        place = locator if isinstance(locator, str) else locator(piece)
        yield Passage(piece.text, source, place, " > ".join(filter(None, trail)), by_line=piece.by_line)


def as_title(text: str) -> str:
    return _shortened(mask(well_formed(text)))


def _shortened(title: str) -> str:
    return " ".join(title.split())[: 2 * LONGEST_HEADING]


def _own_title(text: str) -> str:
    front_matter = FRONT_MATTER.match(text)
    fields = dict(re.findall(r"(?m)^(title|date): *(.+)", front_matter[0])) if front_matter else {}
    title, date = (fields.get(name, "").strip("\"' ") for name in ("title", "date"))
    opening = next((block for block in islice(blocks(text), 3) if block.kind != "markup"), None)
    if not title and opening and opening.level == 1:
        title = heading_text(text, opening)
    return f"{title} ({date})" if title and date else title or date
