"""Fits the weights and thresholds for one kind of question."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise, product

from branchwise.evaluation.calibration.examples import Example
from branchwise.llm.profile import Thresholds

OPINIONS, EVIDENCES, FLOORS = (
    (0.0, 0.25, 0.5, 0.75, 1.0, 1.5),
    (0.0, 5.0, 10.0, 20.0, 30.0, 40.0),
    (0.45, 0.55, 0.65),
)
SLIPS = 0.01  # the share of labels that no weights could explain
PRECISION = 0.95  # of `answered`
IMAGINED_MISS = 0.5  # wrong answers added to those seen, so that a few right ones prove nothing
HIGHEST_PRUNING = 0.1  # an answer with more of a chance than this is never called ruled out


def fit_thresholds(
    examples: Sequence[Example], start: Thresholds, false_prunes: float, most_missed: float
) -> Thresholds:
    fitted = _with_weights(examples, start)
    fitted = replace(fitted, look_further_below=_deepening_threshold(examples, fitted, most_missed))
    fitted = _with_declining(examples, fitted)
    return replace(
        fitted,
        prune_below=_pruning_threshold(examples, fitted, false_prunes),
        answered_from=_answering_threshold(examples, fitted),
    )


def scores_of_truth(examples: Sequence[Example], thresholds: Thresholds) -> list[float]:
    """The right answer's score, in each case where it was proposed."""
    right = (
        [score for answer, score in each.final(thresholds).scores.items() if each.accepts(answer)]
        for each in examples
    )
    return [max(scores) for scores in right if scores]


def confidences(examples: Sequence[Example], thresholds: Thresholds) -> list[tuple[float, bool]]:
    """The confidence of each answer that was given with one, and whether it was right."""
    finals = (each.final(thresholds) for each in examples if not each.is_declined(thresholds))
    return [(each.confidence, each.right) for each in finals if each.confidence is not None]


def helped_by_depth(examples: Sequence[Example], thresholds: Thresholds) -> list[float]:
    """The first reading's confidence, in each case where it was wrong and the last was right."""
    every = (each.readings(thresholds) for each in examples)
    return sorted(each[0].confidence or 0.0 for each in every if each[-1].right and not each[0].right)


def _with_weights(examples: Sequence[Example], start: Thresholds) -> Thresholds:
    """The weights that make the right choices likeliest. Where weights play no part, they stay."""

    def likelihood(thresholds: Thresholds) -> float:
        return sum(math.log(score + SLIPS) for score in scores_of_truth(examples, thresholds))

    grid = product(OPINIONS, EVIDENCES, FLOORS)
    return max([start, *(replace(start, opinion=o, evidence=e, floor=f) for o, e, f in grid)], key=likelihood)


def _deepening_threshold(examples: Sequence[Example], thresholds: Thresholds, most_missed: float) -> float:
    """The least that sends all but `most_missed` of the cases that a further level helps to that level."""
    helped = helped_by_depth(examples, thresholds)
    caught = helped[: math.ceil(len(helped) * (1 - most_missed))]
    return _rounded(caught[-1]) + 0.001 if caught else 0.0


def _with_declining(examples: Sequence[Example], thresholds: Thresholds) -> Thresholds:
    """The threshold that gets most cases right, halfway between the cases on either side of it."""
    stated = sorted(filter(None, (each.final(thresholds).stated for each in examples)))
    between = (round(math.sqrt(low * high), 4) for low, high in pairwise(stated))
    options = [replace(thresholds, decline_below=each) for each in (0.0, *between)]
    return max(options, key=lambda option: sum(each.is_right(option) for each in examples))


def _pruning_threshold(examples: Sequence[Example], thresholds: Thresholds, false_prunes: float) -> float:
    """The conformal bound: a new case's right answer scores below it with at most that chance."""
    scores = sorted(scores_of_truth(examples, thresholds))
    allowed = math.floor(false_prunes * (len(scores) + 1))
    return min(_rounded(scores[allowed - 1]), HIGHEST_PRUNING) if allowed else 0.0


def _answering_threshold(examples: Sequence[Example], thresholds: Thresholds) -> float | None:
    """The least confidence from which answers were right often enough."""
    outcomes = confidences(examples, thresholds)

    def precision(bound: float) -> float:
        above = [right for confidence, right in outcomes if confidence >= bound]
        return sum(above) / (len(above) + IMAGINED_MISS)

    bounds = (_rounded(confidence) for confidence, right in outcomes if right)
    return min((bound for bound in bounds if precision(bound) >= PRECISION), default=None)


def _rounded(value: float) -> float:
    return math.floor(value * 1000) / 1000
