"""Finds the point at which something began to happen more often."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from branchwise.telemetry.detectors.findings import saturating
from branchwise.telemetry.recording import Floats

CHANCE = 3.0  # the log-likelihood ratio that the best of many splits reaches by luck


@dataclass(frozen=True, slots=True)
class ChangePoint:
    """The index at which a rate rose, and a strength from 0 to 1."""

    index: int
    strength: float


def best_change_point(
    events: tuple[Floats, Floats],
    chances: tuple[Floats, Floats],
    allowed: NDArray[np.bool_],
    *,
    of_trials: bool,
) -> ChangePoint | None:
    """The likeliest of the `allowed` points for a rise in the rate, or None if chance explains it.

    `events` and `chances` each hold, for every point, the totals before it and from it on. The chances are
    trials with one event or none if `of_trials`, and otherwise seconds.
    """
    (before, after), (chances_before, chances_after) = events, chances
    old, new = before / chances_before.clip(1e-9), after / chances_after.clip(1e-9)
    evidence = _log_likelihood_ratio(events, chances)
    if of_trials:
        evidence += _log_likelihood_ratio((chances_before - before, chances_after - after), chances)
    evidence = np.where((new > old) & (chances_before > 0) & allowed, evidence, 0)
    index = int(np.argmax(evidence))
    if evidence[index] <= CHANCE:
        return None
    novelty = (1 - old[index] / new[index]) ** 2  # twice as many is a busy day; ten times is a fault
    return ChangePoint(index, saturating(evidence[index] - CHANCE, half_at=4) * float(novelty))


def _log_likelihood_ratio(events: tuple[Floats, Floats], chances: tuple[Floats, Floats]) -> Floats:
    overall = (events[0] + events[1]) / (chances[0] + chances[1]).clip(1e-9)
    first, second = (
        seen * np.log(seen.clip(1e-9) / (overall * among).clip(1e-9))
        for seen, among in zip(events, chances, strict=True)
    )
    return np.asarray(first + second)
