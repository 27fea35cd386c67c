"""Puts questions about a text to a Flan-T5 model, in the forms that it was trained on.

It reads ten times as fast as the embedded model, and wording misleads it more easily.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from string import ascii_uppercase
from typing import Any, TypeVar

from branchwise.documents.terms import normalised
from branchwise.llm.auxiliary import rerank, with_model
from branchwise.llm.context import Context
from branchwise.llm.probabilities import ShortAnswer, geometric_mean

T = TypeVar("T")

ANSWER = "{text}\n\nAnswer this question: {question}"
ANSWER_IF_ANY = (
    'Read this and answer the question. If the question is unanswerable, say "unanswerable".\n\n'
    "{text}\n\nQuestion: {question}"
)
CHOICE = "{text}\n\nQuestion: {question}\nOptions:\n{options}\nAnswer with the letter."
ENTAILMENT = (
    '{text}\n\nBased on the paragraph above can we conclude that "{claim}"?\n\n'
    "OPTIONS:\n- Yes\n- It's impossible to say\n- No"
)
TRUTH = "{text}\n\nIs it true that {claim}?\n\nOPTIONS:\n- yes\n- no"
VERDICTS = TRUE, FALSE, UNKNOWN = range(3)
VERDICT = "The claim was checked against the evidence. The result: {option}."
MEANS_TRUE, MEANS_FALSE = 0.5, 0.8  # the least chances, for an option to be that verdict
MAY_DENY, OPPOSED = 0.3, 0.7  # the least chances of a denial, for a doubt and for a disagreement
RELEVANT = 4  # the reranker's score that leaves entailment's odds as they are
RELEVANCE_WEIGHT = 0.4  # in log-odds, for each point of that score


@dataclass(frozen=True)
class SecondReader:
    """Each method returns None if there is no such model, or it cannot read the text."""

    ctx: Context
    model: str | None
    text: str
    question: str
    reranker: str | None = None

    async def answer(self, *, may_decline: bool = False) -> ShortAnswer | None:
        """Its text is empty if it declines."""
        prompt = (ANSWER_IF_ANY if may_decline else ANSWER).format(text=self.text, question=self.question)
        text, likelihood = await self._run(lambda model: model.reply(prompt)) or ("", None)
        return ShortAnswer("" if text == "unanswerable" else text, likelihood) if text else None

    async def compare(self, options: Sequence[str]) -> list[float] | None:
        """Each option's probability, over both orders of the list."""

        async def chances(ordered: Sequence[str]) -> list[float] | None:
            listed = "\n".join(map("({}) {}".format, ascii_uppercase, ordered))
            prompt = CHOICE.format(text=self.text, question=self.question, options=listed)
            return await self._run(lambda model: model.chances(prompt, ascii_uppercase[: len(options)]))

        forward, backward = await chances(options), await chances(options[::-1])
        return geometric_mean(forward, backward[::-1]) if forward and backward else None

    async def verdicts(self, options: Sequence[str]) -> list[float] | None:
        """Each option's probability by entailment, if the question is a claim and they are verdicts on it."""
        if "?" in self.question or not 2 <= len(options) <= len(VERDICTS):
            return None
        meanings = [
            await replace(self, text=VERDICT.format(option=each)).entailment("The claim is true.")
            or [0.0, 0.0]
            for each in options
        ]
        true, false = (max(range(len(options)), key=lambda n: meanings[n][each]) for each in (TRUE, FALSE))
        if meanings[true][TRUE] < MEANS_TRUE or meanings[false][FALSE] < MEANS_FALSE:
            return None
        may_be_unknown = len(options) == len(VERDICTS)
        found = await (self._on_claim() if may_be_unknown else self.entailment(self.question))
        if found and not may_be_unknown and found[UNKNOWN] == max(found):
            return None  # no option says so
        return found and [found[{true: TRUE, false: FALSE}.get(n, UNKNOWN)] for n in range(len(options))]

    async def entailment(self, claim: str) -> list[float] | None:
        """The probability of each of the `VERDICTS` on a claim."""
        prompt = ENTAILMENT.format(text=self.text, claim=claim)
        return await self._run(lambda model: model.chances(prompt, ("Yes", "No", "It's impossible to say")))

    async def contradicts(self, claim: str) -> bool:
        """Whether the text more likely than not says that the claim is false."""
        chances = await self.entailment(claim)
        return chances is not None and chances[FALSE] > 1 / 2

    async def denial(self, one: str, other: str) -> float | None:
        """The probability that the longer of two answers denies the other. It reads those alone."""
        if normalised(one) == normalised(other):
            return 0.0
        claim, premise = (f"{self.question} {each}" for each in sorted((one, other), key=len))
        chances = await replace(self, text=premise).entailment(claim)
        return None if chances is None else chances[FALSE]

    async def are_opposed(self, one: str, other: str) -> bool:
        """Whether it is sure that one answer denies the other."""
        return (await self.denial(one, other) or 0) >= OPPOSED

    async def _on_claim(self) -> list[float] | None:
        """The probability of each of the `VERDICTS`, where the question is a claim.

        Entailment says whether the text settles it, which is less likely the less the text is about it.
        A plain question tells true from false better.
        """
        if not (entailed := await self.entailment(self.question)):
            return None
        prompt = TRUTH.format(text=self.text, claim=self.question.rstrip("."))
        sides = await self._run(lambda model: model.chances(prompt, ("yes", "no")))
        settled = [(1 - entailed[UNKNOWN]) * each for each in sides] if sides else entailed[:UNKNOWN]
        scores = await rerank(self.ctx, self.reranker, self.question, self.text.split("\n\n"))
        unknown = entailed[UNKNOWN] * math.exp(RELEVANCE_WEIGHT * (RELEVANT - max(scores or [RELEVANT])))
        return [each / (sum(settled) + unknown) for each in (*settled, unknown)]

    async def _run(self, use: Callable[[Any], T]) -> T | None:
        from branchwise.models.auxiliary.t5 import load_t5  # numpy is slow to import

        return await with_model(self.ctx, self.model, load_t5, use)
