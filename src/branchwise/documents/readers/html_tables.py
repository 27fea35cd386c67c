"""Repeats a cell that spans several rows in each of them, so that every row can be read alone."""

import re
from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from branchwise.files.limits import LARGEST_MARKUP, UnreadableError, refuse_over

MOST_COVERED = 100_000
WIDEST_SPAN = 1000  # columns, as in the HTML standard

_ROW_SPAN = re.compile(r"""(?i)rowspan\s*=\s*["']?(?:[2-9]|1\d)""")


def with_spans_filled(html: str) -> str:
    """The page with no `rowspan` left. Raises UnreadableError if that makes it too large."""
    if not _ROW_SPAN.search(html):
        return html
    import lxml.html  # type: ignore[import-untyped]

    parser = lxml.html.HTMLParser(encoding="utf-8", huge_tree=True)
    page = lxml.html.document_fromstring(html.encode(errors="replace"), parser)
    size = len(html)
    for count, (cell, row, column) in enumerate(_spanned_places(page), 1):
        if count > MOST_COVERED:
            raise UnreadableError(f"its merged cells cover more than the limit of {MOST_COVERED:,} others")
        markup = lxml.html.tostring(cell, with_tail=False)
        refuse_over(LARGEST_MARKUP, size := size + len(markup), "with its merged cells filled in, it is")
        row.insert(column, deepcopy(cell))
    return str(lxml.html.tostring(page, encoding="unicode"))


def _spanned_places(page: Any) -> Iterator[tuple[Any, Any, int]]:
    """Each spanning cell, with a row that it covers and its place among that row's cells, left to right."""
    for table in list(page.iter("table")):
        above: dict[int, tuple[Any, int]] = {}  # by column: a cell, and how many more rows it covers
        for row in table.xpath("tr | */tr"):
            own, column, place = row.xpath("td | th")[::-1], 0, 0
            while own or column in above:
                if column in above:
                    cell, rows = above.pop(column)
                    yield cell, row, place
                else:
                    cell = own.pop()
                    rows = _number(cell.attrib.pop("rowspan", ""))
                if rows > 1:
                    above[column] = cell, rows - 1
                column, place = column + min(_number(cell.get("colspan", "")), WIDEST_SPAN), place + 1


def _number(attribute: str) -> int:
    return max(int(digits[0]), 1) if (digits := re.match(r"\s*\d{1,6}", attribute)) else 1
