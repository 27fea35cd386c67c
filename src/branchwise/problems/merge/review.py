"""Compares a draft with its sources, sentence by sentence and by wording alone."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import harmonic_mean

import branchwise as bw

SAME = 0.75  # the share of a sentence's terms that another must have in order to say the same
FIGURE = re.compile(r"\d+(?:[.,:]\d+)*")
DENIAL = re.compile(r"\b(?:no|not|never|nor|cannot|without)\b|n['\u2019]t\b")


@dataclass(frozen=True, slots=True)
class Statement:
    citation: bw.Citation
    wording: str  # whatever the case, spacing and closing punctuation
    terms: frozenset[str]
    figures: frozenset[str]
    denies: bool

    def resembles(self, other: "Statement") -> bool:
        return len(self.terms & other.terms) >= SAME * len(self.terms)

    def is_said_by(self, other: "Statement") -> bool:
        return self.resembles(other) and self.figures <= other.figures and self.denies == other.denies


def statements(passages: Iterable[bw.Passage]) -> list[Statement]:
    found = []
    for citation in (passage.cite(*span) for passage in passages for span in passage.sentences()):
        wording = " ".join(citation.quote.casefold().split()).rstrip(".;")
        terms = frozenset(bw.terms(FIGURE.sub(" ", wording)) or [wording])
        figures = frozenset(FIGURE.findall(wording))
        found.append(Statement(citation, wording, terms, figures, bool(DENIAL.search(wording))))
    return found


class Review:
    def __init__(self, text: str, sources: Sequence[Statement]) -> None:
        self._sources = list({each.wording: each for each in reversed(sources)}.values())[::-1]
        self._written = written = statements([bw.Passage(text)])
        self.lost = [each for each in self._sources if not any(map(each.is_said_by, written))]
        self.repeated: list[Statement] = []
        for each in written:
            if any(
                each.is_said_by(other)
                for other in written
                if other is not each and not self._is_repeat(other)
            ):
                self.repeated.append(each)
        self.added = [each for each in written if not self._is_supported(each)]

    @property
    def score(self) -> float:
        """As in the paper: the harmonic mean of what is retained and what is not redundant."""
        if not self._written:
            return 0.0
        needless = min(len(self.repeated) + len(self.added), len(self._written))
        return harmonic_mean([1 - len(self.lost) / len(self._sources), 1 - needless / len(self._written)])

    @property
    def faults(self) -> dict[str, list[Statement]]:
        named = {"lost": self.lost, "repeated": self.repeated, "not in the sources": self.added}
        return {name: found for name, found in named.items() if found}

    @property
    def is_verbatim(self) -> bool:
        return {each.wording for each in self._written} == {each.wording for each in self._sources}

    def conflicts(self) -> list[tuple[Statement, Statement]]:
        """Sentences of different sources that differ in little but a figure or a denial."""
        return [
            (a, b)
            for a, b in combinations(self._sources, 2)
            if a.citation.source != b.citation.source
            and (a.resembles(b) and b.resembles(a))
            and not (a.is_said_by(b) or b.is_said_by(a))
        ]

    def _is_repeat(self, statement: Statement) -> bool:
        return any(statement is each for each in self.repeated)

    def _is_supported(self, statement: Statement) -> bool:
        """It may join several sentences of the sources."""
        if any(map(statement.is_said_by, self._sources)):
            return True
        joined = [each for each in self._sources if each.is_said_by(statement)]
        terms = {term for each in joined for term in each.terms}
        figures = {figure for each in joined for figure in each.figures}
        return len(statement.terms & terms) >= SAME * len(statement.terms) and statement.figures <= figures
