"""The cells of a spreadsheet, as values."""

import io
import re
from collections.abc import Iterator
from functools import partial, reduce
from typing import Any

from python_calamine import CalamineWorkbook

from branchwise.files.child_parser import contained
from branchwise.files.limits import LARGEST_UNPACKED, UnreadableError, checked_archive

Sheet = tuple[str, list[list[Any]]]  # its name, and its rows from the first

MOST_CELLS = 10_000_000
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c [^<>]*?\br=["']([A-Z]+)(\d+)["'][^<>]*+(?<!/)>""")


def cells_in(data: bytes, *, is_packed: bool) -> list[Sheet]:
    """Every sheet, read in a child process. All formats but the older .xls are packed as zip archives."""
    return contained(partial(_all_sheets, is_packed=is_packed), data)


def _all_sheets(data: bytes, *, is_packed: bool) -> list[Sheet]:
    return list(each_sheet(data, is_packed=is_packed))


def each_sheet(data: bytes, *, is_packed: bool = True) -> Iterator[Sheet]:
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
