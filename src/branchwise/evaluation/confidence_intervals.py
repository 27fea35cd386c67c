"""Means with 95% intervals that stay honest on a handful of cases."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean, pstdev

Z = 1.96


@dataclass(frozen=True, slots=True)
class Estimate:
    mean: float
    low: float
    high: float

    @property
    def verdict(self) -> str:
        """On a difference: whether its interval leaves out 0."""
        return "ahead" if self.low > 0 else "behind" if self.high < 0 else "unclear"


def of_scores(scores: Sequence[float]) -> Estimate:
    """Agresti and Coull's: as if two more cases had been right and two wrong."""
    return _padded(scores, (0, 0, 1, 1))


def of_differences(differences: Sequence[float]) -> Estimate:
    """Bonett and Price's, for paired cases: as if each side had won one more."""
    return _padded(differences, (-1, 1))


def mean(values: Iterable[float | None]) -> float | None:
    """Of those that are known."""
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def percentile(values: Sequence[float], share: float) -> float:
    """By nearest rank, so it is always a value that occurred."""
    return sorted(values)[max(math.ceil(share * len(values)) - 1, 0)]


def _padded(values: Sequence[float], padding: Sequence[float]) -> Estimate:
    padded, observed = [*values, *padding], fmean(values)
    centre, reach = fmean(padded), Z * pstdev(padded) / math.sqrt(len(padded))
    return Estimate(observed, max(centre - reach, min(padding)), min(centre + reach, max(padding)))
