"""Rows of a table, each passage under the header row that explains them."""

import re
from collections.abc import Callable, Iterator
from itertools import islice

from branchwise.evidence.cutting import Piece
from branchwise.evidence.files import Warn, decode
from branchwise.evidence.masking import MASK, names_credentials
from branchwise.evidence.passage import Passage
from branchwise.evidence.readers.text import at_lines, passages

_CELL = re.compile(r'(?:"[^"]*"|[^,;\t|])+')
_ROWS_TO_COMPARE = 20


def read_delimited(data: bytes, source: str, warn: Warn) -> Iterator[Passage]:
    """Rows are quoted as they are written, so no number or date is ever interpreted."""
    return table_passages(decode(data), source, at_lines)


def table_passages(
    table: str, source: str, locate: Callable[[Piece], str], name: str = ""
) -> Iterator[Passage]:
    header = _header_row(table)
    title = f"{name} > {header}" if name else header
    return passages(_without_credentials(table, header), source, locate, title, by_line=True)


def _without_credentials(table: str, header: str) -> str:
    delimiter = re.escape(max("|,;\t", key=header.count))
    cell = re.compile(rf'(?:^|(?<={delimiter}))(?: *(?:"[^"]*")+|[^{delimiter}\n]*)', re.MULTILINE)
    secret = {column for column, name in enumerate(cell.findall(header)) if names_credentials(name)}
    if not secret:
        return table
    body, column = table.index(header) + len(header), 0

    def hide(found: re.Match[str]) -> str:
        nonlocal column
        column = 0 if table[found.start() - 1 : found.start()] in "\n" else column + 1
        return (
            re.sub(r"\S(?:.*\S)?", MASK, found[0]) if found.start() > body and column in secret else found[0]
        )

    return cell.sub(hide, table)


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
