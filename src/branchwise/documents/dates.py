"""One spelling for dates, so that "March 2017" finds 2017-03-20 and the other way round."""

import re

from branchwise.months import MONTHS

_MONTH_NUMBERS = {name[:length]: number for number, name in enumerate(MONTHS, 1) for length in (3, 4, None)}

ISO_DATE = r"[12]\d{3}[-/](?:0[1-9]|1[0-2])(?:[-/](?:0[1-9]|[12]\d|3[01])(?:T(?=\d))?+|(?![\w-]))"
_WHOLE_DATE = re.compile(r"(?<![^\W_])((?:19|20)\d\d)([-/_.]?)(0[1-9]|1[0-2])\2(0[1-9]|[12]\d|3[01])(?!\d)")
_YEAR = re.compile(r"[12](?<=[ /-].)\d{3}\b")
_DAY = r"(0?[1-9]|[12]\d|3[01])(?:st|nd|rd|th)?"
_BEFORE_YEAR = re.compile(
    rf"(?<![\w:.-])(?:{_DAY}(?: of |[ /-]))?({'|'.join(_MONTH_NUMBERS)})\.?(?: {_DAY}| of)?,?\Z",
    re.IGNORECASE | re.ASCII,
)
_LONGEST_BEFORE_YEAR = len("22nd of September.,")


def with_iso_dates(text: str) -> str:
    """Rewrites "March 20, 2017", "20 Mar 2017" and "March 2017". Years are quick to find, so they lead."""
    pieces, done = [], 0
    for year in _YEAR.finditer(text):
        gap = year.start() - 1
        if written := _BEFORE_YEAR.search(text, max(done, gap - _LONGEST_BEFORE_YEAR), gap):
            day = written[1] or written[3]
            month = f"{year[0]}-{_MONTH_NUMBERS[written[2].lower()]:02}"
            pieces += [text[done : written.start()], f"{month}-{int(day):02} " if day else f"{month} "]
            done = year.end()
    return "".join([*pieces, text[done:]])


def first_date(text: str) -> str:
    """The first whole date in a text, as 2017-03-20, or ""."""
    found = _WHOLE_DATE.search(with_iso_dates(text))
    return "-".join(found.group(1, 3, 4)) if found else ""


def date_words(iso_date: str) -> list[str]:
    """Every way to ask for the date: its year, month and day alone, and their combinations."""
    year, month, *day = re.findall(r"\d+", iso_date)
    words = [year, MONTHS[int(month) - 1], f"{year}-{month}"]
    return [*words, str(int(day[0])), f"{year}-{month}-{day[0]}"] if day else words
