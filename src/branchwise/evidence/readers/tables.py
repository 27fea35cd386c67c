"""Rows of a table, each passage under the header row that explains them."""

import re
from collections.abc import Iterator
from itertools import islice

from branchwise.evidence.files import Warn
from branchwise.evidence.passage import Passage
from branchwise.evidence.readers.text import at_lines, passages, text_of

_CELL = re.compile(r'(?:"[^"]*"|[^,;\t|])+')
_ROWS_TO_COMPARE = 20


def read_delimited(data: bytes, source: str, warn: Warn) -> Iterator[Passage]:
    """Rows are quoted as they are written, so the delimiter never has to be known."""
    text = text_of(data)
    return passages(text, source, at_lines, header_row(text), by_line=True)


def header_row(table: str) -> str:
    """The first row that is about as full as those below it: a title above the table fills a cell or two."""
    rows = [row[0] for row in islice(re.finditer(r"(?m)^[^#\n].*", table), _ROWS_TO_COMPARE)]
    filled = [
        (row, width) for row in rows if (width := sum(not cell.isspace() for cell in _CELL.findall(row)))
    ]
    if not filled:
        return ""
    usual = sorted(width for _, width in filled)[len(filled) // 2]
    return next(row for row, width in filled if width > usual / 2)
