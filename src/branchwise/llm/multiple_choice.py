"""Puts lettered options to a small model, and reads its probability for each from one token."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from string import ascii_uppercase
from typing import NamedTuple

from branchwise.llm.context import Context, Thought
from branchwise.llm.probabilities import Readout, geometric_mean
from branchwise.llm.prompt_fitting import RequestDraft
from branchwise.llm.second_reader import SecondReader

LETTERS = ascii_uppercase
WHICH = "\n\nWhich is the most likely? Reply with its letter."
# Left to begin its own reply, the model often starts a sentence, and the few letters favour "none of these".
OPENING = "Option"


class Opinion(NamedTuple):
    """Each option's probability."""

    unaided: list[float]  # by the model alone, on the first evidence. Empty if its server gives none
    final: list[float]
    is_undecided: bool = False  # whether its thought was cut off


@dataclass(frozen=True)
class MultipleChoice:
    """The model favours some places in a list, so any reading after the first has the list reversed."""

    ctx: Context
    question: RequestDraft  # the options follow its prompt
    options: Sequence[str]
    second: SecondReader
    thinking: int = 0  # tokens, before it chooses again
    final: bool = False  # whether to ask the answer model

    async def choose(self) -> Readout | None:
        return await self._read_letter(self._listing(self.options))

    async def reconsider(self, first: Readout) -> Opinion:
        """Choose again. A thought that comes to its end decides, and otherwise each reading has a say."""
        if not (before := first.probabilities):
            return Opinion([], [float(place == first.best) for place in range(len(self.options))])
        thinking = self.ctx.think(self._listing(self.options[::-1]), self.thinking, self.final)
        thought = await self.ctx.unless_limited(thinking)
        later = await self._choose_backwards(thought)
        if later and thought and thought.is_finished:
            return Opinion(before, later)
        own = geometric_mean(before, later or before)
        joint = geometric_mean(own, await self.second.compare(self.options) or own)
        return Opinion(before if thought else own, joint, bool(thought and not thought.is_finished))

    async def pooled_with(self, earlier: Opinion) -> Opinion:
        """Choose once, and join that with the opinion that other evidence gave."""
        later = await self._choose_backwards()
        return earlier._replace(final=geometric_mean(earlier.final, later or earlier.final))

    async def _choose_backwards(self, after: Thought | None = None) -> list[float]:
        draft = after.draft if after else self._listing(self.options[::-1])
        readout = await self.ctx.unless_limited(self._read_letter(draft))
        return readout.probabilities[::-1] if readout and readout.probabilities else []

    async def _read_letter(self, draft: RequestDraft) -> Readout | None:
        return await self.ctx.read_out(draft, LETTERS[: len(self.options)], final=self.final)

    def _listing(self, options: Sequence[str]) -> RequestDraft:
        lettered = "\n".join(map("{}. {}".format, LETTERS, options))
        return replace(self.question, prompt=self.question.prompt + lettered + WHICH, opening=OPENING)
