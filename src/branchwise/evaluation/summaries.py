"""Aggregates marks into statistics: for each method, each pair of methods, and the router."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean
from typing import get_args

from branchwise.evaluation.confidence_intervals import Estimate, mean, of_differences, of_scores, percentile
from branchwise.evaluation.marking import Mark, Miss
from branchwise.evaluation.methods import AUTO, PLAIN, TREE

ByMethod = Mapping[str, Sequence[Mark]]  # the same cases, in the same order


@dataclass(frozen=True, slots=True)
class Proportion:
    """`count` out of `of`."""

    count: int
    of: int

    @classmethod
    def among(cls, flags: Sequence[bool | None]) -> "Proportion":
        """Count the true flags among those that are not None."""
        return cls(flags.count(True), len(flags) - flags.count(None))


@dataclass(frozen=True, slots=True)
class Distribution:
    """The size, mean and quartiles of a sample."""

    count: int
    mean: float
    quartiles: tuple[float, float, float]

    @classmethod
    def of(cls, values: Sequence[float]) -> "Distribution | None":
        if not values:
            return None
        low, middle, high = (percentile(values, each) for each in (0.25, 0.5, 0.75))
        return cls(len(values), fmean(values), (low, middle, high))


@dataclass(frozen=True, slots=True, kw_only=True)
class Summary:
    """One method's statistics over some cases. Calls, retrievals, tokens and cost are means for a case."""

    cases: int
    score: Estimate
    right: Proportion  # for open answers, exact matches
    answered_right: Proportion  # of those with the status `answered`
    calls: float
    retrievals: float
    tokens: float
    tokens_to_rag: float | None
    cost: float | None
    p50_seconds: float
    p95_seconds: float
    tokens_a_right_answer: float | None  # a partly right one counts in part
    cost_a_right_answer: float | None
    misses: dict[str, int]
    prune_regret: Proportion  # of the cases where the right answer was proposed
    recall_at_5: float | None
    cites_gold: Proportion
    citations_on_gold: float | None
    why_nots: Proportion
    collapsed: Proportion
    at_a_limit: Proportion
    pruned_scores: Distribution | None
    kept_scores: Distribution | None
    judge_between: float | None
    judge_again: float | None


@dataclass(frozen=True, slots=True)
class Difference:
    """The paired difference in score between two methods."""

    method: str
    against: str
    score: Estimate
    wins: int
    losses: int


@dataclass(frozen=True, slots=True)
class RoutingSummary:
    """How well `auto` chose between plain RAG and the tree."""

    to_tree: Proportion
    missed: Proportion | None  # of the cases where the tree beat plain RAG, those sent the cheap way
    needless: Proportion | None  # of those sent to the tree, the ones where plain RAG did as well


@dataclass(frozen=True, slots=True)
class Comparison:
    """Every method's summary on the same cases, and the differences between them."""

    metric: str
    methods: dict[str, Summary]
    differences: list[Difference]
    routing: RoutingSummary | None

    @classmethod
    def of(cls, marks: ByMethod) -> "Comparison":
        metrics = sorted({each.metric for some in marks.values() for each in some})
        summaries = {method: summarise(some, marks.get(PLAIN, ())) for method, some in marks.items()}
        in_order = sorted(marks, key=lambda method: method != PLAIN)  # so that all are measured against it
        differences = [_difference(marks, method, other) for other, method in combinations(in_order, 2)]
        return cls(" / ".join(metrics), summaries, differences, _routing(marks) if AUTO in marks else None)

    @property
    def gains(self) -> dict[str, Estimate]:
        """Each method's gain in score over plain RAG."""
        return {each.method: each.score for each in self.differences if each.against == PLAIN}


def summarise(marks: Sequence[Mark], plain: Sequence[Mark] = ()) -> Summary:
    """Summarise one method's marks. `plain` is plain RAG's on the same cases, for the token ratio."""
    scores, seconds = [each.score for each in marks], [each.seconds for each in marks]
    tokens, plain_tokens = (sum(each.tokens for each in some) for some in (marks, plain))
    costs = [each.cost for each in marks if each.cost is not None]
    cost = sum(costs) if len(costs) == len(marks) else None
    misses = Counter(each.miss for each in marks)
    return Summary(
        cases=len(marks),
        score=of_scores(scores),
        right=Proportion.among([each.right for each in marks]),
        answered_right=Proportion.among([each.right for each in marks if each.status == "answered"]),
        calls=fmean(each.calls for each in marks),
        retrievals=fmean(each.retrievals for each in marks),
        tokens=tokens / len(marks),
        tokens_to_rag=_ratio(tokens, plain_tokens),
        cost=_ratio(cost, len(marks)),
        p50_seconds=percentile(seconds, 0.5),
        p95_seconds=percentile(seconds, 0.95),
        tokens_a_right_answer=_ratio(tokens, sum(scores)),
        cost_a_right_answer=_ratio(cost, sum(scores)),
        misses={kind: misses[kind] for kind in get_args(Miss)},
        prune_regret=Proportion.among([each.regret for each in marks]),
        recall_at_5=mean(each.recall for each in marks),
        cites_gold=Proportion.among([each.cites_gold for each in marks]),
        citations_on_gold=mean(each.citations_on_gold for each in marks),
        why_nots=Proportion.among([hit for each in marks for hit in each.why_nots]),
        collapsed=Proportion.among([each.stop == "collapsed" for each in marks]),
        at_a_limit=Proportion.among([each.stop in ("budget", "deadline") for each in marks]),
        pruned_scores=Distribution.of([score for each in marks for score in each.pruned_scores]),
        kept_scores=Distribution.of([score for each in marks for score in each.kept_scores]),
        judge_between=mean(each.judge_between for each in marks),
        judge_again=mean(each.judge_again for each in marks),
    )


def paired_gains(marks: Sequence[Mark], others: Sequence[Mark]) -> list[float]:
    """Return the difference in score on each case."""
    return [own.score - other.score for own, other in zip(marks, others, strict=True)]


def _difference(marks: ByMethod, method: str, against: str) -> Difference:
    gains = paired_gains(marks[method], marks[against])
    wins, losses = sum(gain > 0 for gain in gains), sum(gain < 0 for gain in gains)
    return Difference(method, against, of_differences(gains), wins, losses)


def _routing(marks: ByMethod) -> RoutingSummary:
    sent = [each.route == TREE if each.route else None for each in marks[AUTO]]
    if not (PLAIN in marks and TREE in marks):
        return RoutingSummary(Proportion.among(sent), None, None)
    needed = [tree.score > plain.score for tree, plain in zip(marks[TREE], marks[PLAIN], strict=True)]
    known = [(went, paid) for went, paid in zip(sent, needed, strict=True) if went is not None]
    return RoutingSummary(
        Proportion.among(sent),
        Proportion.among([not went for went, paid in known if paid]),
        Proportion.among([not paid for went, paid in known if went]),
    )


def _ratio(amount: float | None, to: float) -> float | None:
    return amount / to if amount is not None and to else None
