"""The model's part: it reads numbered exhibits, may ask for more, and names a cause."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal

from branchwise.llm import Context
from branchwise.llm.profile import profile_of
from branchwise.masking import mask
from branchwise.models import Model
from branchwise.search.budget import LimitReached
from branchwise.search.citation import Citation

UNDETERMINED = "undetermined"
MOST_ROUNDS = 3
MOST_INSPECTED = 5
VERSION = "2"
_REFERENCES = re.compile(r"(?:(?:,? and|,)? ?[\[(](?:[xe]\d+[, ]*)+[\])])+")

ASK = """The incident: {symptom}

{task} Explain in at most {length}, and list the exhibits that show it."""
ASK_FOR_MORE = """
If the exhibits are not enough, give your best guess and ask for more{inspect}: put words to look for in the \
files in `search`. Otherwise leave {blank} empty."""


@dataclass(frozen=True, slots=True)
class Exhibit:
    text: str
    citations: tuple[Citation, ...] = ()

    @classmethod
    def of(cls, citation: Citation) -> "Exhibit":
        return cls(f"{citation.source}, {citation.locator}: {citation.quote}", (citation,))


@dataclass(frozen=True, slots=True)
class Opinion:
    model: str
    cause: str
    explanation: str
    citations: tuple[Citation, ...]
    rivals: tuple[tuple[str, str], ...] = ()  # each with the reason against it


@dataclass
class Consultation:
    symptom: str
    task: str
    exhibits: list[Exhibit]
    options: Sequence[str] = ()  # with none, the model words the cause itself
    inspect: Callable[[str], Iterable[Exhibit]] | None = None  # all that is known of one option
    _latest: Opinion | None = field(default=None, init=False)

    async def opinion(self, ctx: Context) -> Opinion | None:
        """The last that a model gave. The request held back for the answer goes to the answer model, if it
        is another and no weaker, or to a model that a limit kept silent."""
        reviewer, writer = ctx.model, ctx.answer_model
        is_owed = writer is not reviewer and not (
            reviewer and writer and profile_of(reviewer).trusted > profile_of(writer).trusted
        )
        try:
            if reviewer:
                await self._ask(ctx, reviewer, final=False)
        except LimitReached:
            is_owed |= self._latest is None
        if writer and is_owed:
            with suppress(LimitReached):
                await self._ask(ctx, writer, final=True)
        return self._latest

    async def _ask(self, ctx: Context, model: Model, *, final: bool) -> None:
        thorough = profile_of(model).trusted
        for rounds_left in reversed(range(MOST_ROUNDS if thorough and not final else 1)):
            reply = await ctx.ask(
                self._prompt(thorough, may_ask=rounds_left > 0),
                self._form(thorough, may_ask=rounds_left > 0),
                evidence=[f"[x{number}] {each.text}" for number, each in enumerate(self.exhibits, 1)],
                max_tokens=700 if thorough else 200,
                final=final,
            )
            if reply is None:
                return
            self._latest = self._opinion(model.name, reply)
            if not rounds_left or not await self._fetched_more(reply, ctx):
                return

    def _prompt(self, thorough: bool, *, may_ask: bool) -> str:
        prompt = ASK.format(
            symptom=mask(self.symptom),
            task=self.task,
            length="three sentences" if thorough else "two sentences",
        )
        if self.options:
            prompt += f"\nThe cause is one of: {'; '.join(self.options)}."
        if may_ask:
            inspect = ", naming suspects in `inspect` or" if self.inspect else ""
            prompt += ASK_FOR_MORE.format(inspect=inspect, blank="those" if self.inspect else "it")
        return prompt

    def _form(self, thorough: bool, *, may_ask: bool) -> Any:
        from pydantic import Field, create_model

        def some_of(names: Iterable[str], most: int) -> Any:
            name: Any = Literal[tuple(names)]
            return list[name], Field([], json_schema_extra={"maxItems": most})

        def words(most: int, default: Any = ...) -> Any:
            """A small model rambles until it is cut off, unless its grammar stops it."""
            return str, Field(default, json_schema_extra=None if thorough else {"maxLength": most})

        cause: Any = (Literal[tuple(self.options)], ...) if self.options else words(80)
        fields: dict[str, Any] = {"explanation": words(300, "")} if thorough or not self.options else {}
        fields["cause"] = cause
        fields["exhibits"] = some_of((f"x{number}" for number in range(1, len(self.exhibits) + 1)), 3)
        if thorough and not self.inspect:
            rival = create_model("Rival", cause=cause, why_not=(str, ""))
            fields["rivals"] = list[rival], []  # type: ignore[valid-type]
        if may_ask:
            fields["search"] = str, ""
            fields |= {"inspect": some_of(self.options, MOST_INSPECTED)} if self.inspect else {}
        return create_model("Diagnosis", **fields)

    def _opinion(self, model: str, reply: Any) -> Opinion:
        cited = (
            citation for name in reply.exhibits for citation in self.exhibits[int(name[1:]) - 1].citations
        )
        rivals = tuple((rival.cause, rival.why_not) for rival in getattr(reply, "rivals", ()))
        # Exhibit numbers mean nothing to a reader, and a footnote that a model made up would mislead.
        explanation = _REFERENCES.sub("", getattr(reply, "explanation", "")).strip()
        return Opinion(model, reply.cause.strip(), explanation, tuple(dict.fromkeys(cited)), rivals)

    async def _fetched_more(self, reply: Any, ctx: Context) -> bool:
        found = []
        if self.inspect:
            found += [exhibit for name in reply.inspect[:MOST_INSPECTED] for exhibit in self.inspect(name)]
        if reply.search.strip():
            found += [Exhibit.of(passage.cite()) for passage in await ctx.retrieve(reply.search)]
        fresh = [exhibit for exhibit in dict.fromkeys(found) if exhibit not in self.exhibits]
        self.exhibits[:0] = fresh  # first, since a full window drops the last
        return bool(fresh)
