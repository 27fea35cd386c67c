"""Has a small model answer a question in a few words, at once or after thinking."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from branchwise.documents.terms import normalised
from branchwise.llm.context import Context
from branchwise.llm.probabilities import ShortAnswer, likelihood
from branchwise.llm.prompt_fitting import RequestDraft
from branchwise.llm.sampling import hinted, record

# If this lists kinds of answer, such as a name or Yes, the model gives the wrong kind.
ANSWER = "Reply in JSON with the answer alone, as a name or phrase."
UNKNOWN, SILENT = "unknown", "does not tell"
CONSIDER = f'If the evidence {SILENT}, say "{UNKNOWN}". Answer in a few words.'
LONGEST_ANSWER = 160  # characters
CUT = "..."  # ends an answer that ran out of room


class Considered(NamedTuple):
    answer: ShortAnswer  # its text is empty if the model finds that the evidence does not tell
    is_undecided: bool  # whether its thought was cut off


@dataclass(frozen=True)
class OpenQuestion:
    """Each method returns None if the model's reply is of no use."""

    ctx: Context
    question: RequestDraft  # the instruction follows its prompt
    thinking: int = 0  # tokens
    final: bool = False  # whether to ask the answer model

    async def answer(self) -> ShortAnswer | None:
        return await self._read_answer(self._instructed(ANSWER))

    async def consider(self) -> Considered | None:
        """Think, and then answer. That takes two requests, and a model that thinks."""
        thought = await self.ctx.think(self._instructed(CONSIDER), self.thinking, self.final)
        if not (thought and (said := await self._read_answer(thought.draft))):
            return None
        is_unknown = self._declines(normalised(said.text))
        if is_unknown and not thought.is_finished:
            return None  # it had yet to find out
        return Considered(ShortAnswer("") if is_unknown else said, not thought.is_finished)

    def _declines(self, said: str) -> bool:
        """Whether it has the instruction's words for that. The evidence's own "unknown host" is an answer."""
        evidence = normalised(" ".join(self.question.evidence))
        return said == UNKNOWN or any(each in said and each not in evidence for each in (UNKNOWN, SILENT))

    async def _read_answer(self, draft: RequestDraft) -> ShortAnswer | None:
        form = record(short_answer=hinted(str, maxLength=LONGEST_ANSWER))
        said, reply = await self.ctx.ask_with_reply(draft, form, final=self.final)
        if not reply:
            return None
        text = said["short_answer"]
        whole_words = text.rsplit(" ", 1)[0] + CUT if len(text) >= LONGEST_ANSWER else text
        return ShortAnswer(whole_words, likelihood(reply, text))

    def _instructed(self, instruction: str) -> RequestDraft:
        return replace(self.question, prompt=self.question.prompt + instruction)
