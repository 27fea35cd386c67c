"""What a small model is trusted with: short answers and one-token readouts over a few excerpts."""

import json
from collections.abc import Coroutine, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from branchwise.documents import Passage
from branchwise.investigation.citations import tidy
from branchwise.investigation.inquiry import Inquiry
from branchwise.investigation.judges.small import prompts
from branchwise.investigation.mentions import is_alike
from branchwise.investigation.presentation import in_brief
from branchwise.llm import Context
from branchwise.llm.multiple_choice import LETTERS, MultipleChoice
from branchwise.llm.open_question import Considered, OpenQuestion
from branchwise.llm.probabilities import ShortAnswer
from branchwise.llm.profile import Profile
from branchwise.llm.prompt_fitting import RequestDraft
from branchwise.llm.sampling import hinted, record
from branchwise.llm.second_reader import SecondReader

T = TypeVar("T")

REPLY_TOKENS = 120
LONGEST_TEXT = 160  # characters
LONGEST_SENTENCE = 400
MOST_LISTED = 3
LIKELY, SURE = 0.5, 0.9  # of a Yes
UNDECIDED = "The model did not finish thinking the evidence over."


@dataclass(frozen=True)
class SmallReader:
    """Each method returns None, or nothing, if the model's reply is of no use."""

    inquiry: Inquiry
    evidence: Sequence[Passage]
    profile: Profile
    final: bool  # whether it is the answer model

    @property
    def ctx(self) -> Context:
        return self.inquiry.ctx

    @property
    def second(self) -> SecondReader:
        """It is not shown the earlier turns, whose answers it would take for evidence."""
        text, profile = "\n".join(in_brief(self.evidence)), self.profile
        return SecondReader(self.ctx, profile.second_reader, text, self.inquiry.question, profile.reranker)

    def with_profile(self, **changes: Any) -> "SmallReader":
        return replace(self, profile=replace(self.profile, **changes))

    def among(self, options: Sequence[str], temperature: float = 0.0, thoughts: str = "") -> MultipleChoice:
        question = self._draft(thoughts, temperature)
        return MultipleChoice(self.ctx, question, options, self.second, self.profile.thinking, self.final)

    def affords(self, requests: int) -> bool:
        """Whether so many more requests are within the inquiry's allowance, where that applies."""
        is_exempt = self.final or any(each.doubtful for each in self.evidence)
        return is_exempt or self.ctx.requests_used + requests <= self.inquiry.requests

    async def if_allowed(self, request: Coroutine[Any, Any, T], requests: int = 1) -> T | None:
        """The result of a request that the judge can do without. The allowance or a limit gives None."""
        with closing(request):
            return await self.ctx.unless_limited(request) if self.affords(requests) else None

    async def answer(self, temperature: float = 0.0, thoughts: str = "") -> ShortAnswer | None:
        said = await OpenQuestion(self.ctx, self._draft(thoughts, temperature), final=self.final).answer()
        return said and said._replace(text=tidy(said.text))

    async def considered(self, thoughts: str = "") -> Considered | None:
        question = OpenQuestion(self.ctx, self._draft(thoughts), self.profile.thinking, self.final)
        said = await self.if_allowed(question.consider(), requests=2)
        return said and said._replace(answer=ShortAnswer(tidy(said.answer.text), said.answer.likelihood))

    async def best_answer(self, temperature: float = 0.0, thoughts: str = "") -> str | None:
        """An answer or a choice, by one reading. One that is no sample may be thought over."""
        if not (options := self.inquiry.choices[: len(LETTERS)]):
            said = await self.answer(temperature, thoughts)  # first, in case a limit ends the thought
            considered = None if temperature else await self.considered(thoughts)
            return considered.answer.text if considered else said and said.text
        if not temperature and (chances := await self.second.verdicts(options)):
            return options[chances.index(max(chances))]
        choice = self.among(options, temperature, thoughts)
        if not (readout := await choice.choose()):
            return None
        if temperature or not (self.profile.thinking or self.profile.second_reader):
            return options[readout.best]
        chances = (await choice.reconsider(readout)).final
        return options[chances.index(max(chances))]

    async def sentence(self) -> str:
        said = await self._ask(prompts.SENTENCE, str)
        return tidy(said) if said and len(said) <= LONGEST_SENTENCE else ""

    async def abstaining(self, options: Sequence[str]) -> str | None:
        """The option which says that the answer is not known. The evidence has no say in that."""
        prompt = prompts.WHICH_ABSTAINS.format(options=json.dumps(list(options), ensure_ascii=False))
        said = await self._ask(prompt, record(option=hinted(str, maxLength=LONGEST_TEXT)), alone=True)
        if not said or (option := said["option"]) not in options:
            return None
        confirmed = await self.check_alone(prompts.ABSTAINS.format(option=option))
        return option if (confirmed or 0) >= SURE else None

    async def descriptions(self, question: str) -> list[str]:
        """What a question describes in place of naming it. The evidence has no say in that."""
        form = hinted(list[str], items={"type": "string", "maxLength": LONGEST_TEXT}, maxItems=MOST_LISTED)
        said = await self._ask(f'{prompts.DESCRIPTIONS}"{question}"', record(descriptions=form), alone=True)
        return [text for text in map(tidy, said["descriptions"][:MOST_LISTED]) if text] if said else []

    async def texts(self, prompt: str, *keys: str) -> list[str]:
        """Short texts under these keys. A limit gives none."""
        form = record(**dict.fromkeys(keys, hinted(str, maxLength=LONGEST_TEXT)))
        return [text for text in map(tidy, (await self._ask(prompt, form) or {}).values()) if text]

    async def check(self, prompt: str) -> float | None:
        """The probability of Yes. A limit gives None."""
        return await self._chance_of_yes(self._draft(prompt))

    async def check_alone(self, prompt: str, evidence: Sequence[Passage] = ()) -> float | None:
        """As `check`, but the model sees neither the question nor any other evidence."""
        return await self._chance_of_yes(RequestDraft(prompt, in_brief(evidence)))

    async def denial(self, one: str, other: str) -> float:
        """The chance that one answer denies another, by the second reader or else the model. Or else even."""
        if (chance := await self.second.denial(one, other)) is not None:
            return chance
        agree = await self.check_alone(prompts.BOTH_AGREE.format(self.inquiry.question, one, other))
        return LIKELY if agree is None else 1 - agree

    async def is_same(self, text: str, answer: str) -> bool:
        """Whether the two are worded alike, and the second reader does not find them opposed."""
        return is_alike(self.inquiry, text, answer) and not await self.second.are_opposed(text, answer)

    async def backing(self, other: ShortAnswer | None, answer: str) -> float | None:
        """Another reader's likelihood if its answer holds this one, or lies mostly within it. Otherwise 0."""
        if not other:
            return None
        its, own = (self.inquiry.own_terms(each) or {each.casefold()} for each in (other.text, answer))
        overlaps = other.text and (own <= its or len(its & own) > len(its) / 2)
        return other.likelihood if overlaps and not await self.second.are_opposed(other.text, answer) else 0.0

    async def _chance_of_yes(self, draft: RequestDraft) -> float | None:
        readout = await self.if_allowed(self.ctx.read_out(draft, ("Yes", "No"), final=self.final))
        return readout.probabilities[0] if readout and readout.probabilities else None

    async def _ask(self, prompt: str, form: Any, *, alone: bool = False) -> Any:
        draft = RequestDraft(prompt, max_tokens=REPLY_TOKENS) if alone else self._draft(prompt)
        replied = await self.if_allowed(self.ctx.ask_with_reply(draft, form, final=self.final))
        return replied and replied[0]

    def _draft(self, prompt: str, temperature: float = 0.0) -> RequestDraft:
        asked = f"Question: {self.inquiry.question}\n\n{prompt}"
        shown = (*self.inquiry.background, *in_brief(self.evidence))
        return RequestDraft(asked, shown, max_tokens=REPLY_TOKENS, temperature=temperature, logprobs=True)
