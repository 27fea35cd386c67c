"""What a problem's functions may do that costs or has effects. All of it is metered and journalled."""

import asyncio
import inspect
import json
from collections.abc import Callable, Coroutine, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from branchwise.blocking import running_loop
from branchwise.documents import Passage, Sources
from branchwise.documents.prompt_injection import without_instructions
from branchwise.errors import InputError
from branchwise.llm.profile import profile_of
from branchwise.llm.prompt_fitting import RequestDraft
from branchwise.llm.reply_cache import ReplyCache
from branchwise.llm.sender import Sender
from branchwise.models import Model, Reply
from branchwise.search.effects import Effects, fingerprint
from branchwise.search.functions import call_in_thread
from branchwise.search.journal import Recorder
from branchwise.search.meter import Amount, Meter, Usage
from branchwise.search.states import fields_of, json_of

if TYPE_CHECKING:
    from branchwise.llm.structured_output import ReplyParser

FAULTS = {"length": "was cut off", "refusal": "was a refusal"}


class Context:
    """In an async function, await `ask`, `retrieve` and `once`. In a sync one they block."""

    def __init__(
        self,
        meter: Meter,
        effects: Effects,
        recorder: Recorder,
        *,
        model: Model | None,
        answer_model: Model | None,
        sources: Sources | None,
        branches: int | None,
        cache: ReplyCache | None = None,
    ) -> None:
        self.budget = meter.budget
        self.model = model
        self.answer_model = answer_model
        self.sources = sources
        self.branches = branches  # how many proposals the caller wants at a time, if they said
        self._meter = meter
        self._effects = effects
        self._recorder = recorder
        self._found: dict[str, list[Passage]] = {}  # by retrieval, to save rebuilding them from its record
        self._loop = asyncio.get_running_loop()
        self._senders = {
            id(each): Sender(each, meter, effects, recorder.warn, cache)
            for each in (model, answer_model)
            if each
        }

    @property
    def trusts_model(self) -> bool:
        """Whether the model's judgement may settle a matter. The embedded model's may not."""
        return profile_of(self.model).leads

    def ask(
        self,
        prompt: str,
        kind: Any = str,
        *,
        evidence: Iterable[Passage | str] | Passage = (),
        system: str = "",
        temperature: float = 0.0,
        max_tokens: int = 512,
        final: bool = False,
    ) -> Any:
        """The model's reply as a value of type `kind`, or None if it gave nothing usable in two tries.

        Asking the same thing again draws a new sample. `evidence` is fenced off from the prompt, and cut
        from its end to fit. `final` sends the request to the model that writes answers.
        """
        items = [evidence] if isinstance(evidence, str | Passage) else evidence
        quoted = tuple(item if isinstance(item, str) else item.text for item in items)
        draft = RequestDraft(prompt, quoted, system, None, max_tokens, temperature)

        async def value() -> Any:
            return (await self.ask_with_reply(draft, kind, final=final))[0]

        return self._await_or_block(value())

    def retrieve(
        self, query: str, limit: int = 5, *, source: str | None = None, screened: bool = True
    ) -> Any:
        """The best passages for `query`, from one `source` if it is named. A repeat costs nothing.

        Text that gives orders to a model is cut out, with a warning, unless `screened` is false.
        """

        async def passages() -> list[Passage]:
            found = await self._retrieve(query, limit, source)
            return [part for each in found for part in self._screened(each)] if screened else found

        return self._await_or_block(passages())

    def once(self, key: Any, action: Callable[[], Any]) -> Any:
        """What `action()` gave the first time that this run met `key`, as it reads back from JSON."""
        return self._await_or_block(self._once(key, action))

    def warn(self, message: str) -> None:
        if running_loop() is self._loop:
            self._recorder.warn(message)
        else:
            self._loop.call_soon_threadsafe(self._recorder.warn, message)

    async def ask_with_reply(
        self, draft: RequestDraft, kind: Any, *, final: bool = False
    ) -> tuple[Any, Reply | None]:
        """`ask`, for those who need the reply itself as well as its value."""
        from branchwise.llm.structured_output import parser_for  # pydantic is slow to import

        model = self.answer_model if final else self.model
        if model is None:
            raise InputError("This problem needs a model, and the model is `none`.")
        parser = parser_for(kind)
        draft = replace(draft, schema=parser.schema)
        for last_try in (False, True):
            if not (reply := await self._senders[id(model)].send(draft)):
                break
            try:
                return _read(reply, parser), reply
            except ValueError as fault:
                if last_try or not self._meter.affords(Amount(calls=1)):
                    self.warn(f"A reply from {model.name} {fault}, so it counts as unknown.")
                    break
            if reply.finish == "length":
                draft = replace(draft, max_tokens=2 * draft.max_tokens)
        return None, None

    async def close(self) -> None:
        for sender in self._senders.values():
            await sender.close()

    async def _retrieve(self, query: str, limit: int, source: str | None) -> list[Passage]:
        if not (sources := self.sources):
            raise InputError("This problem retrieves evidence, so it needs sources or a retriever.")
        request = {"query": query, "limit": limit, "source": source}
        key = fingerprint("retrieval", request)

        async def search() -> None:
            with self._meter.reserve(Amount(retrievals=1)):
                try:
                    found = self._found[key] = await sources.search(query, limit, source=source)
                except BaseException:
                    self._effects.record("retrieval", None, request, None, Usage(retrievals=1))
                    raise
                self._effects.record("retrieval", key, request, [*map(fields_of, found)], Usage(retrievals=1))

        stored = await self._effects.once(key, search)
        return list(self._found.get(key) or (Passage(**fields) for fields in stored))

    def _screened(self, passage: Passage) -> tuple[Passage, ...]:
        if (parts := without_instructions(passage)) != (passage,):
            place = ", ".join(filter(None, (passage.source, passage.locator)))
            self.warn(f"Text that seems to give orders to a model was screened: {place}.")
        return parts

    async def _once(self, name: Any, action: Callable[[], Any]) -> Any:
        from pydantic_core import to_jsonable_python

        key = fingerprint("action", json_of(name))

        async def act() -> None:
            self._meter.require(Amount())
            quick = inspect.iscoroutinefunction(action)
            value = await (action() if quick else call_in_thread(action))
            stored = json.loads(json.dumps(value, default=to_jsonable_python))
            self._effects.record("action", key, json_of(name), stored, Usage())

        return await self._effects.once(key, act)

    def _await_or_block(self, work: Coroutine[Any, Any, Any]) -> Any:
        if running_loop() is self._loop:
            return work
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()


def _read(reply: Reply, parser: "ReplyParser") -> Any:
    if reply.finish in FAULTS:
        raise ValueError(FAULTS[reply.finish])
    return parser.read(reply.text)
