"""A strong model compares, revises and adds hypotheses, and chooses lookups, in one request a level."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from branchwise.documents.lookups import Lookup
from branchwise.investigation.hypotheses import Assessment, Hypothesis, Observation
from branchwise.investigation.inquiry import Inquiry
from branchwise.investigation.judges.strong import prompts
from branchwise.investigation.judges.strong.replies import ReplyReader
from branchwise.investigation.presentation import for_reading, within
from branchwise.investigation.survey import survey
from branchwise.llm.profile import Profile

WHOLE_SOURCES = 2  # times the profile's reading: sources up to this size are simply read
LOOKUPS_A_BRANCH = 2
REPLY_TOKENS = 3000
LEAST_TOKENS = 10_000  # of a cap: under it, the instructions would leave no room for evidence


@dataclass(frozen=True)
class StrongModelJudge:
    inquiry: Inquiry
    profile: Profile
    final: bool = False  # whether it is the answer model

    async def first_look(self) -> list[Observation]:
        inquiry, reading = self.inquiry, self.profile.reading
        found, trail = await survey(inquiry)
        observations = [
            Observation(Lookup("search", inquiry.question), tuple(within([*trail, *found], reading)))
        ]
        if whole := await inquiry.everything(WHOLE_SOURCES * reading):
            return [*observations, whole]
        for choice in inquiry.choices:
            about_it = await inquiry.search(query := f"{inquiry.question} {choice}", 2)
            observations.append(Observation(Lookup("search", query), tuple(about_it)))
        return [*observations, *([] if found else [await inquiry.look_up(Lookup("list"))])]

    async def assess(
        self, known: Assessment, new: Sequence[Observation], levels_left: int
    ) -> Assessment | None:
        if self._is_on_a_tight_budget():
            self.inquiry.ctx.warn("So small a budget buys plain RAG: no rival answers were weighed.")
            return await self.answer(known)
        inquiry, quoted = self.inquiry, [quote for each in known.hypotheses for quote in each.quotes]
        evidence, shown = for_reading(known.observations, new, quoted, self.profile)
        has_seen_all = known.has_tried(Inquiry.EVERYTHING)
        levels_left, most_lookups = 0 if has_seen_all else levels_left, LOOKUPS_A_BRANCH * inquiry.branches
        next_step = (prompts.NEXT_STEP if levels_left else prompts.LAST_STEP).format(
            sight=prompts.SEEN_ALL
            if has_seen_all
            else prompts.SEEN_PART
            + prompts.BE_THOROUGH * (inquiry.thorough and known.level == 1 and levels_left > 0),
            most=most_lookups,
            rounds=levels_left,
            lookups=prompts.LOOKUPS,
        )
        prompt = prompts.INVESTIGATE.format(
            question=inquiry.question,
            so_far=prompts.lookups_so_far(known.observations) + prompts.hypotheses_so_far(known.hypotheses),
            rivals=prompts.CHOICES if inquiry.choices else prompts.RIVALS.format(others=inquiry.branches - 1),
            next_step=next_step,
            answer=prompts.answer_keys(bool(inquiry.choices)),
            quotes=prompts.QUOTES,
        )
        if not (reply := await self._ask(prompt, prompts.Judgement, shown)):
            return None
        reader = ReplyReader(inquiry, evidence)
        wanted = (
            reply["lookups"][:most_lookups] if levels_left and reply["progress"] == "look further" else []
        )
        hypotheses = reader.hypotheses(reply["hypotheses"], wanted, known)
        sides = (
            (reader.quotes([each["one"]]), reader.quotes([each["other"]])) for each in reply["conflicts"]
        )
        read = reader.answered(known, reply, hypotheses)
        has_failed = not read.choice and (reply["progress"] == "settled" or not levels_left)
        return replace(
            read,
            progress="not in the sources" if has_failed else reply["progress"],
            conflicts=tuple((one[0], other[0]) for one, other in sides if one and other and one != other),
            confidence=_confidence(read),
        )

    async def answer(
        self, known: Assessment, temperature: float = 0.0, thoughts: str = ""
    ) -> Assessment | None:
        inquiry = self.inquiry
        evidence, shown = for_reading(known.observations, known.observations, (), self.profile)
        posed, answer = (
            prompts.posed(inquiry.question, inquiry.choices),
            prompts.answer_keys(bool(inquiry.choices)),
        )
        prompt = f"{thoughts}{posed}\n\nReply in JSON, from the evidence alone.\n{answer}\n\n{prompts.QUOTES}"
        reply = await self._ask(prompt, prompts.PlainAnswer, shown, temperature)
        return ReplyReader(inquiry, evidence).answered(known, reply, known.hypotheses) if reply else None

    def _is_on_a_tight_budget(self) -> bool:
        ctx = self.inquiry.ctx
        model, budget = ctx.answer_model if self.final else ctx.model, ctx.budget
        least_cost = model.price.of(LEAST_TOKENS, 0) if model and model.price else 0.0
        is_short_of_money = budget.cost is not None and budget.cost < least_cost
        return is_short_of_money or (budget.tokens or LEAST_TOKENS) < LEAST_TOKENS

    async def _ask(self, prompt: str, form: Any, shown: Sequence[str], temperature: float = 0.0) -> Any:
        return await self.inquiry.ctx.ask(
            prompt,
            form,
            evidence=shown,
            temperature=temperature,
            max_tokens=REPLY_TOKENS,
            final=self.final,
        )


def _confidence(assessment: Assessment) -> float | None:
    """The model's probability for the weakest part's best answer. None if that answer is not supported."""
    best: dict[str, Hypothesis] = {}
    for each in assessment.hypotheses:
        if each.answer and each.standing != "ruled out":
            best.setdefault(each.part, each)
    if not best or any(each.standing != "supported" for each in best.values()):
        return None
    return min(each.probability or 0.0 for each in best.values())
