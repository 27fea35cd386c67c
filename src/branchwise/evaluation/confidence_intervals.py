"""Means with 95% confidence intervals that are adjusted for small samples."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean, pstdev

Z = 1.96


@dataclass(frozen=True, slots=True)
class Estimate:
    """A mean and its 95% confidence interval."""

    mean: float
    low: float
    high: float

    @property
    def verdict(self) -> str:
        """For a difference: "ahead" or "behind" if the interval excludes 0, and otherwise "unclear"."""
        return "ahead" if self.low > 0 else "behind" if self.high < 0 else "unclear"


def of_scores(scores: Sequence[float]) -> Estimate:
    """Estimate a mean score by Agresti and Coull's method, which adds two successes and two failures."""
    return _padded(scores, (0, 0, 1, 1))


def of_differences(differences: Sequence[float]) -> Estimate:
    """Estimate a mean paired difference by Bonett and Price's method, which adds a win for each side."""
    return _padded(differences, (-1, 1))


def mean(values: Iterable[float | None]) -> float | None:
    """Return the mean of the values that are not None, or None if there are none."""
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def percentile(values: Sequence[float], share: float) -> float:
    """Return the nearest-rank percentile, for a `share` from 0 to 1."""
    return sorted(values)[max(math.ceil(share * len(values)) - 1, 0)]


def _padded(values: Sequence[float], padding: Sequence[float]) -> Estimate:
    padded, observed = [*values, *padding], fmean(values)
    centre, reach = fmean(padded), Z * pstdev(padded) / math.sqrt(len(padded))
    return Estimate(observed, max(centre - reach, min(padding)), min(centre + reach, max(padding)))
