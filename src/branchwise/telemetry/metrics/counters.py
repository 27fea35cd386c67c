"""Turns counters, which only ever rise, into rates."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from branchwise.telemetry.metric_kinds import word_set, words
from branchwise.telemetry.recording import Series, joined

LEAST_RISES = 3  # to tell a counter by its shape from a gauge that stepped up
LEAST_POINTS = 12  # fewer may happen to be in rising order
MOST_RESETS = 0.05  # as a share of the samples
ZEROS_BEFORE = 120  # the most samples of zero to put before a series that starts late

_COUNTER_WORDS = word_set("total count sum restarts")
_GAUGE_WORDS = word_set(
    "size used usage length depth current active activity age free available max limit pending waiting open "
    "connected clients blocked inflight level"
)
_CUMULATIVE_RESOURCES = word_set("restarts oom seconds time periods received accepted created")


def as_rates(series: list[Series]) -> list[Series]:
    """The same series, with each counter replaced by its increase from one sample to the next."""
    return [_increase(each) if _is_counter(each) else each for each in series]


def with_leading_zeros(series: list[Series]) -> list[Series]:
    """Extends back with zeros each count of errors that begins late.

    A labelled counter does not exist until its first event, so the series for status 503 starts with the
    fault. Where a series of another kind starts with it, the target itself is new, and nothing is assumed.
    """
    by_component: dict[str, list[Series]] = defaultdict(list)
    for each in series:
        by_component[each.component].append(each)
    oldest = min(series, key=lambda each: each.times[0], default=None)

    def extended(late: Series) -> Series:
        others = [each for each in by_component[late.component] if each.kind.signal != "errors"]
        guide = min(others, key=lambda each: each.times[0], default=oldest) or late
        if any(abs(each.times[0] - late.times[0]) <= guide.step for each in others):
            return late
        times = np.unique(guide.times[guide.times < late.times[0] - guide.step / 2])[-ZEROS_BEFORE:]
        if len(times) < LEAST_RISES:
            return late
        zeros = replace(late.only(np.zeros(len(times), int)), times=times, values=np.zeros(len(times)))
        return joined([zeros, late])

    return [extended(each) if _counts_errors(each) else each for each in series]


def is_cumulative(series: Series) -> bool:
    """Whether it never falls, but for a few restarts."""
    return len(series.times) > LEAST_RISES and float(np.mean(np.diff(series.values) < 0)) <= MOST_RESETS


def _counts_errors(series: Series) -> bool:
    return series.kind.signal == "errors" and not series.cohort


def _is_counter(series: Series) -> bool:
    """By the suffix `_total`, or else by a name that allows it and values that behave so."""
    rises, name, kind = np.diff(series.values), set(words(series.metric)), series.kind
    if not is_cumulative(series) or not rises.any() or not series.step:
        return False
    if series.metric.endswith("_total"):
        return True
    is_gauge = name & _GAUGE_WORDS or (kind.signal == "resource" and not name & _CUMULATIVE_RESOURCES)
    if is_gauge or len(rises) < LEAST_POINTS:  # a leak rises steadily too
        return False
    if name & _COUNTER_WORDS:
        return True
    is_whole = kind.signal == "resource" or not (series.values % 1).any()
    is_countable = kind.signal in ("errors", "volume", "io", "resource", "other") and not kind.is_share
    resets = series.values[1:][rises < 0] < series.values[:-1][rises < 0] / 2
    return is_countable and is_whole and int(np.sum(rises > 0)) >= LEAST_RISES and bool(resets.all())


def _increase(series: Series) -> Series:
    """Scaled to the usual time between samples. The sample after a reset is dropped."""
    rises = np.diff(series.values)
    rates = replace(series, values=np.r_[0, rises] * series.step / np.r_[1, np.diff(series.times)].clip(1e-3))
    return replace(rates.only(np.flatnonzero(rises >= 0) + 1), metric=f"increase in {series.metric}")
