"""Fits the weights and thresholds for one kind of question."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from branchwise.evaluation.calibration.examples import Lesson
from branchwise.llm.profile import Weights

# For each weight: its least and greatest value, and the size of a large change in it.
RANGES = {
    "opinion": (0.0, 5.0, 0.5),
    "evidence": (0.0, 60.0, 10.0),
    "floor": (0.0, 0.9, 0.2),
    "head_start": (0.0, 5.0, 1.0),
    "unproposed": (-30.0, 60.0, 4.0),
}
RELUCTANCE = 0.1  # to make a large change, in log-likelihood: it keeps a few cases from going to extremes
SLIPS = 0.01  # the share of labels that no weights could explain
HALVINGS = 6
PRECISION = 0.9  # of `answered`
HIGHEST_THRESHOLD = 0.1  # an answer with more of a chance than this is never called ruled out


def fit_weights(lessons: Sequence[Lesson], start: Weights, false_prunes: float) -> Weights:
    if lessons[0].kind != "choice":
        start = replace(start, unproposed=0.0)
    weights = _likeliest(lessons, start)
    return replace(
        weights,
        prune_below=_pruning_threshold(lessons, weights, false_prunes),
        clear_lead=least_that_proves(sound_leads(lessons, weights)),
    )


def _likeliest(lessons: Sequence[Lesson], start: Weights) -> Weights:
    """A compass search, since the floor leaves the likelihood with no gradient to follow."""
    ranges = {name: each for name, each in RANGES.items() if getattr(start, name) is not None}

    def loss(weights: Weights) -> float:
        changes = (
            (getattr(weights, name) - getattr(start, name)) / step for name, (*_, step) in ranges.items()
        )
        surprise = sum(-math.log(_chance_of_truth(each, weights) + SLIPS) for each in lessons)
        return surprise + RELUCTANCE * sum(change**2 for change in changes)

    def neighbours(weights: Weights, scale: float) -> list[Weights]:
        return [
            replace(weights, **{name: round(min(max(getattr(weights, name) + move, least), most), 3)})
            for name, (least, most, step) in ranges.items()
            for move in (scale * step, -scale * step)
        ]

    best = start
    for halving in range(HALVINGS):
        while loss(step := min(neighbours(best, 2**-halving), key=loss)) < loss(best):
            best = step
    return best


def _chance_of_truth(lesson: Lesson, weights: Weights) -> float:
    scores = lesson.beliefs(weights)
    if not any(lesson.right):
        return max(1 - sum(scores), 0)
    return sum(score for score, right in zip(scores, lesson.right, strict=True) if right)


def scores_of_truth(lessons: Sequence[Lesson], weights: Weights) -> list[float]:
    """In each case where the right answer was proposed, its score; 0 if it was refuted."""
    return [
        max(
            score * (not standing.refuted)
            for score, standing, right in zip(each.beliefs(weights), each.standings, each.right, strict=True)
            if right
        )
        for each in lessons
        if any(each.right)
    ]


def _pruning_threshold(lessons: Sequence[Lesson], weights: Weights, false_prunes: float) -> float:
    """The conformal bound: a new case's right answer scores below it with at most that chance."""
    scores = sorted(scores_of_truth(lessons, weights))
    allowed = math.floor(false_prunes * (len(scores) + 1))
    return min(math.floor(scores[allowed - 1] * 1000) / 1000, HIGHEST_THRESHOLD) if allowed else 0.0


def sound_leads(lessons: Sequence[Lesson], weights: Weights) -> list[tuple[float, bool]]:
    """Of each winner that could be `answered`, its lead and whether it was right."""
    winners = ((each, each.winner(weights)) for each in lessons)
    sound = ((each, place) for each, place in winners if place is not None and each.standings[place].sound)
    return [(each.lead(weights), each.right[place]) for each, place in sound]


def least_that_proves(outcomes: Sequence[tuple[float, bool]]) -> float | None:
    """The least figure from which answers are right often enough, were the next one to be wrong."""

    def precision(bound: float) -> float:
        return fmean([False, *(right for figure, right in outcomes if figure >= bound)])

    bounds = (math.floor(figure * 1000) / 1000 for figure, right in outcomes if right and figure > 0)
    return min((bound for bound in bounds if precision(bound) >= PRECISION), default=None)
