"""One candidate answer, and what code can measure of it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from branchwise.documents import Passage
from branchwise.questions.chains import Chain, document, objection, strongest_chain
from branchwise.questions.episode import Episode
from branchwise.questions.question import GROUNDED, Question
from branchwise.questions.spans import is_yes_or_no
from branchwise.questions.wording import NEGATES, passage_terms, words_for
from branchwise.search.citation import Citation

SAME_ANSWER = 0.8  # of the shorter one's terms
# What each adds to an answer's support, or takes from it.
STATED_CAUSE = 0.12
OBJECTION_COST = 0.5
COPIED_OUT = 0.2  # a sentence cannot fail to match itself


class Finding(NamedTuple):
    """What a judge, or a comparison of dates, said of one answer."""

    verdict: str
    reason: str
    passage: Passage | None


@dataclass(eq=False)
class Rival:
    answer: str
    first_thought: bool = False  # the model's answer before it had thought of any other
    copied_out: bool = False  # a source's own sentence, which nobody proposed
    queries: list[str] = field(default_factory=list)
    passages: list[Passage] = field(default_factory=list)
    chain: Chain = field(default_factory=Chain)
    topicality: float = 0.0  # the share of the question that its chain's documents cover
    objection: Citation | None = None
    suspicion: Citation | None = None  # where it was suspected, if it was never found to be the cause
    hearsay: Citation | None = None  # where a source that was set aside states it, if no other does
    is_past: bool = False  # only the report of a similar event, at another time, bears it out
    stated_cause: bool = False  # a document gives it as the cause, and does not merely mention it
    odds: float | None = None  # the model's, over all its opinions
    finding: Finding | None = None
    belief: float = 0.0  # measurement and opinion together

    @property
    def support(self) -> float:
        costs = OBJECTION_COST * bool(self.objection) + COPIED_OUT * self.copied_out
        return min(self.chain.support + STATED_CAUSE * self.stated_cause, 1) - costs

    @property
    def verdict(self) -> str | None:
        return self.finding and self.finding.verdict

    def measure(self, question: Question, survey: list[Passage], episode: Episode) -> None:
        passages = list(dict.fromkeys([*survey, *self.passages]))
        present = [each for each in passages if not episode.excludes(each)]
        # That a passage happens to say "yes" is no evidence for it.
        answer = "" if is_yes_or_no(self.answer) else self.answer
        chain = strongest_chain(question, answer, present, episode.documents)
        past = strongest_chain(question, answer, list(filter(episode.excludes, passages)), frozenset())
        self.is_past = chain.mention < GROUNDED <= past.mention
        self.chain = past if self.is_past else chain

        documents = set(map(document, self.chain.passages))
        if documents & episode.documents:
            documents |= episode.documents
        context = (passage_terms(each) for each in survey if document(each) in documents)
        self.topicality = question.covered_by(self.chain.terms.union(*context))
        # What was ruled out in another incident's report says nothing of this one.
        documents.update(map(document, survey[:1]))
        self.objection = objection(
            question, answer, [each for each in passages if document(each) in documents]
        )


def is_rewording(question: Question, first: str, second: str) -> bool:
    if bool(NEGATES.search(first)) != bool(NEGATES.search(second)):
        return False
    shorter, longer = sorted(map(question.own_terms, (first, second)), key=question.scale.weight)
    differences = words_for(shorter - longer, f"{first} {second}")
    names_or_figures = any(not (word.isalpha() and word.islower()) for word in differences)
    return not names_or_figures and question.scale.share(shorter, longer) >= SAME_ANSWER
