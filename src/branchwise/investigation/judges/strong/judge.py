"""A strong model compares, revises and adds hypotheses, and chooses lookups, in one request a level."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from branchwise.documents.lookups import Lookup
from branchwise.investigation.hypotheses import Assessment, Observation
from branchwise.investigation.inquiry import Inquiry
from branchwise.investigation.judges.strong import prompts
from branchwise.investigation.judges.strong.replies import ReplyReader
from branchwise.investigation.presentation import for_reading, within
from branchwise.investigation.survey import survey
from branchwise.llm.profile import Profile

WHOLE_SOURCES = 2  # times the profile's reading: sources up to this size are simply read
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
        best = within([*trail, *found], reading)
        observations = [Observation(Lookup("search", inquiry.question), tuple(best))]
        # A cap counts a token for each byte, and a window holds two bytes or more in each.
        paid_for, window = self._room()
        fitting = min(WHOLE_SOURCES * reading, (paid_for - LEAST_TOKENS) / 2, 2 * (window - REPLY_TOKENS))
        if whole := await inquiry.everything(int(fitting)):
            return [*observations, whole]
        for choice in inquiry.choices:
            about_it = await inquiry.search(query := f"{inquiry.question} {choice}", 2)
            observations.append(Observation(Lookup("search", query), tuple(about_it)))
        return [*observations, *([] if found else [await inquiry.look_up(Lookup("list"))])]

    async def assess(
        self, known: Assessment, new: Sequence[Observation], levels_left: int
    ) -> Assessment | None:
        if self._room()[0] < LEAST_TOKENS:
            self.inquiry.ctx.warn("So small a budget buys plain RAG: no rival answers were weighed.")
            return await self.answer(known)
        inquiry, quoted = self.inquiry, [quote for each in known.hypotheses for quote in each.quotes]
        evidence, shown = for_reading(known.observations, new, quoted, self.profile)
        rounds = 0 if known.has_tried(Inquiry.EVERYTHING) else levels_left
        prompt = prompts.investigate(inquiry, known, rounds)
        if not (reply := await self._ask(prompt, prompts.Judgement, shown)):
            return None
        may_look = rounds > 0 and reply["progress"] == "look further"
        wanted = reply["lookups"][: prompts.most_lookups(inquiry)] if may_look else []
        read = ReplyReader(inquiry, evidence).judgement(known, reply, wanted)
        return read if read.choice or may_look else replace(read, progress="not in the sources")

    async def answer(
        self, known: Assessment, temperature: float = 0.0, thoughts: str = ""
    ) -> Assessment | None:
        inquiry = self.inquiry
        evidence, shown = for_reading(known.observations, known.observations, (), self.profile)
        reply = await self._ask(thoughts + prompts.plain(inquiry), prompts.PlainAnswer, shown, temperature)
        return ReplyReader(inquiry, evidence).answer(known, reply) if reply else None

    def _room(self) -> tuple[float, float]:
        """The tokens that the caps would pay for, and those that the window holds."""
        ctx = self.inquiry.ctx
        model, budget = ctx.answer_model if self.final else ctx.model, ctx.budget
        assert model
        price = model.price.of(1, 0) if model.price else 0.0
        paid_for = budget.cost / price if budget.cost is not None and price else math.inf
        return min(paid_for, budget.tokens or math.inf), model.window or math.inf

    async def _ask(self, prompt: str, form: Any, shown: Sequence[str], temperature: float = 0.0) -> Any:
        shown = [*self.inquiry.background, *shown]
        return await self.inquiry.ctx.ask(
            prompt, form, evidence=shown, temperature=temperature, max_tokens=REPLY_TOKENS, final=self.final
        )
