"""Finds where a run of numbers rose, and by how many times its usual noise."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from branchwise.telemetry.recording import Floats, Ints

SUSTAINED_SECONDS = 60
ONSET_SHARE = 0.3  # of the full rise: a point above this belongs to the change
SHORT_HISTORY = 10


@dataclass(frozen=True, slots=True)
class Shift:
    start: int
    peak: int
    before: float
    size: float  # in units of noise
    summit: int | None  # where it levelled off, if it rose gradually


def median(values: Floats) -> float:
    """On the few dozen points of most series, NumPy's own takes ten times as long."""
    ordered = np.sort(values)
    return float(ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2


def _quantile(values: Floats, share: float) -> float:
    return float(np.interp(share * (len(values) - 1), np.arange(len(values)), np.sort(values)))


def spread(values: Floats) -> float:
    """A standard deviation that outliers do not move."""
    return 1.4826 * median(np.abs(values - median(values))) if len(values) > 1 else 0.0


def typical_points(times: Floats, values: Floats, interval: float, most: int, share: float = 0.5) -> Ints:
    """The index of the median point in each interval, or of another quantile, in order of time.

    Real points are kept so that they can be cited. Intervals are widened to give about `most` at the most.
    """
    intervals = (times - times.min()) // max(interval, np.ptp(times) / most)
    counts = np.unique(intervals, return_counts=True)[1]
    return np.asarray(
        np.lexsort((values, intervals))[np.cumsum(counts) - counts + (share * counts).astype(int)]
    )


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
    """The highest sustained level between two times, traced back to where it began, however long before.

    Its size must exceed `least`. `persistence` is how much of a rise in the very last sample is taken to have
    gone on.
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
    summit = start + int(np.argmax(levels[start:] >= guess + 0.85 * (level - guess)))
    gradual = _is_gradual(values, start, summit)
    if gradual:  # the foot of a slope is not the usual level
        own = own[: max(SHORT_HISTORY, start - 2 * (summit - start))]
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
    return Shift(start, peak, before, size, summit if gradual else None) if size > least else None


def _start(lifted: Floats, lull: int) -> int:
    """Where the final high stretch begins. It may dip, but what lies before a lull is another episode."""
    calm_runs = np.flatnonzero(np.convolve(lifted <= 0, np.ones(lull))[: len(lifted) - 1] == lull)
    stretch = lifted[calm_runs[-1] + 1 :] if len(calm_runs) else lifted
    return len(lifted) - 1 - int(np.argmax(np.cumsum(stretch[::-1])))


def _later_noise(values: Floats, usual: float, past: int, window: int) -> float:
    """What they did once back at their usual level or, where the past shows no noise at all, ever since."""
    recovered = values[np.maximum.accumulate(values <= usual)]
    if len(recovered) >= SHORT_HISTORY:
        return _noise(recovered, window)
    return median(np.abs(np.diff(values))) if past < 3 and len(values) >= 2 * SHORT_HISTORY else 0


def _opening_level(earlier: Floats, values: Floats, healthy: Floats) -> float:
    if len(earlier) >= SHORT_HISTORY // 2:
        return median(earlier)
    return median(healthy) if len(healthy) else _quantile(values[: len(values) // 2 + 1], 0.25)


def _noise(values: Floats, window: int) -> float:
    """Counts how far they have jumped before, since what was always noisy is no cause."""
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
    """At each point, the level that most of the next few reach."""
    padded = np.append(values, np.full(window - 1, -np.inf))
    return np.sort(sliding_window_view(padded, window), axis=1)[:, (window - 1) // 2]


def _is_gradual(values: Floats, start: int, summit: int) -> bool:
    """Whether a straight line fits the climb and its foot better than a step does."""
    if summit - start < 4:
        return False
    foot = max(0, 2 * start - summit)
    climb, places = values[foot : summit + 1], np.arange(foot, summit + 1)
    line, step = (
        float(np.cov(climb, model)[0, 1] / (np.std(model) or 1)) for model in (places, places >= start)
    )
    return line > step
