"""The cells of a spreadsheet, as values."""

import io
import re
from functools import partial, reduce
from typing import Any

from python_calamine import CalamineWorkbook

from branchwise.files.child_parser import parse_in_child
from branchwise.files.limits import LARGEST_UNPACKED, UnreadableError, checked_archive

Sheet = tuple[str, list[list[Any]]]  # its name, and its rows from the first

MOST_CELLS = 10_000_000
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c [^<>]*?\br=["']([A-Z]+)(\d+)["'][^<>]*+(?<!/)>""")


def cells_in(data: bytes, *, is_packed: bool) -> list[Sheet]:
    """Every sheet, read in a child process. All formats but the older .xls are packed as zip archives."""
    return parse_in_child(partial(_all_sheets, is_packed=is_packed), data)


def open_workbook(data: bytes, *, is_packed: bool = True) -> CalamineWorkbook:
    """For use in the child process. Raises UnreadableError if a sheet is too large."""
    if is_packed:
        _refuse_oversized(data)
    return CalamineWorkbook.from_filelike(io.BytesIO(data))


def column_number(letters: bytes) -> int:
    """1 for A, and 27 for AA."""
    return reduce(lambda total, letter: total * 26 + letter - 64, letters, 0)


def _all_sheets(data: bytes, *, is_packed: bool) -> list[Sheet]:
    workbook = open_workbook(data, is_packed=is_packed)
    sheets = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in workbook.sheet_names)
    return [(sheet.name, sheet.to_python(skip_empty_area=False)) for sheet in sheets]


def _refuse_oversized(data: bytes) -> None:
    archive = checked_archive(data, LARGEST_UNPACKED)
    if any(_extent(archive.read(part)) > MOST_CELLS for part in archive.namelist() if part.endswith(".xml")):
        raise UnreadableError(f"a sheet spans more than the limit of {MOST_CELLS:,} cells")


def _extent(sheet: bytes) -> int:
    """The cells from A1 to the last row and column, all of which the parser allocates."""
    columns, last_row = {b"A"}, 0
    for cell in _FILLED_CELL.finditer(sheet):
        columns.add(cell[1])
        last_row = max(last_row, int(cell[2]))
    return last_row * max(map(column_number, columns))
