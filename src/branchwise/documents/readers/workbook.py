"""Excel workbooks, a sheet at a time."""

import io
import re
from collections.abc import Iterable, Iterator
from functools import partial, reduce
from typing import Any

from python_calamine import CalamineWorkbook

from branchwise.documents.passage import Passage, numbered
from branchwise.documents.readers.tables import table_passages
from branchwise.files import UnreadableError, Warn
from branchwise.files.child_parser import contained
from branchwise.files.limits import LARGEST_UNPACKED, checked_archive

Sheet = tuple[str, list[list[Any]]]  # its name, and its rows from the first

MOST_CELLS = 10_000_000
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c [^<>]*?\br=["']([A-Z]+)(\d+)["'][^<>]*+(?<!/)>""")


def read(data: bytes, source: str, warn: Warn) -> Iterator[Passage]:
    for name, text in contained(_tables, data):
        yield from _sheet_passages(name, text, source)


def cells_in(data: bytes, *, is_packed: bool) -> list[Sheet]:
    """Only the older .xls format is not packed, and its sheets cannot span far."""
    return contained(partial(_all_sheets, is_packed=is_packed), data)


def _all_sheets(data: bytes, *, is_packed: bool) -> list[Sheet]:
    return list(_sheets(data, is_packed=is_packed))


def _sheets(data: bytes, *, is_packed: bool = True) -> Iterator[Sheet]:
    if is_packed:
        _refuse_oversized(data)
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    for name in workbook.sheet_names:
        yield name, workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)


def _refuse_oversized(data: bytes) -> None:
    archive = checked_archive(data, LARGEST_UNPACKED)
    if any(_extent(archive.read(part)) > MOST_CELLS for part in archive.namelist() if part.endswith(".xml")):
        raise UnreadableError(f"a sheet spans more than the limit of {MOST_CELLS:,} cells")


def _extent(sheet: bytes) -> int:
    """The parser allocates the whole rectangle, so one stray cell in a far corner would end the process."""
    columns, last_row = {b"A"}, 0
    for cell in _FILLED_CELL.finditer(sheet):
        columns.add(cell[1])
        last_row = max(last_row, int(cell[2]))
    return last_row * max(reduce(lambda total, letter: total * 26 + letter - 64, name, 0) for name in columns)


def _tables(data: bytes) -> list[tuple[str, str]]:
    """Each sheet's name and text: one line a row, empty ones too, so that line numbers are row numbers."""
    return [(name, "\n".join(map(_line, rows))) for name, rows in _sheets(data)]


def _sheet_passages(name: str, text: str, source: str) -> Iterator[Passage]:
    return table_passages(
        text, source, lambda piece: f"sheet {name}, {numbered('row', piece.line, piece.text)}", name
    )


def _line(row: Iterable[object]) -> str:
    return " | ".join(map(_shown, row)).rstrip(" |")


def _shown(value: object) -> str:
    # Excel holds every number as a float, and shows 15 digits of it.
    return f"{value:.15g}" if isinstance(value, float) else " ".join(str(value).split())
