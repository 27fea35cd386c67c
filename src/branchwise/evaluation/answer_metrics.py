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
from branchwise.evaluation.evidence_labels import cites_span
from branchwise.evaluation.methods import Command
from branchwise.masking import mask
from branchwise.search.result import Result

Metric = Literal["accuracy", "F1", "rubric words", "solved"]

ARTICLES = re.compile(r"\b(?:a|an|the)\b")
UNSPACED = re.compile("([\u3041-\u30ff\u3400-\u9fff])")  # kana and Han are compared a character at a time
SAME_IN_SUBSTANCE = 0.6  # F1 above which two wordings are taken for one answer
POINT_MADE = 0.5  # of the words of one line of a rubric
FIRST_CITATIONS = 3  # among which a telling line must be
LONGEST_MECHANISM = 300  # characters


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
        has_exact_labels = self._expects_no_answer or labels.mechanism or labels.lines
        if labels.rubric and not has_exact_labels:
            return "rubric words"
        if not (labels.answers or has_exact_labels):
            return "solved"
        is_open = not self.case.question.choices and (labels.answers or self._expects_no_answer)
        return "F1" if self.command == "ask" and is_open else "accuracy"

    def grade(self, result: Result) -> tuple[float, bool]:
        """Return a score from 0 to 1, and whether the answer is wholly right."""
        answers, choice = self.case.labels.answers, result.choice or ""
        if self._expects_no_answer:
            return float(result.status == "no_answer"), result.status == "no_answer"
        if not (self._states_mechanism(result) and self._cites_telling_line(result)):
            return 0.0, False
        match self.metric:
            case "F1":
                is_exact = any(squad_words(choice) == squad_words(each) for each in answers)
                return (max(f1(choice, each) for each in answers), is_exact) if choice else (0.0, False)
            case "rubric words":
                shares = self._rubric_shares(f"{choice} {result.answer or ''}")
                return fmean(shares), min(shares) >= POINT_MADE
        right = (
            result.status == "answered" if self.metric == "solved" else not answers or self.accepts(choice)
        )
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

    @property
    def _expects_no_answer(self) -> bool:
        return self.case.labels.is_unanswerable and self.command != "solve"

    def _states_mechanism(self, result: Result) -> bool:
        """A method that states no mechanism, such as `rag`, is marked on the start of its answer."""
        stated = str(result.details.get("mechanism") or result.answer or "")[:LONGEST_MECHANISM]
        return all(re.search(pattern, stated, re.IGNORECASE) for pattern in self.case.labels.mechanism)

    def _cites_telling_line(self, result: Result) -> bool:
        spans = self.case.labels.lines
        return not spans or any(
            cites_span(each.locator, spans) for each in result.citations[:FIRST_CITATIONS]
        )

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
