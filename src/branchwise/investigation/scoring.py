"""Joins a model's probabilities with measured support. Calibration uses the same sum."""

import math
from collections.abc import Sequence

from branchwise.llm.probabilities import LEAST_PROBABILITY
from branchwise.llm.profile import Thresholds

TIE_BREAK = 0.01  # of support, where it is all under the floor


def choice_scores(
    thresholds: Thresholds, supports: Sequence[float], probabilities: Sequence[float | None] | None
) -> list[float]:
    """Each choice's score. They add up to 1. A choice that the model was not shown has no probability."""
    logs = [
        thresholds.evidence * max(support - thresholds.floor, 0)
        + TIE_BREAK * support
        + thresholds.opinion * math.log(probability or LEAST_PROBABILITY)
        for support, probability in zip(supports, probabilities or [None] * len(supports), strict=True)
    ]
    strengths = [math.exp(each - max(logs)) for each in logs]
    return [each / sum(strengths) for each in strengths]
