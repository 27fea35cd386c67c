"""One labelled case, as plain RAG and the tree met it: all that fitting needs, with no further request."""

from dataclasses import dataclass, replace

from branchwise.evaluation.answer_metrics import AnswerKey
from branchwise.evaluation.cases import GoldenCase
from branchwise.evaluation.marking import Mark
from branchwise.llm.profile import Kind, Weights
from branchwise.questions.weighing import Standing, beliefs, lead
from branchwise.runs import read_run
from branchwise.search.result import Result


@dataclass(frozen=True, slots=True)
class Lesson:
    case: GoldenCase
    kind: Kind
    result: Result  # the tree's; the three lists below follow its candidates
    standings: list[Standing]
    right: list[bool]
    scores: list[float]  # what each would have earned as the answer
    promise: float
    confidence: float  # plain RAG's
    plain_score: float
    plain_right: bool
    plain_tokens: int
    tree_tokens: int

    @classmethod
    def of(cls, case: GoldenCase, plain: Mark, tree: Mark) -> "Lesson | None":
        """None if a run failed, or the tree had nothing to weigh."""
        cheap, result = (
            read_run(each.run).result if each.run and not each.error else None for each in (plain, tree)
        )
        if not (cheap and result and (weighed := result.details.get("weighed"))):
            return None
        key, answers = AnswerKey(case, "ask"), [each.thought for each in result.candidates]
        return cls(
            case,
            weighed["kind"],
            result,
            [Standing(**each) for each in weighed["standings"]],
            list(map(key.accepts, answers)),
            [key.grade(replace(result, choice=answer, answer=answer))[0] for answer in answers],
            weighed["promise"],
            cheap.details.get("confidence", 0.0),
            plain.score,
            key.accepts(cheap.choice or ""),
            plain.tokens,
            tree.tokens,
        )

    def beliefs(self, weights: Weights) -> list[float]:
        return beliefs(weights, self.standings)

    def winner(self, weights: Weights) -> int | None:
        scores = self.beliefs(weights)
        standing = (place for place, each in enumerate(self.standings) if not each.refuted)
        return max(standing, key=scores.__getitem__, default=None)

    def score(self, weights: Weights) -> float:
        """The tree's, had it weighed its answers this way."""
        return 0.0 if (winner := self.winner(weights)) is None else self.scores[winner]

    def lead(self, weights: Weights) -> float:
        return lead(self.standings, self.beliefs(weights))
