"""Adds measurement and opinion up to a score. Calibration replays stored runs through the same sums."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from branchwise.llm.profile import Weights

TIE_BREAK = 0.01  # of support, where it is all under the floor
REFUTED = math.log(2)  # such an answer has at most half the score of any that stands


class Standing(NamedTuple):
    """What is known of one answer."""

    support: float
    odds: float | None  # the model's; None if it was not asked
    first_thought: bool
    refuted: bool
    sound: bool  # it has evidence of its own and the model's vote, so a clear lead would settle the matter
    upheld: bool = False  # the documents disagree, and most of them are on its side


def beliefs(weights: Weights, standings: Sequence[Standing]) -> list[float]:
    """They add up to 1, less the chance that the right answer was never proposed."""
    least_odds = min((each.odds for each in standings if each.odds), default=1.0)

    def log_strength(each: Standing) -> float:
        evidence = weights.evidence * max(each.support - weights.floor, 0) + TIE_BREAK * each.support
        opinion = weights.opinion * math.log(each.odds or least_odds)
        return evidence + opinion + weights.head_start * each.first_thought

    weakest = min((log_strength(each) for each in standings if not each.refuted), default=math.inf)
    logs = [min(log_strength(each), weakest - REFUTED if each.refuted else math.inf) for each in standings]
    strongest = max(logs, default=0.0)
    logs = [strongest + REFUTED if each.upheld else log for each, log in zip(standings, logs, strict=True)]
    every = logs if weights.unproposed is None else [*logs, weights.unproposed]
    highest = max(every, default=0.0)
    strengths = [math.exp(each - highest) for each in every]
    total = sum(strengths)
    return [each / total for each in strengths[: len(logs)]]


def lead(standings: Sequence[Standing], scores: Sequence[float]) -> float:
    """How far the best answer is ahead of the next that stands, or of one that was never proposed."""
    standing = sorted(score for each, score in zip(standings, scores, strict=True) if not each.refuted)
    if not standing:
        return 0.0
    unproposed = 1 - sum(scores)
    return (standing[-1] - max([unproposed, *standing[:-1]])) / (sum(standing) + unproposed)
