"""With no model, each candidate's evidence is laid out in order of its wording. Nothing is ruled out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from branchwise.investigation.citations import tidy
from branchwise.investigation.evidence_chains import strongest_chain
from branchwise.investigation.hypotheses import Assessment, Claim, Hypothesis, Observation, ranked
from branchwise.investigation.inquiry import Inquiry
from branchwise.investigation.mentions import mention_of
from branchwise.investigation.scoring import choice_scores
from branchwise.investigation.survey import first_observations
from branchwise.llm.profile import Profile

MOST_COUNTED = 10
A_MENTION = 0.05  # of support: all of them together stay under the floor, and only break ties
WORDING_ALONE = "No model has read the evidence, so this is only what best fits the wording."
UNREAD = "Not ruled out: no model has read its evidence."
UNMENTIONED = "The search found nothing about it."


@dataclass(frozen=True)
class NoModelJudge:
    inquiry: Inquiry
    profile: Profile

    async def first_look(self) -> list[Observation]:
        return await first_observations(self.inquiry)

    async def assess(self, known: Assessment, new: Sequence[Observation], levels_left: int) -> Assessment:
        hypotheses = self._choices(known) if self.inquiry.choices else self._sentences(known)
        if not (hypotheses and (best := hypotheses[0]).quotes):
            return replace(known, hypotheses=hypotheses, progress="not in the sources")
        text = best.answer if self.inquiry.choices else f'"{best.answer}"'
        laid_out = known.led_by(Claim(text, best.quotes), known.passages, *hypotheses)
        return replace(laid_out, confidence=None, gap=WORDING_ALONE)

    async def answer(self, known: Assessment, temperature: float = 0.0, thoughts: str = "") -> Assessment:
        return await self.assess(known, known.observations, 0)

    def _choices(self, known: Assessment) -> tuple[Hypothesis, ...]:
        """By the support of chains of single facts, and otherwise by how often the sources mention each."""
        inquiry, passages = self.inquiry, known.passages
        chains = [strongest_chain(inquiry, each.answer, passages) for each in known.hypotheses]
        mentions = [mention_of(inquiry, each.answer, passages, MOST_COUNTED) for each in known.hypotheses]
        are_facts = all(each.is_of_facts for each in chains)
        supports = [
            each.support if are_facts else A_MENTION * len(some)
            for each, some in zip(chains, mentions, strict=True)
        ]
        scores = choice_scores(self.profile.thresholds["choice"], supports, None)
        quotes = [each.quotes if are_facts else some[:2] for each, some in zip(chains, mentions, strict=True)]
        return ranked(
            [
                replace(each, probability=score, quotes=some, reason=UNREAD if some else UNMENTIONED)
                for each, score, some in zip(known.hypotheses, scores, quotes, strict=True)
            ]
        )

    def _sentences(self, known: Assessment) -> tuple[Hypothesis, ...]:
        """The sentence that best fits the question, from each of the first few passages."""
        inquiry, first_few = self.inquiry, known.passages[: self.inquiry.branches]
        quotes = (inquiry.weights.best_sentence(each, inquiry.asked) for each in first_few)
        return tuple(
            Hypothesis(f"h{number}", tidy(quote.quote), reason=UNREAD, quotes=(quote,))
            for number, quote in enumerate(quotes, 1)
        )
