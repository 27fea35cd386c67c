"""Finds credentials in tables, by the heading of their column."""

import re
from collections.abc import Container, Iterable, Iterator

from branchwise.environment import blanked
from branchwise.masking.names import classes_of_heading

_LONGEST_HEADER = 2000
_USER = re.compile(r"user.?(?:name|id)?|login|account|e-?mail")
_BESIDE_A_USER = ("pass", "pwd", "pin")  # Elsewhere these head a test's results, or a connector's pins.
_HEADING = r"""[\w."`*/()#-]{0,40}+(?: [\w."`*/()#-]{1,40}+){0,3}+"""
# A row of names and the rows under it. A comma with a blank after it is prose.
_TABLE = re.compile(
    rf"(?m)^ *+{_HEADING} *+(?P<mark>[|\t]|[,;](?! ))(?: *+{_HEADING} *+(?P=mark))*+ *+{_HEADING} *+\r?$"
    r"(?=(?P<rows>(?:\n(?=.*(?P=mark)|\+?-+\+).*)++))"
)


def names_credentials(column: str) -> bool:
    """Return whether a column with this heading holds credentials. "Token" is as often a word or a coin."""
    name = column.strip(' "*`\r')[-60:]
    return name.lower() != "token" and next(classes_of_heading(name), "") in ("password", "secret")


def credential_columns(header: str, delimiter: str) -> set[int]:
    """Return the indexes of the columns that hold credentials."""
    cells = _cells(delimiter).findall(header)
    names = [cell.strip(' "*`\r').lower() for cell in cells]
    short = _BESIDE_A_USER if any(map(_USER.fullmatch, names)) else ()
    return {at for at, cell in enumerate(cells) if names[at] in short or names_credentials(cell)}


def mask_columns(rows: str, delimiter: str, columns: Container[int]) -> str:
    """Return the rows with the given columns masked."""
    parts: list[str] = []
    done = 0
    for start, end in _cells_in(rows, delimiter, columns) if columns else ():
        parts += rows[done:start], blanked(rows[start:end])
        done = end
    return "".join(parts) + rows[done:]


def credential_cells(text: str, names: Iterable[int]) -> Iterator[tuple[int, int]]:
    """Yield the spans of credentials in the tables among a text, given where it names credentials."""
    done = 0
    for position in names:
        if position < done:
            continue
        start = _line_start(text, position)
        done = text.find("\n", position) + 1 or len(text)
        if not (table := _TABLE.match(text, start)):
            continue
        header, delimiter, offset = table[0], table["mark"], table.start("rows")
        done = table.end("rows")
        line_above = text[_line_start(text, max(start - 1, 0)) : start]
        if line_above.count(delimiter) != header.count(delimiter):  # a row among others is no header
            for first, last in _cells_in(table["rows"], delimiter, credential_columns(header, delimiter)):
                yield offset + first, offset + last


def _line_start(text: str, position: int) -> int:
    earliest = max(position - _LONGEST_HEADER, 0)
    return text.rfind("\n", earliest, position) + 1 or earliest


def _cells(delimiter: str) -> re.Pattern[str]:
    mark = re.escape(delimiter)
    return re.compile(rf'(?:^|(?<={mark}))(?: *(?:"[^"]*")+|[^{mark}\n]*)', re.MULTILINE)


def _cells_in(rows: str, delimiter: str, columns: Container[int]) -> Iterator[tuple[int, int]]:
    column = 0
    for cell in _cells(delimiter).finditer(rows):
        column = 0 if rows[cell.start() - 1 : cell.start()] in "\n" else column + 1
        if column in columns and cell[0].strip(" :+-"):
            yield cell.span()
