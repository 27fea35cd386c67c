"""Compares a merged text with its sources, statement by statement, by wording and not by meaning."""

from collections.abc import Sequence
from itertools import combinations
from statistics import harmonic_mean

from branchwise.problems.merge.statements import SAME, SourceStatement, statements


class Review:
    """The statements that a merged text has lost, repeated or added."""

    def __init__(self, text: str, sources: Sequence[SourceStatement]) -> None:
        self._sources = list({each.wording: each for each in reversed(sources)}.values())[::-1]
        self._headed = [each for each in sources if each.heading]
        self._written = written = statements(text)
        self.lost = [each for each in self._sources if not any(map(each.is_said_by, written))]
        self.repeated: list[SourceStatement] = []
        rest = list(written)
        for each in reversed(written):  # so that of two alike, the later is the repeat
            if each.stands_alone and any(each.is_said_by(other) for other in rest if other is not each):
                rest.remove(each)
                self.repeated.insert(0, each)
        self.added = [each for each in written if not self._is_supported(each)]

    @property
    def score(self) -> float:
        """The harmonic mean of retention and non-redundancy, as in the Graph of Thoughts paper."""
        if not self._written:
            return 0.0
        needless = min(len(self.repeated) + len(self.added), len(self._written))
        return harmonic_mean([1 - len(self.lost) / len(self._sources), 1 - needless / len(self._written)])

    @property
    def faults(self) -> dict[str, list[SourceStatement]]:
        named = {"lost": self.lost, "repeated": self.repeated, "not in the sources": self.added}
        return {name: found for name, found in named.items() if found}

    @property
    def is_verbatim(self) -> bool:
        return {each.wording for each in self._written} == {each.wording for each in self._sources}

    def displaced(self) -> list[SourceStatement]:
        """Return the statements that are kept only under another heading, which may change their meaning."""
        kept = {each.wording for each in self._written}
        places = {(each.heading.casefold(), each.wording) for each in self._written}
        return [
            each
            for each in self._headed
            if each.wording in kept and (each.heading.casefold(), each.wording) not in places
        ]

    def conflicts(self) -> list[tuple[SourceStatement, SourceStatement]]:
        """Return pairs of similar statements from different sources that differ in a figure or a negation."""
        return [
            (a, b)
            for a, b in combinations(self._sources, 2)
            if a.source != b.source
            and a.stands_alone
            and (a.resembles(b) and b.resembles(a))
            and not (a.is_said_by(b) or b.is_said_by(a))
        ]

    def _is_supported(self, statement: SourceStatement) -> bool:
        """Return whether the sources contain `statement`, in one sentence or across several."""
        if any(map(statement.is_said_by, self._sources)):
            return True
        joined = [each for each in self._sources if each.is_said_by(statement)]
        terms = {term for each in joined for term in each.terms}
        figures = {figure for each in joined for figure in each.figures}
        return len(statement.terms & terms) >= SAME * len(statement.terms) and statement.figures <= figures
