"""Thins many timed values to a few that stand for the rest."""

import numpy as np

from branchwise.telemetry.recording import Floats, Ints


def typical_points(times: Floats, values: Floats, interval: float, most: int, share: float = 0.5) -> Ints:
    """The index of the median point in each interval, or of another quantile, in order of time.

    Real points are kept so that they can be cited. Intervals are widened to give about `most` at the most.
    """
    intervals = (times - times.min()) // max(interval, np.ptp(times) / most)
    counts = np.unique(intervals, return_counts=True)[1]
    return np.asarray(
        np.lexsort((values, intervals))[np.cumsum(counts) - counts + (share * counts).astype(int)]
    )
