"""Tells two similar events apart by their dates."""

import re
from functools import lru_cache
from typing import NamedTuple

from branchwise.evidence.dates import MONTHS
from branchwise.problems.ask.spans import DATE, YEAR
from branchwise.problems.ask.wording import Terms, terms_of

DAY = re.compile(r"\d\d?")


class Occasion(NamedTuple):
    """Those that a text names. Where it names none, it may be any."""

    years: Terms = frozenset()
    months: Terms = frozenset()
    days: Terms = frozenset()

    def is_apart_from(self, other: "Occasion") -> bool:
        return any(mine and its and not mine & its for mine, its in zip(self, other, strict=True))


@lru_cache(maxsize=1024)
def occasion_of(text: str) -> Occasion:
    dates = terms_of(" ; ".join(date for date in re.findall(DATE, text) if ":" not in date))
    years = frozenset(term for term in dates if re.fullmatch(YEAR, term))
    return Occasion(years, dates & terms_of(" ".join(MONTHS)), frozenset(filter(DAY.fullmatch, dates)))
