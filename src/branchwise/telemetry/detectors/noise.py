"""How much a metric moves when nothing is wrong."""

from collections import defaultdict
from functools import cache, cached_property

import numpy as np

from branchwise.telemetry.detectors.level_shift import SHORT_HISTORY, median, spread
from branchwise.telemetry.metrics.kinds import Signal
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
    """The series of one metric. They share a floor, since a few calm points prove little about any one."""

    def __init__(self, series: list[Series], reported: float | None) -> None:
        self.series, self.kind = series, series[0].kind
        self._reported = reported
        self._top = max(float(np.sort(np.abs(each.values))[-2:][0]) for each in series)  # past one outlier
        self._limit = 100 if self._top > 1.5 or "%" in series[0].metric else 1  # were it a share
        self._pooled = 0.0 if self.kind.signal in ("availability", "other") else self._typical_noise()
        self._shared_past = cache(lambda kin: joined(list(self._calm_by_kin[kin].values())))

    @cached_property
    def together(self) -> Series:
        return joined(self.series)

    @cached_property
    def _calm_by_kin(self) -> dict[tuple[str, str], dict[Series, Series]]:
        by_kin: dict[tuple[str, str], dict[Series, Series]] = defaultdict(dict)
        for each in self.series:
            by_kin[_kin(each)][each] = each.only(np.arange(self._calm_points(each)))
        return by_kin

    def calm(self, series: Series) -> Floats:
        return series.values[: self._calm_points(series)]

    def _calm_points(self, series: Series) -> int:
        if self._reported is None:
            return len(series.times) * 3 // 10
        return int(np.searchsorted(series.times, self._reported))

    def scaled(self, values: Floats) -> Floats:
        """Latency varies by factors, so 6 ms becoming 30 weighs the same as 600 becoming 3,000."""
        return np.log(values[values > 0]) if self.kind.signal == "latency" else values

    def stand_in(self, series: Series) -> list[Series]:
        """A new pod has no past, but its service does; so does the column of a new batch or recipe."""
        match self._calm_points(series):
            case 0:
                return [self._shared_past(_kin(series))]
            case 1:
                return [calm for each, calm in self._calm_by_kin[_kin(series)].items() if each is not series]
        return []

    def floor(self, series: Series, past: Floats) -> float:
        signal = self.kind.signal
        if signal == "latency":
            return max(self._pooled, LEAST_LATENCY_NOISE)
        calm = np.append(self.calm(series), past)
        level = abs(median(calm)) if len(calm) else 0.0
        floors = [self._pooled, level * _LEAST_NOISE[signal]]
        if signal == "other" and len(calm) < SHORT_HISTORY:
            floors.append(level * 0.05)
        if signal in (*_COUNTED, "resource") or not level:
            floors.append(self._top * 0.01)
            if self._top > 1 and not (series.values % 1).any():  # counts vary by their square root
                floors.append(max(0.5, level**0.5 if signal in _COUNTED else 0))
        if signal == "resource" and self.kind.is_share:
            floors.append(self._limit * LEAST_NOISE_OF_A_LIMIT)
        return max(floors)

    def is_nearly_full(self, level: float, margin: float = 0) -> bool:
        used = level if self.kind.bad_direction > 0 else self._limit - level
        return self.kind.is_share and used >= (NEARLY_FULL - margin) * self._limit

    def share_taken(self, before: float, after: float) -> float:
        return self.kind.bad_direction * (after - before) / max(self._limit, self._top) * self.kind.is_share

    def _typical_noise(self) -> float:
        measured = [calm for each in self.series if len(calm := self.scaled(self.calm(each))) > 1]
        if len(measured) <= max(2, len(self.series) / 3):
            return self._typical_move()
        noises = (spread(calm) if len(calm) >= SHORT_HISTORY else calm.std() for calm in measured)
        return float(np.median([noise for noise in noises if noise > 0] or [0]))

    def _typical_move(self) -> float:
        """With no past to go by, the noise is how far most of a crowd move from one sample to the next."""
        moves = [np.abs(np.diff(self.scaled(each.values))) for each in self.series]
        return float(np.median(np.concatenate(moves))) if sum(map(len, moves)) >= 2 * SHORT_HISTORY else 0.0


def _kin(series: Series) -> tuple[str, str]:
    return series.caller, "" if series.cohort else series.component
