"""In a table, a credential stands far from the name that gives it away."""

import re
from collections.abc import Container

from branchwise.environment import blanked

NAME = (
    r"(?:pass(?:word|wd|phrase)|[_.-](?:pass(?<!first.pass)|pwd)|(?<=;)pwd|secret|credentials?|secret_key_base"
    r"|token(?<!first.token)(?<![_ -]per.token)"  # A yield at first pass, or a cost per token, is a measure.
    r"|(?:api|access|secret|private|account|signing|encryption|license|master|client|auth)[_ -]?key"
    r"(?:-data)?)"
)
_NAME_HINTS = ("pass", "pwd", "secret", "token", "credential", "key")  # Each NAME holds one,
_NAME_REACH = 16  # and lies within this many characters of its start.
_WHOLE_NAME = re.compile(rf"{NAME}(?![a-z])")
_HEADING = r"""[\w."*-]{0,40}+(?: [\w."*-]{1,40}+){0,3}+"""
# A row of names and the rows under it. A comma with a blank after it is prose.
_TABLE = re.compile(
    rf"(?m)^ *+{_HEADING} *+(?P<mark>[|\t]|[,;](?! ))(?: *+{_HEADING} *+(?P=mark))*+ *+{_HEADING} *+$"
    r"(?P<rows>(?:\n(?=.*(?P=mark)|-+\+).*)++)"
)


def names_credentials(column: str) -> bool:
    """Whether a table's column holds credentials. A plain "token" is as often a word or a coin."""
    name = column.strip(' "*').lower()
    return name != "token" and re.search(rf"{NAME}$", name) is not None


def holds_name(lowered: str) -> bool:
    """Whether a text names a credential anywhere. "Passed", "secretary" and "a key role" do not."""
    for hint in _NAME_HINTS:
        at = -1
        while (at := lowered.find(hint, at + 1)) >= 0:
            if _WHOLE_NAME.search(lowered, max(at - _NAME_REACH, 0), at + _NAME_REACH):
                return True
    return False


def mask_tables(text: str) -> str:
    """For tables among other text: in Markdown, a converted document, or a command's output."""
    return _TABLE.sub(_masked_table, text)


def credential_columns(header: str, delimiter: str) -> set[int]:
    return {at for at, name in enumerate(_cells(delimiter).findall(header)) if names_credentials(name)}


def mask_columns(rows: str, delimiter: str, columns: Container[int]) -> str:
    column = 0

    def hide(cell: re.Match[str]) -> str:
        nonlocal column
        column = 0 if rows[cell.start() - 1 : cell.start()] in "\n" else column + 1
        return blanked(cell[0]) if column in columns and cell[0].strip(" :+-") else cell[0]

    return _cells(delimiter).sub(hide, rows) if columns else rows


def _cells(delimiter: str) -> re.Pattern[str]:
    mark = re.escape(delimiter)
    return re.compile(rf'(?:^|(?<={mark}))(?: *(?:"[^"]*")+|[^{mark}\n]*)', re.MULTILINE)


def _masked_table(table: re.Match[str]) -> str:
    header, delimiter = table[0].partition("\n")[0], table["mark"]
    line_above = (
        table.string[max(table.start() - 1000, 0) : table.start()].removesuffix("\n").rpartition("\n")[2]
    )
    if line_above.count(delimiter) == header.count(delimiter):  # a row among others is no header
        return table[0]
    return header + mask_columns(table["rows"], delimiter, credential_columns(header, delimiter))
