"""Excel workbooks, a sheet at a time."""

from collections.abc import Iterable, Iterator

from branchwise.documents.passage import Passage
from branchwise.documents.readers.tables import table_passages
from branchwise.files import Warn
from branchwise.files.child_parser import contained
from branchwise.files.workbooks import each_sheet
from branchwise.search.citation import numbered


def read(data: bytes, source: str, warn: Warn) -> Iterator[Passage]:
    for name, text in contained(_tables, data):
        yield from _sheet_passages(name, text, source)


def _tables(data: bytes) -> list[tuple[str, str]]:
    """Each sheet's name and text: one line a row, empty ones too, so that line numbers are row numbers."""
    return [(name, "\n".join(map(_line, rows))) for name, rows in each_sheet(data)]


def _sheet_passages(name: str, text: str, source: str) -> Iterator[Passage]:
    return table_passages(
        text, source, lambda piece: f"sheet {name}, {numbered('row', piece.line, piece.text)}", name
    )


def _line(row: Iterable[object]) -> str:
    return " | ".join(map(_shown, row)).rstrip(" |")


def _shown(value: object) -> str:
    # Excel holds every number as a float, and shows 15 digits of it.
    return f"{value:.15g}" if isinstance(value, float) else " ".join(str(value).split())
