"""The rival answers to one question, and how what is known of them adds up."""

import math
from functools import cached_property

from branchwise.documents import Passage
from branchwise.llm.profile import Kind, Profile
from branchwise.questions.exhibits import Exhibits, shown
from branchwise.questions.question import GROUNDED, OFF_TOPIC, ON_TOPIC
from branchwise.questions.rag import PlainReading
from branchwise.questions.research import Research
from branchwise.questions.rivals import Rival, is_rewording
from branchwise.questions.spans import is_yes_or_no
from branchwise.questions.testimony import Testimony, hear_witnesses
from branchwise.questions.weighing import Standing, beliefs, lead
from branchwise.questions.witnesses import Witness, by_document, witnesses
from branchwise.questions.wording import gist, passage_terms, terms_of

FAITHFUL = 0.75  # of an answer's terms, found in its evidence, where no judge has a say
UNFOUNDED = 0.25  # of an answer's terms, found in its evidence: a true one may be put in other words
MARKEDLY_LESS = 0.2  # of the question's terms, than another answer's evidence has
EVEN_ODDS = 0.5
CHEAP_PASS = "cheap pass"
EXCERPT = 420  # characters of a passage, for a small model


class Case:
    def __init__(self, research: Research, profile: Profile, choices: list[str]) -> None:
        self.research = research
        self.question = research.question
        self.kind: Kind = "choice" if choices else "fact" if self.question.seeks_fact else "account"
        self.profile = profile
        self.weights = profile.weights[self.kind]
        self.router = profile.routers[self.kind]
        self.closed = bool(choices)  # the user or the question named the candidates
        self.rivals = [Rival(choice) for choice in choices]
        self.exhibits = Exhibits()
        self.survey: list[Passage] = []
        self.read: list[Passage] = []  # what the model's latest opinion rests on
        self.promise = 0.0  # how much the tree has to offer, from 0 to 1
        self.cheap_pass: PlainReading | None = None
        self.route = "tree"
        self.odds_of_none = 0.0
        self.testimony = Testimony()
        self._opinions: dict[str, dict[Rival, float]] = {}

    @property
    def goes_unjudged(self) -> bool:
        """A judgement that has earned no weight is not asked for. The first thought is the model's vote."""
        return self.kind == "account" and not self.weights.opinion

    def rival(self, answer: str) -> Rival:
        """The rival that says this, in whatever words, or else a new one."""
        for known in self.rivals:
            if known.answer == answer or (not self.closed and self._is_same(known.answer, answer)):
                return known
        self.rivals.append(Rival(answer))
        return self.rivals[-1]

    def shown(self, passages: list[Passage]) -> dict[str, str]:
        """Each passage as the model is to see it, by its label."""
        exhibits = self.exhibits.labelled(passages)
        if self.profile.leads or not self.question.seeks_fact:
            return dict(zip(exhibits, shown(exhibits), strict=True))
        names = [each.title for each in self.research.trail] + [rival.answer for rival in self.rivals]
        also = terms_of(" ".join(names))
        excerpts = shown(exhibits, lambda passage: self.question.excerpt(passage, EXCERPT, also))
        return dict(zip(exhibits, excerpts, strict=True))

    async def investigate(self, rival: Rival, query: str) -> None:
        if query not in rival.queries:
            found = await self.research.investigate(rival.answer, query)
            rival.queries.append(query)
            rival.passages = list(dict.fromkeys([*rival.passages, *found]))
            self.measure(rival)

    def measure(self, rival: Rival) -> None:
        rival.measure(self.question, self.survey, self.research.episode)

    def hear(self, step: str, odds: dict[str, float]) -> None:
        """Take the model's probabilities from one step, in place of any that it gave there before."""
        heard = self._opinions[step] = {}
        for answer, chance in odds.items():
            rival = self.rival(answer)
            heard[rival] = max(chance, heard.get(rival, 0))
        # A strong judge has seen more than the cheap pass did, and so has the last word.
        opinions = [heard] if self.profile.leads else list(self._opinions.values())
        for rival in self.rivals:
            given = [opinion[rival] for opinion in opinions if rival in opinion]
            rival.odds = math.prod(given) ** (1 / len(given)) if given else None

    def standing(self, rival: Rival) -> Standing:
        refuted, sound, upheld = self.refuted(rival), self._is_sound(rival), self._is_upheld(rival)
        return Standing(rival.support, rival.odds, rival.first_thought, refuted, sound, upheld)

    def witnesses(self) -> list[Witness]:
        found = (passage for rival in self.rivals for passage in rival.passages)
        return witnesses(self.question, [*self.survey, *self.research.vetting.set_aside, *found])

    def hear_witnesses(self) -> None:
        answers = [rival.answer for rival in self.rivals if not is_yes_or_no(rival.answer)]
        heard = self.witnesses()
        self.testimony = hear_witnesses(heard, answers, exclusive=self.closed)
        least = max((each.topicality for each in heard), default=0) - MARKEDLY_LESS
        nearest = [each for each in heard if each.topicality >= least] if self.question.seeks_cause else []
        episode = self.research.episode
        aside = by_document(self.question, self.research.vetting.set_aside)
        for rival in self.rivals:
            claims = (each.claim(rival.answer) for each in aside if rival.chain.mention < GROUNDED)
            rival.hearsay = next(filter(None, claims), None)
            rival.stated_cause = episode.finds(rival.answer, nearest)
            rival.suspicion = episode.suspicion(rival.answer) if not rival.stated_cause else None

    def weigh(self) -> None:
        scores = beliefs(self.weights, list(map(self.standing, self.rivals)))
        for rival, score in zip(self.rivals, scores, strict=True):
            rival.belief = score

    def ranked(self) -> list[Rival]:
        return sorted(self.rivals, key=lambda rival: -rival.belief)

    def leader(self) -> Rival | None:
        return next((rival for rival in self.ranked() if not self.refuted(rival)), None)

    def refuted(self, rival: Rival) -> bool:
        """Whether the evidence speaks against it, or does not speak of it."""
        if self.profile.leads and rival.odds is not None:
            return not self._favoured(rival) and (self._none_favoured() or rival.verdict == "contradicted")
        if rival.hearsay:
            return any(not (other.hearsay or self.refuted(other)) for other in self.rivals)
        is_tied = self.testimony.statement_of(rival.answer) and not self.testimony.upheld
        if is_tied or self._is_upheld(rival):
            return False
        if rival.objection or rival.is_past or rival.verdict == "contradicted":
            return True
        if rival.suspicion and any(other.stated_cause for other in self.rivals):
            return True
        if self.closed or is_yes_or_no(rival.answer):  # its words need not be the sources'
            return not self._opinions and not rival.chain.mention
        beside_the_point = (
            self.off_topic(rival) if self.kind == "account" else self.question.is_repeated_by(rival.answer)
        )
        return beside_the_point or rival.chain.mention < UNFOUNDED

    def is_pruned(self, rival: Rival) -> bool:
        negligible = rival.belief < self.weights.prune_below and not self.testimony.statement_of(rival.answer)
        return self.refuted(rival) or (negligible and rival is not self.leader())

    def off_topic(self, rival: Rival) -> bool:
        """Whether its documents say little of the question, or markedly less than another answer's."""
        if self.testimony.statement_of(rival.answer):  # to echo the question better is not to be right
            return False
        founded = (other for other in self.rivals if other.chain.mention >= UNFOUNDED and not other.objection)
        return rival.topicality < max([OFF_TOPIC, *(other.topicality - MARKEDLY_LESS for other in founded)])

    def chains_decide(self) -> bool:
        """Whether some choice has more support than chance wording gives."""
        has_support = any(each.chain.support > self.weights.floor for each in self.rivals)
        return self.kind == "choice" and has_support and not self.research.episode.is_told_apart

    @cached_property
    def strangers(self) -> list[str]:
        """What the question singles out, and nothing that it retrieved has heard of."""
        return self.question.strangers(frozenset().union(*map(passage_terms, self.survey)))

    def is_clear(self) -> bool:
        """Whether one answer has evidence, has the model's vote, and is well ahead of every other."""
        leader, least = self.leader(), self.weights.clear_lead
        if not (leader and least is not None and self._is_sound(leader)):
            return False
        if self.cheap_pass and len(self._opinions) == 1 and CHEAP_PASS in self._opinions:
            enough = self.router.clear_confidence
            if self.route != "cheap" or enough is None or self.cheap_pass.confidence < enough:
                return False
        doubted = not self.goes_unjudged and (leader.odds or 0) < EVEN_ODDS
        if doubted and not self.closed and self.weights.unproposed is None:
            return False  # to lead the answers that were proposed is nothing, if it doubts them all
        return lead(list(map(self.standing, self.rivals)), [rival.belief for rival in self.rivals]) >= least

    def _is_upheld(self, rival: Rival) -> bool:
        """A strong judge has read both sides, and is not outvoted."""
        return rival.answer == self.testimony.upheld and not (self.profile.leads and rival.odds is not None)

    def _is_sound(self, rival: Rival) -> bool:
        if self.testimony.conflicts or any(passage.doubtful for passage in rival.chain.passages):
            return False
        least = FAITHFUL if self.goes_unjudged else GROUNDED
        grounded = rival.chain.mention >= least and rival.topicality >= ON_TOPIC and not self.strangers
        vouched_for = self.profile.leads and rival.verdict == "supported" and bool(rival.chain.passages)
        disputed = rival.objection or rival.suspicion or rival.verdict == "contradicted"
        episode = self.research.episode
        is_found = episode.is_plain and (rival.stated_cause or not self.closed)
        grounded = grounded and (is_found or not episode.symptom)
        return (vouched_for or (grounded and not disputed)) and self._favoured(rival)

    def _favoured(self, rival: Rival) -> bool:
        """A small model's vote for what the sources rule out is wasted."""
        if self.goes_unjudged:
            return rival.first_thought
        others = (other for other in self.rivals if other is not rival)
        counted = (other.odds or 0 for other in others if self.profile.leads or not self.refuted(other))
        return (rival.odds or 0) > max([self.odds_of_none, *counted])

    def _none_favoured(self) -> bool:
        return self.odds_of_none > max(rival.odds or 0 for rival in self.rivals)

    def _is_same(self, first: str, second: str) -> bool:
        """A small model says one thing in three ways. A strong one means what it distinguishes."""
        if gist(first) == gist(second):
            return True
        return not self.profile.leads and is_rewording(self.question, first, second)
