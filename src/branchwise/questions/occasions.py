"""Tells two similar events apart by their dates."""

import re
from functools import lru_cache
from typing import NamedTuple

from branchwise.documents.dates import with_iso_dates
from branchwise.months import MONTHS
from branchwise.questions.spans import MONTH

MONTH_DAYS = 31  # near enough: all that matters is whether two dates are close
YEAR_DAYS = 12 * MONTH_DAYS
SAME_EVENT = 2  # days between two reports of it
ISO = re.compile(r"\b(?P<year>[12]\d{3})-(?P<month>0[1-9]|1[0-2])(?:-(?P<day>\d\d))?(?!\d)")
DAY = r"\d\d?(?=(?:st|nd|rd|th)?\b(?!:))"
YEARLESS = re.compile(rf"(?:\b(?P<before>{DAY})\w* (?:of )?)?(?P<month>{MONTH})\b(?: (?P<after>{DAY}))?")
YEAR = re.compile(r"\b(?:[Ii]n|[Dd]uring) ((?:19|20)\d\d)\b(?!-)")
BEFORE_A_MONTH = re.compile(r"\b(?:in|of|since|last|this|the|early|late|mid)[ -]\Z", re.IGNORECASE)
NEVER_NAMES = {month.title() for month in MONTHS} - {"April", "May", "June", "August"}
CAUSE_CLAUSE = re.compile(r"\b(?:because|due to|caused by)\b[^.!?\n]*")  # its dates are not the event's


class Period(NamedTuple):
    """A day, a month or a year, counted from the start of its year."""

    year: int | None
    first: int
    last: int

    def days_after(self, other: "Period") -> int:
        """Negative if it is before, 0 if they overlap. With a year unknown, the nearer way round."""
        years = [self.year - other.year] if self.year and other.year else [0, -1, 1]
        if YEAR_DAYS in (self.last - self.first + 1, other.last - other.first + 1):
            return years[0] * YEAR_DAYS
        shifts = (YEAR_DAYS * each for each in years)
        gaps = (max(self.first + by - other.last, 0) + min(self.last + by - other.first, 0) for by in shifts)
        return min(gaps, key=abs)


Occasion = frozenset[Period]  # those that a text names; if none, it may be any


@lru_cache(maxsize=1024)
def occasion_of(text: str) -> Occasion:
    text = with_iso_dates(text)
    years = (Period(int(each), 1, YEAR_DAYS) for each in YEAR.findall(text))
    dated = (_period(int(each["year"]), int(each["month"]), each["day"]) for each in ISO.finditer(text))
    yearless = (
        _period(None, number, each["before"] or each["after"])
        for each in YEARLESS.finditer(text)
        if _is_a_date(each)
        for number, name in enumerate(MONTHS, 1)
        if name.startswith(each["month"][:3].lower())
    )
    return frozenset((*dated, *yearless, *years))


def occasion_told_in(text: str) -> Occasion:
    return occasion_of(CAUSE_CLAUSE.sub("", text))


def are_apart(one: Occasion, other: Occasion, days_later: int = SAME_EVENT) -> bool:
    """Whether every date of `one` is before those of `other`, or more than so many days after."""
    gaps = [mine.days_after(its) for mine in one for its in other]
    return bool(gaps) and not any(-SAME_EVENT <= gap <= days_later for gap in gaps)


def days_in(occasion: Occasion) -> Occasion:
    return frozenset(each for each in occasion if each.first == each.last)


def undated(text: str) -> str:
    return YEARLESS.sub("then", ISO.sub("then", with_iso_dates(text)))


def _period(year: int | None, month: int, day: str | None) -> Period:
    start = (month - 1) * MONTH_DAYS
    return Period(year, start + int(day or 1), start + int(day or MONTH_DAYS))


def _is_a_date(found: re.Match[str]) -> bool:
    """Jan and April may be people."""
    is_led_in = BEFORE_A_MONTH.search(found.string, max(found.start() - 6, 0), found.start())
    return bool(found["before"] or found["after"] or is_led_in or found["month"] in NEVER_NAMES)
