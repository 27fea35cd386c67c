"""A labelled case and what each level of its tree concluded: all that fitting needs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from branchwise.evaluation.answer_metrics import AnswerKey
from branchwise.evaluation.cases import GoldenCase
from branchwise.investigation.scoring import choice_scores
from branchwise.llm.profile import Kind, Thresholds
from branchwise.search.result import Result


class LevelResult(NamedTuple):
    """What one level would have answered."""

    right: bool
    confidence: float | None
    stated: float | None
    scores: Mapping[str, float]  # of each candidate


@dataclass(frozen=True, slots=True)
class Example:
    case: GoldenCase
    result: Result

    @property
    def kind(self) -> Kind:
        return "choice" if self.case.question.choices else "open"

    def accepts(self, answer: str | None) -> bool:
        return AnswerKey(self.case, "ask").accepts(answer) if answer else self.case.labels.is_unanswerable

    def readings(self, thresholds: Thresholds) -> list[LevelResult]:
        """Each level that gave an answer, or else the last, with its choices scored by these weights."""
        levels = self.result.details["levels"]
        return [
            self._reading(each, thresholds)
            for each in [each for each in levels if each["choice"]] or levels[-1:]
        ]

    def final(self, thresholds: Thresholds) -> LevelResult:
        """The reading that would have stood under these thresholds."""
        *earlier, last = self.readings(thresholds)
        return next(
            (each for each in earlier if not thresholds.looks_further(each.confidence or 0, each.stated)),
            last,
        )

    def is_declined(self, thresholds: Thresholds) -> bool:
        return self.kind == "open" and thresholds.declines(self.final(thresholds).stated)

    def is_right(self, thresholds: Thresholds) -> bool:
        return self.accepts(None) if self.is_declined(thresholds) else self.final(thresholds).right

    def _reading(self, level: Mapping[str, Any], thresholds: Thresholds) -> LevelResult:
        choice, confidence, measures = level["choice"], level["confidence"], level["measures"]
        scores = {answer: each.get("judge") or 0.0 for answer, each in measures.items()}
        if measures and all("evidence" in each for each in measures.values()):
            scores, first = (_scores(thresholds, measures, reading) for reading in ("judge", "first"))
            choice = max(scores, key=scores.__getitem__)
            confidence = confidence and min(scores[choice], first[choice])
        return LevelResult(self.accepts(choice), confidence, level["stated"], scores)


def _scores(thresholds: Thresholds, measures: Mapping[str, Any], reading: str) -> dict[str, float]:
    """Each choice's score, by the probabilities of that reading."""
    supports, chances = ([each.get(key) for each in measures.values()] for key in ("evidence", reading))
    return dict(zip(measures, choice_scores(thresholds, supports, chances), strict=True))
