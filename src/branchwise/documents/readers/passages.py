"""Markdown and plain text, and the passages of any text that another reader extracts."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import accumulate, islice

from branchwise.documents.chunking import LONGEST_HEADING, Chunk, split_text
from branchwise.documents.layout import FRONT_MATTER, blocks, heading_text
from branchwise.documents.passage import Passage
from branchwise.files import Warn, decode, well_formed
from branchwise.masking import mask
from branchwise.search.citation import numbered

_COLOUR = re.compile(r"\x1b\[[0-9;]{0,30}[mK]")  # A terminal shows none of these codes.


def read_prose(data: bytes, source: str, warn: Warn) -> Iterator[Passage]:
    return passages(decode(data), source, at_lines)


def at_lines(chunk: Chunk) -> str:
    return numbered("line", chunk.line, chunk.text)


def passages(
    text: str, source: str, locator: str | Callable[[Chunk], str], title: str = "", by_line: bool = False
) -> Iterator[Passage]:
    """Masks the text and then splits it, so that no split can part a credential from its name."""
    text = mask(_COLOUR.sub("", well_formed(text)))
    if title:
        title = as_title(title)
    elif not by_line:
        title = _shortened(_own_title(text))  # masked already, with the text
    for chunk in split_text(text, by_line):
        trail = [title, *(heading for heading in chunk.headings if not title.startswith(heading))]
        place = locator if isinstance(locator, str) else locator(chunk)
        yield Passage(chunk.text, source, place, " > ".join(filter(None, trail)), by_line=chunk.by_line)


def numbered_passages(
    parts: Iterable[str], source: str, unit: str, by_line: bool = False
) -> Iterator[Passage]:
    """Passages located by the numbers of their parts, as in "messages 3-5". A part may hold newlines."""
    texts = list(parts)
    last_lines = list(accumulate(text.count("\n") + 1 for text in texts))

    def locate(chunk: Chunk) -> str:
        first, last = (bisect_left(last_lines, chunk.line + n) + 1 for n in (0, chunk.text.count("\n")))
        return f"{unit} {first}" if first == last else f"{unit}s {first}-{last}"

    return passages("\n".join(texts), source, locate, by_line=by_line)


def within(place: str, found: Iterable[Passage]) -> Iterator[Passage]:
    """The passages, with `place` before each locator."""
    return (replace(each, locator=f"{place}, {each.locator}") for each in found)


def as_title(text: str) -> str:
    """The text masked, on one line, and no longer than a title may be."""
    return _shortened(mask(well_formed(text)))


def _shortened(title: str) -> str:
    return " ".join(title.split())[: 2 * LONGEST_HEADING]


def _own_title(text: str) -> str:
    """The title in a document's front matter or first heading, with the front matter's date."""
    if text.startswith("# "):  # Most begin so, and then need not be parsed twice.
        return text.partition("\n")[0].strip("#* \t")
    front_matter = FRONT_MATTER.match(text)
    fields = dict(re.findall(r"(?m)^(title|date): *(.+)", front_matter[0])) if front_matter else {}
    title, date = (fields.get(name, "").strip("\"' ") for name in ("title", "date"))
    opening = next((block for block in islice(blocks(text), 3) if block.kind != "markup"), None)
    if not title and opening and opening.level == 1:
        title = heading_text(text, opening)
    return f"{title} ({date})" if title and date else title or date
