"""Estimates how much a metric moves when nothing is wrong."""

from collections import defaultdict
from functools import cache, cached_property

import numpy as np

from branchwise.telemetry.detectors.level_shift import SHORT_HISTORY, median, spread
from branchwise.telemetry.metric_kinds import Signal
from branchwise.telemetry.recording import Floats, Series, joined

NEARLY_FULL = 0.85
LEAST_LATENCY_NOISE = 0.08  # in its logarithm
LEAST_NOISE_OF_A_LIMIT = 0.025
# As a share of the level, so that a flat line does not make a 1% move matter.
_LEAST_NOISE: dict[Signal, float] = {
    "errors": 0.25, "io": 0.25, "defects": 0.2, "volume": 0.1, "resource": 0.05,
    "availability": 0.001, "quality": 0.001, "other": 0.0001,
}  # fmt: skip
_COUNTED = ("errors", "io", "defects", "volume")


class Peers:
    """Every series of one metric. Their noise is pooled, since each has few points before the incident."""

    def __init__(self, series: list[Series], reported: float | None) -> None:
        self.series, self.kind = series, series[0].kind
        self._reported = reported
        self._top = max(float(np.sort(np.abs(each.values))[-2:][0]) for each in series)  # past one outlier
        self._limit = 100 if self._top > 1.5 or "%" in series[0].metric else 1  # if it is a share
        self._pooled = 0.0 if self.kind.signal in ("availability", "other") else self._typical_noise()
        self._shared_past = cache(lambda owner: joined(list(self._earlier_by_owner[owner].values())))

    @cached_property
    def together(self) -> Series:
        """All their points, as one series."""
        return joined(self.series)

    @cached_property
    def _earlier_by_owner(self) -> dict[tuple[str, str], dict[Series, Series]]:
        by_owner: dict[tuple[str, str], dict[Series, Series]] = defaultdict(dict)
        for each in self.series:
            by_owner[_owner(each)][each] = each.only(np.arange(self._earlier_points(each)))
        return by_owner

    def earlier(self, series: Series) -> Floats:
        """The values before the reported time or, with none, the first 30%."""
        return series.values[: self._earlier_points(series)]

    def _earlier_points(self, series: Series) -> int:
        if self._reported is None:
            return len(series.times) * 3 // 10
        return int(np.searchsorted(series.times, self._reported))

    def scaled(self, values: Floats) -> Floats:
        """The values as they are compared. Latency varies by factors, so its logarithm is taken."""
        return np.log(values[values > 0]) if self.kind.signal == "latency" else values

    def borrowed_past(self, series: Series) -> list[Series]:
        """A past for a series with none: that of the service's other pods, or of the other batches."""
        match self._earlier_points(series):
            case 0:
                return [self._shared_past(_owner(series))]
            case 1:
                return [
                    earlier
                    for each, earlier in self._earlier_by_owner[_owner(series)].items()
                    if each is not series
                ]
        return []

    def floor(self, series: Series, past: Floats) -> float:
        """The least noise to assume for a series, given its baseline values."""
        signal = self.kind.signal
        if signal == "latency":
            return max(self._pooled, LEAST_LATENCY_NOISE)
        earlier = np.append(self.earlier(series), past)
        level = abs(median(earlier)) if len(earlier) else 0.0
        floors = [self._pooled, level * _LEAST_NOISE[signal]]
        if signal == "other" and len(earlier) < SHORT_HISTORY:
            floors.append(level * 0.05)
        if signal in (*_COUNTED, "resource") or not level:
            floors.append(self._top * 0.01)
            if self._top > 1 and not (series.values % 1).any():  # counts vary by their square root
                floors.append(max(0.5, level**0.5 if signal in _COUNTED else 0))
        if signal == "resource" and self.kind.is_share:
            floors.append(self._limit * LEAST_NOISE_OF_A_LIMIT)
        return max(floors)

    def is_nearly_full(self, level: float, margin: float = 0) -> bool:
        """Whether the metric is a share of a limit, and `level` is close to that limit."""
        used = level if self.kind.bad_direction > 0 else self._limit - level
        return self.kind.is_share and used >= (NEARLY_FULL - margin) * self._limit

    def share_taken(self, before: float, after: float) -> float:
        """The share of the limit that the change used up, or 0 if the metric is no share."""
        return self.kind.bad_direction * (after - before) / max(self._limit, self._top) * self.kind.is_share

    def _typical_noise(self) -> float:
        measured = [earlier for each in self.series if len(earlier := self.scaled(self.earlier(each))) > 1]
        if len(measured) <= max(2, len(self.series) / 3):
            return self._typical_move()
        noises = (spread(earlier) if len(earlier) >= SHORT_HISTORY else earlier.std() for earlier in measured)
        return float(np.median([noise for noise in noises if noise > 0] or [0]))

    def _typical_move(self) -> float:
        """The median change from one sample to the next, as the noise where few series have a past."""
        moves = [np.abs(np.diff(self.scaled(each.values))) for each in self.series]
        return float(np.median(np.concatenate(moves))) if sum(map(len, moves)) >= 2 * SHORT_HISTORY else 0.0


def _owner(series: Series) -> tuple[str, str]:
    return series.caller, "" if series.cohort else series.component
