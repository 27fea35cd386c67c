"""The immutable values of an investigation: hypotheses, what was looked up, and each level's assessment."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from branchwise.documents import Passage
from branchwise.documents.lookups import Lookup
from branchwise.search.citation import Citation

Standing = Literal["supported", "open", "ruled out"]
Progress = Literal["settled", "look further", "not in the sources"]


@dataclass(frozen=True, slots=True)
class Hypothesis:
    """One possible answer. With no `answer` it is a line of inquiry, which only has lookups."""

    id: str  # it stays the same when the answer is revised
    answer: str = ""
    part: str = ""  # of a question that has several. Only the hypotheses of one part are rivals
    standing: Standing = "open"
    probability: float | None = None
    reason: str = ""
    quotes: tuple[Citation, ...] = ()
    lookups: tuple[Lookup, ...] = ()  # to make next
    measures: Mapping[str, float | None] = field(default_factory=dict)  # what `probability` came from

    @property
    def label(self) -> str:
        return f"{self.part}: {self.answer or '?'}" if self.part else self.answer


LINE_OF_INQUIRY = Hypothesis("?")  # it holds the lookups that test no answer in particular


class Observation(NamedTuple):
    """A lookup, and what it found."""

    lookup: Lookup
    passages: tuple[Passage, ...]


class Claim(NamedTuple):
    """One sentence of an answer."""

    text: str
    quotes: tuple[Citation, ...]
    inferred: bool = False  # it follows from its quotes, which do not state it


@dataclass(frozen=True, slots=True)
class Assessment:
    """Where an investigation stands once a judge has read a level's evidence."""

    hypotheses: tuple[Hypothesis, ...] = ()  # every one so far, best first
    progress: Progress = "look further"
    level: int = 0  # how many times a judge has read
    observations: tuple[Observation, ...] = ()  # all so far, less what is withheld
    withheld: tuple[Passage, ...] = ()  # doubtful passages, which are read only if the rest do not tell
    evidence: tuple[Passage, ...] = ()  # what the judge was last shown, most needed first
    choice: str | None = None  # the answer in a few words
    claims: tuple[Claim, ...] = ()
    gap: str = ""  # what the question asks and the sources do not say
    conflicts: tuple[tuple[Citation, Citation], ...] = ()
    doubts: tuple[str, ...] = ()  # about this reading, each of which calls for review
    confidence: float | None = None  # in `choice`; None if it was not measured
    stated: float | None = None  # the probability that the evidence states an answer
    earlier: "Assessment | None" = field(default=None, repr=False)

    @classmethod
    def of(cls, choices: Iterable[str]) -> "Assessment":
        """The start of an investigation into these candidates."""
        return cls(tuple(Hypothesis(f"h{number}", each) for number, each in enumerate(choices, 1)))

    @property
    def passages(self) -> list[Passage]:
        """Every passage that was found, in the order of its first finding."""
        return list(dict.fromkeys(each for _, found in self.observations for each in found if each.source))

    @property
    def has_lookups(self) -> bool:
        return any(each.lookups for each in self.hypotheses)

    def has_tried(self, lookup: Lookup) -> bool:
        return any(lookup == each.lookup for each in self.observations)

    def doubting(self, doubt: str) -> "Assessment":
        return replace(self, doubts=(*self.doubts, doubt))

    def led_by(self, claim: Claim | None, evidence: Iterable[Passage], *ranking: Hypothesis) -> "Assessment":
        """With the first hypothesis as its answer, and as sure as that one is."""
        read = replace(self, hypotheses=ranking, evidence=tuple(evidence), claims=(claim,) if claim else ())
        return replace(read, choice=ranking[0].answer, confidence=ranking[0].probability)

    def worked_out(
        self, claim: Claim, evidence: Iterable[Passage], reason: str, doubt: str, *rivals: Hypothesis
    ) -> "Assessment":
        """Settled on an answer that joins the question's parts. Its confidence is unknown."""
        found = Hypothesis("whole", claim.text, standing="supported", reason=reason, quotes=claim.quotes)
        joined = self.led_by(claim, evidence, found, *rivals)
        return replace(joined, progress="settled", doubts=(doubt,), stated=None)


def leaders(hypotheses: Iterable[Hypothesis]) -> list[Hypothesis]:
    """The best answer that stands for each part of the question, given the hypotheses best first."""
    best: dict[str, Hypothesis] = {}
    for each in hypotheses:
        if each.answer and each.standing != "ruled out":
            best.setdefault(each.part, each)
    return list(best.values())


def ranked(hypotheses: list[Hypothesis]) -> tuple[Hypothesis, ...]:
    """Best first: answers that stand, then lines of inquiry, then what is ruled out."""
    return tuple(
        sorted(hypotheses, key=lambda h: (h.standing == "ruled out", not h.answer, -(h.probability or 0)))
    )
