"""Turns a histogram's buckets into a percentile, and its sum and count into a mean."""

import math
from collections import defaultdict
from dataclasses import replace
from functools import reduce

import numpy as np

from branchwise.telemetry.metrics.counters import is_cumulative
from branchwise.telemetry.recording import Floats, Series

PERCENTILE = 95


def summarized(series: list[Series]) -> list[Series]:
    """The same series, with each set of buckets replaced by a percentile and each `_sum` by a mean."""
    histograms: dict[tuple[str, ...], list[Series]] = defaultdict(list)
    plain = {each.key: each for each in series if not each.bucket}
    for each in series:
        if not math.isnan(_bound(each)):
            histograms[replace(each, bucket="").key].append(each)
    percentiles = [_percentile(sorted(buckets, key=_bound)) for buckets in histograms.values()]
    means = [_mean(each, plain) if each.metric.endswith("_sum") else each for each in plain.values()]
    return [each for each in (*means, *percentiles) if len(each.times)]


def _percentile(buckets: list[Series]) -> Series:
    """Interpolated within its bucket, as `histogram_quantile` does. It cites the last bucket."""
    every, counts = _per_interval(buckets)
    bounds = np.array([0, *map(_bound, buckets)])
    bounds[-1] = bounds[-2] if math.isinf(bounds[-1]) else bounds[-1]
    values = [np.interp(PERCENTILE / 100 * column[-1], np.r_[0, column], bounds) for column in counts.T]
    metric = f"p{PERCENTILE} of {every.metric.removesuffix('_bucket')}"
    return replace(every, metric=metric, values=np.array(values), bucket="")


def _mean(total: Series, series: dict[tuple[str, ...], Series]) -> Series:
    name = total.metric.removesuffix("_sum")
    keys = (replace(total, metric=f"{prefix}{name}_count").key for prefix in ("", "failed "))
    if not (count := next((series[key] for key in keys if key in series), None)):
        return total
    counted, (sums, counts) = _per_interval([total, count])
    return replace(counted, metric=f"mean {name}", values=sums / counts)


def _per_interval(parts: list[Series]) -> tuple[Series, Floats]:
    """The last part's samples that hold observations, and what each part gained at them: a row for each.

    The parts may be raw counters, or rates that a query has already taken.
    """
    times = reduce(np.intersect1d, (each.times for each in parts))
    parts = [each.only(np.searchsorted(each.times, times)) for each in parts]
    gains = np.array([each.values for each in parts])
    if is_cumulative(parts[-1]) and np.ptp(gains[-1]):
        gains = np.diff(gains, prepend=gains[:, :1])
    kept = np.flatnonzero((gains[-1] > 0) & (gains >= 0).all(axis=0))
    return parts[-1].only(kept), gains[:, kept]


def _bound(series: Series) -> float:
    """A bucket's upper bound, or NaN for any other series."""
    try:
        return float(series.bucket)
    except ValueError:
        return math.nan
