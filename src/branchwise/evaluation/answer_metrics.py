"""Scores an answer against a case's labels: accuracy, F1 or rubric coverage."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from statistics import fmean
from string import punctuation
from typing import Literal

from branchwise.documents import terms
from branchwise.evaluation.cases import GoldenCase
from branchwise.evaluation.methods import Command
from branchwise.masking import mask
from branchwise.search.result import Result

Metric = Literal["accuracy", "F1", "rubric words", "solved"]

ARTICLES = re.compile(r"\b(?:a|an|the)\b")
UNSPACED = re.compile("([\u3041-\u30ff\u3400-\u9fff])")  # kana and Han are compared a character at a time
SAME_IN_SUBSTANCE = 0.6  # F1 above which two wordings are taken for one answer
POINT_MADE = 0.5  # of the words of one line of a rubric


@dataclass(frozen=True, slots=True)
class AnswerKey:
    """Grades answers to one case, by the metric that its labels support."""

    case: GoldenCase
    command: Command

    @property
    def metric(self) -> Metric:
        labels = self.case.labels
        if labels.answers and self.case.question.choices:
            return "accuracy"
        if labels.rubric:
            return "rubric words"
        return "solved" if not labels.answers else "F1" if self.command == "ask" else "accuracy"

    def grade(self, result: Result) -> tuple[float, bool]:
        """Return a score from 0 to 1, and whether the answer is wholly right."""
        answers, choice = self.case.labels.answers, result.choice or ""
        match self.metric:
            case "F1":
                is_exact = any(squad_words(choice) == squad_words(each) for each in answers)
                return (max(f1(choice, each) for each in answers), is_exact) if choice else (0.0, False)
            case "rubric words":
                shares = self._rubric_shares(f"{choice} {result.answer or ''}")
                return fmean(shares), min(shares) >= POINT_MADE
        right = result.status == "answered" if self.metric == "solved" else self.accepts(choice)
        return float(right), right

    def accepts(self, text: str) -> bool:
        """Return whether `text` matches a right answer, allowing for differences in wording."""
        if self.metric == "rubric words":
            return fmean(self._rubric_shares(text)) >= POINT_MADE
        return any(self.same(answer, text) for answer in self.case.labels.answers)

    def same(self, label: str, text: str) -> bool:
        """Return whether `text` gives the answer `label`."""
        if self.case.question.choices:
            return mask(label) == text  # as `ask` gives a choice back
        if self.metric == "accuracy":
            return _unspaced(label) == _unspaced(text)
        wanted, said = (f" {' '.join(squad_words(each))} " for each in (label, text))
        return bool(text) and (wanted in said or f1(text, label) > SAME_IN_SUBSTANCE)

    def _rubric_shares(self, text: str) -> list[float]:
        """Return the share of each rubric line's terms that `text` has, apart from the question's terms."""
        said, asked = set(terms(text)), set(terms(self.case.question.text))
        points = (set(terms(line)) - asked or set(terms(line)) for line in self.case.labels.rubric)
        return [len(point & said) / max(len(point), 1) for point in points]


def f1(text: str, answer: str) -> float:
    """Return the token-level F1 of `text` against `answer`, as in SQuAD."""
    said, wanted = squad_words(text), squad_words(answer)
    if not (said and wanted):
        return float(said == wanted)
    return 2 * (Counter(said) & Counter(wanted)).total() / (len(said) + len(wanted))


def squad_words(text: str) -> list[str]:
    """Tokenise as SQuAD's script does: lower case, with no punctuation or articles."""
    plain = unicodedata.normalize("NFKC", text).lower()
    kept = "".join(c for c in plain if c not in punctuation and not unicodedata.category(c).startswith("P"))
    return ARTICLES.sub(" ", UNSPACED.sub(r" \1 ", kept)).split()


def _unspaced(text: str) -> str:
    return "".join(text.casefold().split()).rstrip(".")
