"""Parses numbers as spreadsheets and dashboards write them, such as "1.234,5", "12 %" and "1.2 s"."""

import math
import re
from collections.abc import Iterable
from unicodedata import normalize

from branchwise.telemetry.logs.messages import MILLISECONDS

BLANKS = {"", "-", "--", "—", "na", "n/a", "#n/a", "nan", "null", "none", "nil", "undefined", "no data"}

_SCALES = MILLISECONDS | {"": 1, "%": 1, "B": 1, "k": 1e3, "K": 1e3, "M": 1e6}
_SCALES |= {"kB": 1e3, "KB": 1e3, "MB": 1e6, "GB": 1e9, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30}
_WRITTEN = re.compile(r"'?([-+−(]?)[$€£]?([\d.,][\d.,'\s]*(?:[eE][-+]?\d+)?)\s?([A-Za-z%/€]{0,6})\)?")  # noqa: RUF001
_COMMA_IS_DECIMAL = re.compile(r"-?(?:[\d.\s]*,(?:\d\d?|\d{4,})|0,\d+|\d{4,},\d+|\d+\.\d{3},\d+)(?![\d,.])")
_DOT_IS_DECIMAL = re.compile(r"-?(?:[\d,\s]*\.(?:\d\d?|\d{4,})|0\.\d+|\d{4,}\.\d+|\d+,\d{3}\.\d+)(?![\d,.])")


class NumberReader:
    """Parses one table's numbers. A sample of its cells decides whether the decimal mark is a comma."""

    def __init__(self, sample: Iterable[str], *, semicolons: bool = False) -> None:
        cells = set(sample)
        commas = sum(1 for cell in cells if _COMMA_IS_DECIMAL.match(cell))
        dots = sum(1 for cell in cells if _DOT_IS_DECIMAL.match(cell))
        only_commas = semicolons and any(re.fullmatch(r"\d+,\d+", cell) for cell in cells)
        self.decimal_comma = commas > dots or (only_commas and not dots)

    def __call__(self, cell: str) -> float:
        """The cell's value, with durations in milliseconds and sizes in bytes, or NaN."""
        if not self.decimal_comma:
            try:
                return float(cell)
            except ValueError:
                pass
        written = _WRITTEN.fullmatch(normalize("NFKC", cell).replace("μ", "u"))
        if not written:
            return math.nan
        digits = re.sub(r"[.'\s]" if self.decimal_comma else r"[,'\s]", "", written[2]).replace(",", ".")
        try:
            return float(digits) * _SCALES.get(written[3], 1) * (1 if written[1] in "+" else -1)
        except ValueError:
            return math.nan
