"""Fits a router, and refuses it if it misses too many of the held-out cases that needed the tree."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from statistics import fmean
from typing import NamedTuple

from branchwise.evaluation.calibration.examples import Lesson
from branchwise.evaluation.calibration.weights import least_that_proves
from branchwise.evaluation.summaries import Proportion
from branchwise.llm.profile import ALWAYS_TREE, Router, Weights

FOLDS = 5
TOKEN_PRICE = 0.02  # the gain in score that is worth one more plain RAG call's tokens
LEAST_GAIN = 0.5  # in score over all cases, for which a router is worth its risk
PROMISES = [step / 20 for step in range(22)]  # the last is more than any question promises
CONFIDENCES = [step / 10 for step in range(10)]


class Fork(NamedTuple):
    """A case, and what either way earned on it."""

    lesson: Lesson
    tree_score: float

    def is_sent_to_tree(self, router: Router) -> bool:
        return router.skips_cheap_pass(self.lesson.promise) or router.escalates(self.lesson.confidence)

    def score(self, router: Router) -> float:
        return self.tree_score if self.is_sent_to_tree(router) else self.lesson.plain_score

    def tokens(self, router: Router) -> int:
        lesson = self.lesson
        cheap = 0 if router.skips_cheap_pass(lesson.promise) else lesson.plain_tokens
        return cheap + lesson.tree_tokens * self.is_sent_to_tree(router)


class Way(NamedTuple):
    score: float
    tokens: float


@dataclass(frozen=True, slots=True)
class Routing:
    """Its figures are for each case under a router that was fitted without it."""

    router: Router
    refused: bool
    missed: Proportion  # of the cases where the tree beat plain RAG, those sent the cheap way
    ways: dict[str, Way]


def fit_router(lessons: Sequence[Lesson], weights: Weights, most_missed: float) -> Routing:
    forks = [Fork(each, each.score(weights)) for each in lessons]
    random.Random(0).shuffle(forks)  # a set's rows may follow a pattern
    routers = [_best([each for n, each in enumerate(forks) if n % FOLDS != fold]) for fold in range(FOLDS)]
    held_out = [(fork, routers[n % FOLDS]) for n, fork in enumerate(forks)]
    missed = Proportion.among(
        [
            not fork.is_sent_to_tree(router)
            for fork, router in held_out
            if fork.tree_score > fork.lesson.plain_score
        ]
    )
    refused = missed.count > most_missed * missed.of
    ways = {
        "never-tree": [(each.plain_score, each.plain_tokens) for each in lessons],
        "router": [(fork.score(router), fork.tokens(router)) for fork, router in held_out],
        "always-tree": [(fork.tree_score, fork.lesson.tree_tokens) for fork in forks],
    }
    means = {name: Way(*map(fmean, zip(*outcomes, strict=True))) for name, outcomes in ways.items()}
    router = ALWAYS_TREE if refused else _best(forks)
    cheap = [
        (each.lesson.confidence, each.lesson.plain_right)
        for each in forks
        if not each.is_sent_to_tree(router)
    ]
    return Routing(replace(router, clear_confidence=least_that_proves(cheap)), refused, missed, means)


def _best(forks: Sequence[Fork]) -> Router:
    price = TOKEN_PRICE / max(fmean(each.lesson.plain_tokens for each in forks), 1)

    def worth(router: Router) -> float:
        return sum(each.score(router) - price * each.tokens(router) for each in forks)

    best = max((Router(*each) for each in product(PROMISES, CONFIDENCES)), key=worth)
    return best if worth(best) - worth(ALWAYS_TREE) >= LEAST_GAIN else ALWAYS_TREE
