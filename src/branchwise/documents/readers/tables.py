"""Rows of a table, each passage under the header row that explains them."""

import re
from collections.abc import Callable, Iterator
from itertools import islice

from branchwise.documents.chunking import Chunk
from branchwise.documents.passage import Passage
from branchwise.documents.readers.passages import at_lines, passages
from branchwise.files import Warn, decode
from branchwise.masking.tables import credential_columns, mask_columns

_CELL = re.compile(r'(?:"[^"]*"|[^,;\t|])+')
_ROWS_TO_COMPARE = 20


def read_delimited(data: bytes, source: str, warn: Warn) -> Iterator[Passage]:
    """Passages of rows as they are written. No number or date is interpreted."""
    return table_passages(decode(data), source, at_lines)


def table_passages(
    table: str, source: str, locate: Callable[[Chunk], str], name: str = ""
) -> Iterator[Passage]:
    header = _header_row(table)
    title = f"{name} > {header}" if name else header
    return passages(_without_credentials(table, header), source, locate, title, by_line=True)


def _without_credentials(table: str, header: str) -> str:
    delimiter = max("|,;\t", key=header.count)
    body = table.index(header) + len(header)
    columns = credential_columns(header, delimiter)
    if not columns and not all(map(str.strip, header.split(delimiter))):  # Merged cells, above the names.
        names = table[body + 1 :].partition("\n")[0]
        body, columns = body + 1 + len(names), credential_columns(names, delimiter)
    return table[:body] + mask_columns(table[body:], delimiter, columns)


def _header_row(table: str) -> str:
    """The first row that is about as full as those below it: a title above the table fills a cell or two."""
    rows = [row[0] for row in islice(re.finditer(r"(?m)^[^#\n].*", table), _ROWS_TO_COMPARE)]
    filled = [
        (row, width) for row in rows if (width := sum(not cell.isspace() for cell in _CELL.findall(row)))
    ]
    if not filled:
        return ""
    usual = sorted(width for _, width in filled)[len(filled) // 2]
    return next(row for row, width in filled if width > usual / 2)
