"""The rival answers to one question, what is known of each, and how that adds up."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from branchwise.evidence import Passage
from branchwise.problems.ask.chains import Chain, document, objection, own_terms, strongest_chain
from branchwise.problems.ask.exhibits import Exhibits
from branchwise.problems.ask.research import Research
from branchwise.problems.ask.wording import NEGATES, passage_terms, words_for
from branchwise.search.citation import Citation
from branchwise.thinking.profile import Profile

SAME_ANSWER = 0.8  # of the shorter one's terms
OBJECTION_COST = 0.5  # of support
GROUNDED = 0.5  # of an answer's terms, found in its evidence
UNFOUNDED = 0.25  # lower, since a true answer may be put in other words
ON_TOPIC = 0.45  # of the question's terms, found in an answer's evidence
OFF_TOPIC = 0.35
MARKEDLY_LESS = 0.2  # of the question's terms, than another answer's evidence has
CLEAR_LEAD = 0.4  # in belief, over the next answer


class Finding(NamedTuple):
    """What a judge said of one answer."""

    verdict: str
    reason: str
    passage: Passage | None


@dataclass(eq=False)
class Rival:
    answer: str
    first_thought: bool = False  # the model's answer before it had thought of any other
    queries: list[str] = field(default_factory=list)
    passages: list[Passage] = field(default_factory=list)
    chain: Chain = field(default_factory=Chain)
    topicality: float = 0.0  # the share of the question that its chain's documents cover
    objection: Citation | None = None
    odds: float | None = None  # the judge's, when it last compared the rivals
    finding: Finding | None = None
    belief: float = 0.0  # measurement and opinion together; the rivals' add up to 1

    @property
    def support(self) -> float:
        return self.chain.support - (OBJECTION_COST if self.objection else 0)


class Case:
    def __init__(self, research: Research, profile: Profile, choices: list[str]) -> None:
        self.research = research
        self.profile = profile
        self.closed = bool(choices)  # the user named the candidates
        self.rivals = [Rival(choice) for choice in choices]
        self.exhibits = Exhibits()
        self.survey: list[Passage] = []
        self.odds_of_none = 0.0

    def rival(self, answer: str) -> Rival:
        """The rival that says this, in whatever words, or else a new one."""
        for known in self.rivals:
            if known.answer == answer or (not self.closed and self._same(known.answer, answer)):
                return known
        self.rivals.append(Rival(answer))
        return self.rivals[-1]

    def measure(self, rival: Rival) -> None:
        asked, scale = self.research.asked, self.research.scale
        answered = own_terms(rival.answer, asked)
        passages = list(dict.fromkeys([*self.survey, *rival.passages]))
        rival.chain = strongest_chain(scale, asked, answered, passages, of_causes=self.research.seeks_cause)
        documents = set(map(document, rival.chain.passages))
        context = (passage_terms(each) for each in self.survey if document(each) in documents)
        rival.topicality = scale.share(asked, rival.chain.terms.union(*context))
        # What was ruled out in another incident's report says nothing of this one.
        documents.update(map(document, self.survey[:1]))
        nearby = [passage for passage in passages if document(passage) in documents]
        rival.objection = objection(scale, rival.answer, answered, nearby)

    def weigh(self) -> None:
        """Rivals are only ever compared with each other: a small model's absolute scores mean nothing."""
        judged = [rival.odds for rival in self.rivals if rival.odds is not None]
        profile = self.profile
        strengths = {
            rival: math.exp(
                profile.evidence_weight * rival.support + profile.head_start * rival.first_thought
            )
            * (rival.odds or min(judged, default=1.0)) ** profile.opinion_weight
            for rival in self.rivals
        }
        refuted = list(filter(self.refuted, self.rivals))
        weakest = min((strengths[rival] for rival in self.rivals if rival not in refuted), default=math.inf)
        strengths |= {rival: min(strengths[rival], weakest / 2) for rival in refuted}
        for rival, strength in strengths.items():
            rival.belief = strength / sum(strengths.values())

    def ranked(self) -> list[Rival]:
        return sorted(self.rivals, key=lambda rival: -rival.belief)

    def refuted(self, rival: Rival) -> bool:
        """Whether the evidence speaks against it, or does not speak of it."""
        if self.profile.leads and rival.odds is not None:
            return not self._favoured(rival, self.rivals) and (
                self._none_favoured() or _verdict(rival) == "contradicted"
            )
        if rival.objection:
            return True
        if self.closed:  # the user's words for a choice need not be the sources'
            return rival.odds is None and not rival.chain.mention
        return rival.chain.mention < UNFOUNDED or self.off_topic(rival)

    def off_topic(self, rival: Rival) -> bool:
        """Whether its documents say little of the question, or markedly less than another answer's."""
        founded = (other for other in self.rivals if other.chain.mention >= UNFOUNDED and not other.objection)
        return rival.topicality < max([OFF_TOPIC, *(other.topicality - MARKEDLY_LESS for other in founded)])

    def leader(self) -> Rival | None:
        return next((rival for rival in self.ranked() if not self.refuted(rival)), None)

    def is_clear(self) -> bool:
        """Whether one answer has evidence, has the judge's vote, and is well ahead of every other."""
        if not (leader := self.leader()) or not leader.chain.passages:
            return False
        standing = [rival for rival in self.rivals if not self.refuted(rival)]
        beliefs = sorted((rival.belief for rival in standing), reverse=True)
        best, runner_up = [*beliefs, 0.0][:2]
        grounded = leader.chain.mention >= GROUNDED and leader.topicality >= ON_TOPIC
        vouched_for = self.profile.leads and _verdict(leader) == "supported"
        ahead = (best - runner_up) / sum(beliefs) >= CLEAR_LEAD
        disputed = leader.objection or _verdict(leader) == "contradicted"
        return (vouched_for or (grounded and not disputed)) and self._favoured(leader, standing) and ahead

    def _favoured(self, rival: Rival, among: list[Rival]) -> bool:
        others = (other.odds or 0 for other in among if other is not rival)
        return (rival.odds or 0) > max([self.odds_of_none, *others])

    def _none_favoured(self) -> bool:
        return self.odds_of_none > max(rival.odds or 0 for rival in self.rivals)

    def _same(self, first: str, second: str) -> bool:
        """A small model says one thing in three ways. A strong one means what it distinguishes."""
        if first.casefold().rstrip(".") == second.casefold().rstrip("."):
            return True
        if self.profile.leads or bool(NEGATES.search(first)) != bool(NEGATES.search(second)):
            return False
        asked, scale = self.research.asked, self.research.scale
        shorter, longer = sorted((own_terms(first, asked), own_terms(second, asked)), key=scale.weight)
        differences = words_for(shorter - longer, f"{first} {second}")
        names_or_figures = any(not (word.isalpha() and word.islower()) for word in differences)
        return not names_or_figures and scale.share(shorter, longer) >= SAME_ANSWER


def _verdict(rival: Rival) -> str | None:
    return rival.finding and rival.finding.verdict
