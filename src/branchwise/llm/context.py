"""The `ctx` that a problem's functions receive: metered, journalled access to models and sources."""

import asyncio
import inspect
import json
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from branchwise.blocking import running_loop
from branchwise.documents import Passage, Sources
from branchwise.documents.lookups import Action, Lookup, perform
from branchwise.documents.prompt_injection import without_instructions
from branchwise.errors import BranchwiseError, InputError
from branchwise.llm.probabilities import Readout, read_choice
from branchwise.llm.profile import profile_of
from branchwise.llm.prompt_fitting import FENCE_TAG, RequestDraft
from branchwise.llm.reply_cache import ReplyCache
from branchwise.llm.sender import Sender
from branchwise.models import Model, Reply
from branchwise.models.chat_format import END_THINK, THINK
from branchwise.search.budget import LimitReached
from branchwise.search.effects import Effects, fingerprint
from branchwise.search.feedback import Feedback, current_feedback
from branchwise.search.functions import call_in_thread
from branchwise.search.journal import Recorder
from branchwise.search.meter import Amount, Meter, Usage
from branchwise.search.states import fields_of, json_of

if TYPE_CHECKING:
    from branchwise.llm.structured_output import ReplyParser

T = TypeVar("T")

FAULTS = {"length": "was cut off", "refusal": "was a refusal"}
WRAP_UP_SECONDS = 0.3  # for the caller to return what it has, before the deadline cancels it too


class Thought(NamedTuple):
    draft: RequestDraft  # whose reply follows on from the thought
    is_finished: bool  # and not cut off


