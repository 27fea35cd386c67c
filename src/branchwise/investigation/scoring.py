"""Joins a model's probabilities with measured support. Calibration uses the same sum."""

import math
from collections.abc import Sequence

from branchwise.llm.probabilities import LEAST_PROBABILITY
from branchwise.llm.profile import Thresholds

DISPUTED = 0.7  # what is left of the confidence in an answer that the second reader does not give
ENTAILED = 0.9
TIE_BREAK = 0.01  # of support, where it is all under the floor


def open_scores(
    likelihood: float | None,
    stated: float | None,
    second: float | None,
    entailed: float | None,
    is_long: bool,
) -> tuple[float | None, float | None]:
    """The chance that the evidence states an answer, and the confidence in this one.

    `second` is the second reader's probability for it: 0 if it gave another, None if it did not read.
    Where both gave a long one and it is `entailed`, its likelihood is ignored, as that is of its wording.
    """
    if not (stated and likelihood):
        return stated, None
    if second and entailed and entailed >= ENTAILED:
        stated = max(stated, math.sqrt(stated * entailed))
        return stated, stated * entailed * (1 if is_long else likelihood)
    confidence = likelihood * stated * (DISPUTED if second == 0 else 1)
    return max(stated, math.sqrt(stated * (second or 0) * (entailed or 1))), confidence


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
