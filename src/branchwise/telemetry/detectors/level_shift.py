"""Finds where a series rose to a new level, and how large the rise is against its usual noise."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from branchwise.telemetry.recording import Floats

SUSTAINED_SECONDS = 60
ONSET_SHARE = 0.3  # of the full rise: a point above this belongs to the change
SHORT_HISTORY = 10  # points; fewer say little about the noise


@dataclass(frozen=True, slots=True)
class Shift:
    """A rise in a series. `start`, `peak` and `plateau` are indexes, and `before` is the earlier level."""

    start: int
    peak: int
    before: float
    size: float  # in units of noise
    plateau: int | None  # where it levelled off, if it rose gradually


def median(values: Floats) -> float:
    """As `np.median`, which takes ten times as long on the few dozen points of most series."""
    ordered = np.sort(values)
    return float(ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2


def _quantile(values: Floats, share: float) -> float:
    return float(np.interp(share * (len(values) - 1), np.arange(len(values)), np.sort(values)))


def spread(values: Floats) -> float:
    """A robust standard deviation, from the median absolute deviation."""
    return 1.4826 * median(np.abs(values - median(values))) if len(values) > 1 else 0.0


def rise(
    times: Floats,
    values: Floats,
    healthy: Floats,
    floor: float,
    since: float,
    until: float,
    *,
    least: float = 0,
    reported: float | None = None,
    persistence: float = 0.5,
) -> Shift | None:
    """The rise to the highest sustained level from `since` to `until`, if its size exceeds `least`.

    The rise may have begun before `since`. `healthy` holds values from a baseline period, and `floor` is the
    least noise to assume. `persistence` is the share of a rise in the very last sample that is assumed to
    last.
    """
    if (
        values.max() - healthy.min(initial=values.min()) <= least * floor
    ):  # the noise is never below its floor
        return None
    window = _sustained_points(times)
    guess = _opening_level(values[times < since], values, healthy)
    levels = _sustained(np.append(values, guess + (values[-1] - guess) * persistence), window)[: len(values)]
    eligible = np.flatnonzero((times >= since) & (times <= until))
    if not len(eligible):
        return None
    top = int(eligible[np.argmax(levels[eligible])])
    level = float(levels[top])
    if level <= guess:
        return None
    peak = top + int(np.argmin(np.abs(values[top : top + window] - level)))
    start = _start(values[: peak + 1].clip(max=level) - (guess + ONSET_SHARE * (level - guess)), window + 1)
    own = values[:start]
    if not len(own) and not len(healthy):
        return None
    if len(own) > 2 and reported is not None and reported < times[start - 1] and own[-1] == own.max():
        own = own[:-1]  # an average over the minute in which it began
    if len(own) < SHORT_HISTORY:  # a brief export may open on the tail of an earlier incident
        tail = int(np.argmax(own < (guess + level) / 2)) if len(own) else 0
        own = own[tail:] if len(own) - tail >= 3 else own
    plateau = start + int(np.argmax(levels[start:] >= guess + 0.85 * (level - guess)))
    gradual = _is_gradual(values, start, plateau)
    if gradual:  # the foot of a slope is not the usual level
        own = own[: max(SHORT_HISTORY, start - 2 * (plateau - start))]
    before = median(own if len(own) > 1 or not len(healthy) else healthy)
    if level - before <= least * floor:
        return None
    noise = max(floor, _noise(own, window), _noise(healthy, window))
    past = len(own) + len(healthy)
    if past < SHORT_HISTORY:  # it may have been calm by luck
        noise = max(
            noise, _later_noise(values[start:], before + ONSET_SHARE * (level - before), past, window)
        )
    size = (level - before) / (noise * (1 + 0.5 / past)) if noise else 0
    return Shift(start, peak, before, size, plateau if gradual else None) if size > least else None


def _start(lifted: Floats, longest_dip: int) -> int:
    """Where the last run of positive values begins. Only a dip of `longest_dip` points ends a run."""
    low_runs = np.flatnonzero(
        np.convolve(lifted <= 0, np.ones(longest_dip))[: len(lifted) - 1] == longest_dip
    )
    stretch = lifted[low_runs[-1] + 1 :] if len(low_runs) else lifted
    return len(lifted) - 1 - int(np.argmax(np.cumsum(stretch[::-1])))


def _later_noise(values: Floats, usual: float, past: int, window: int) -> float:
    """The noise after the onset, for a short past: of the recovered values, or else between samples."""
    recovered = values[np.maximum.accumulate(values <= usual)]
    if len(recovered) >= SHORT_HISTORY:
        return _noise(recovered, window)
    return median(np.abs(np.diff(values))) if past < 3 and len(values) >= 2 * SHORT_HISTORY else 0


def _opening_level(earlier: Floats, values: Floats, healthy: Floats) -> float:
    if len(earlier) >= SHORT_HISTORY // 2:
        return median(earlier)
    return median(healthy) if len(healthy) else _quantile(values[: len(values) // 2 + 1], 0.25)


def _noise(values: Floats, window: int) -> float:
    """The usual variation, including the largest earlier jumps, which a noisy series may repeat."""
    if len(values) < 3:
        return 0.0
    middle = median(values)
    jump = float(_sustained(values, window).max()) - middle
    blip = float(values.max() if len(values) < SHORT_HISTORY else _quantile(values, 0.95)) - middle
    scatter = min(spread(values), float(values.std(ddof=1)))  # of a few points, the first can be far too wide
    return max(scatter, jump / 2, blip / 3)


def _sustained_points(times: Floats) -> int:
    step = (times[-1] - times[0]) / max(1, len(times) - 1)
    fewest, most = 3 if len(times) > 30 else 2, max(2, min(9, len(times) // 4))
    return int(min(max(SUSTAINED_SECONDS / (step or 1), fewest), most))


def _sustained(values: Floats, window: int) -> Floats:
    """For each point, the level that most of the next `window` points reach."""
    padded = np.append(values, np.full(window - 1, -np.inf))
    return np.sort(sliding_window_view(padded, window), axis=1)[:, (window - 1) // 2]


def _is_gradual(values: Floats, start: int, plateau: int) -> bool:
    """Whether a straight line fits the climb and its foot better than a step does."""
    if plateau - start < 4:
        return False
    foot = max(0, 2 * start - plateau)
    climb, places = values[foot : plateau + 1], np.arange(foot, plateau + 1)
    line, step = (
        float(np.cov(climb, model)[0, 1] / (np.std(model) or 1)) for model in (places, places >= start)
    )
    return line > step