class Context:
    """A run's models, sources and side effects.

    In an async function, await `ask`, `retrieve`, `look_up` and `once`. In a sync one they block.
    """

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
        self.branches = branches  # proposals wanted from each state; None if not set
        self.tokens_used = 0  # by the replies so far. Unlike the meter, it starts again when a run resumes
        self.requests_used = 0  # counted likewise
        self.ran_late = False  # whether the deadline cut short work that was to be done `unless_limited`
        self._meter = meter
        self._effects = effects
        self._recorder = recorder
        self._found: dict[str, list[Passage]] = {}  # by retrieval key, to avoid rebuilding them from JSON
        self._loop = asyncio.get_running_loop()
        self._senders = {
            id(each): Sender(each, meter, effects, recorder.warn, cache)
            for each in (model, answer_model)
            if each
        }

    @property
    def trusts_model(self) -> bool:
        """Whether the model is strong enough for its judgement to decide. False for the embedded model."""
        return profile_of(self.model).trusted

    @property
    def feedback(self) -> Feedback:
        """What `check` and `score` said of the state that `propose` was given, and of its siblings."""
        return current_feedback()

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
        """Return the model's reply as a value of type `kind`, or None if two tries gave nothing usable.

        Repeating a request draws a new sample. `evidence` is fenced off from the prompt, and cut from its end
        to fit. `final` uses the answer model.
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
        """Return the best passages for `query`, from one `source` if it is named. A repeat is free.

        Suspected prompt injections are removed, with a warning, unless `screened` is false.
        """

        request = {"query": query, "limit": limit, "source": source}
        found = self.fetch(request, lambda sources: sources.search(query, limit, source=source), screened)
        return self._await_or_block(found)

    def look_up(self, action: Action, target: str = "", source: str = "", *, screened: bool = True) -> Any:
        """Return the passages that a `Lookup` finds. It costs and is screened as `retrieve` is.

        A passage with no `source` is the lookup's own note: a count, a list of files, or why it failed.
        """
        lookup = Lookup(action, target, source)
        request = {"query": str(lookup), **fields_of(lookup)}
        return self._await_or_block(self.fetch(request, partial(perform, lookup), screened))

    def once(self, key: Any, action: Callable[[], Any]) -> Any:
        """Call `action` once for each `key`, even across resumes, and return its result as read from JSON."""
        return self._await_or_block(self._once(key, action))

    def warn(self, message: str) -> None:
        """Add a warning to the run's result. It may be called from any thread."""
        if running_loop() is self._loop:
            self._recorder.warn(message)
        else:
            self._loop.call_soon_threadsafe(self._recorder.warn, message)

    async def ask_with_reply(
        self, draft: RequestDraft, kind: Any, *, final: bool = False
    ) -> tuple[Any, Reply | None]:
        """Like `ask`, but return the raw reply as well as its value. Both are None on failure."""
        from branchwise.llm.structured_output import parser_for  # pydantic is slow to import

        model, parser = self._model_for(final), parser_for(kind)
        draft = replace(draft, schema=parser.schema)
        for last_try in (False, True):
            if not (reply := await self._send(draft, final)):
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

    async def read_out(
        self, draft: RequestDraft, labels: Sequence[str], *, final: bool = False
    ) -> Readout | None:
        """Return which of some one-token labels the model replies with, or None if it names none."""
        if not (reply := await self._send(replace(draft, max_tokens=1, logprobs=True), final)):
            return None
        if not (readout := read_choice(reply, labels, sampled=draft.temperature > 0)):
            self.warn(f"A reply from {self._model_for(final).name} named no option, so it counts as unknown.")
        return readout

    async def think(self, draft: RequestDraft, tokens: int, final: bool = False) -> Thought | None:
        """Have the model think for at most so many tokens, if a request will be left for its reply."""
        if not (tokens and self._meter.affords(Amount(calls=2))):
            return None
        start = f"{THINK}\nOkay,"  # left to begin, it often thinks nothing
        reply = await self._send(replace(draft, opening=start, max_tokens=tokens, logprobs=False), final)
        if not (reply and (thought := FENCE_TAG.sub("(", reply.text.rstrip()))):
            return None
        opening = f"{start}{thought}\n{END_THINK}\n{draft.opening}"
        return Thought(replace(draft, opening=opening), reply.finish == "stop")

    async def unless_limited(self, work: Awaitable[T]) -> T | None:
        """Return the result of work that its caller can do without. Any limit gives a warning, and None."""
        try:
            return await self._meter.in_time(work, early=WRAP_UP_SECONDS)
        except LimitReached as limit:
            self.warn(str(limit))
            self.ran_late |= limit.stop == "deadline"
            return None

    async def preload(self) -> None:
        """Start the model ahead of its first request. That request reports any failure."""
        with suppress(BranchwiseError):
            await self._senders[id(self._model_for(final=False))].open()

    async def close(self) -> None:
        """Close the models that this run opened."""
        for sender in self._senders.values():
            await sender.close()

    async def fetch(
        self, request: dict[str, Any], find: Callable[[Sources], Awaitable[list[Passage]]], screened: bool
    ) -> list[Passage]:
        """Return what `find` finds, as one metered retrieval that is journalled under `request`."""
        if not (sources := self.sources):
            raise InputError("This problem retrieves evidence, so it needs sources or a retriever.")
        key = fingerprint("retrieval", request)

        async def search() -> None:
            with self._meter.reserve(Amount(retrievals=1)):
                try:
                    found = self._found[key] = await find(sources)
                except BaseException:
                    self._effects.record("retrieval", None, request, None, Usage(retrievals=1))
                    raise
                self._effects.record("retrieval", key, request, [*map(fields_of, found)], Usage(retrievals=1))

        stored = await self._effects.once(key, search)
        found = list(self._found.get(key) or (Passage(**fields) for fields in stored))
        return [part for each in found for part in self._screened(each)] if screened else found

    async def _send(self, draft: RequestDraft, final: bool) -> Reply | None:
        reply = await self._senders[id(self._model_for(final))].send(draft)
        if reply:
            self.requests_used += 1
            guessed = (draft.evidence_bytes + len(draft.prompt) + len(reply.text)) // 4
            self.tokens_used += (
                reply.input_tokens + (reply.output_tokens or 0) if reply.input_tokens else guessed
            )
        return reply

    def _model_for(self, final: bool) -> Model:
        if not (model := self.answer_model if final else self.model):
            raise InputError("This problem needs a model, and the model is `none`.")
        return model

    def _screened(self, passage: Passage) -> tuple[Passage, ...]:
        if (parts := without_instructions(passage)) != (passage,):
            place = ", ".join(filter(None, (passage.source, passage.locator)))
            self.warn(f"Text that seems to give orders to a model was screened: {place}.")
        return parts

    async def _once(self, name: Any, action: Callable[[], Any]) -> Any:
        key = fingerprint("action", json_of(name))

        async def act() -> None:
            self._meter.require(Amount())
            quick = inspect.iscoroutinefunction(action)
            value = await (action() if quick else call_in_thread(action))
            stored = json.loads(json.dumps(value, default=_jsonable))
            self._effects.record("action", key, json_of(name), stored, Usage())

        return await self._effects.once(key, act)

    def _await_or_block(self, work: Coroutine[Any, Any, Any]) -> Any:
        """On the run's event loop, return `work` to be awaited. On another thread, wait for its result."""
        if running_loop() is self._loop:
            return work
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()


def _jsonable(value: Any) -> Any:
    from pydantic_core import to_jsonable_python  # slow to import

    return to_jsonable_python(value)


def _read(reply: Reply, parser: "ReplyParser") -> Any:
    if reply.finish in FAULTS:
        raise ValueError(FAULTS[reply.finish])
    return parser.read(reply.text)
