"""Records replies, retrievals and actions, so that a resumed run replays them and does not pay again."""

import asyncio
import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from branchwise.search.functions import working_on
from branchwise.search.journal import Event, Journal
from branchwise.search.meter import Meter, Usage
from branchwise.search.states import fields_of

NodeIds = tuple[int, ...]  # the nodes that a request was about

_canonical = json.JSONEncoder(sort_keys=True).encode


class Effects:
    """A run's effects by key. Those in `past` are charged to the meter and replayed."""

    def __init__(self, journal: Journal, meter: Meter, past: Iterable[Event] = ()) -> None:
        self._journal = journal
        self._meter = meter
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        recorded = [event.data for event in past if event.kind == "effect"]
        for effect in recorded:
            meter.charge(Usage(**effect["usage"]))
        replayed = [effect for effect in recorded if effect["key"] and not is_unanswered(effect)]
        self._values: dict[str, Any] = {effect["key"]: effect["value"] for effect in replayed}
        self.samples = SampleCounter(replayed)

    async def once(self, key: str, perform: Callable[[], Awaitable[None]]) -> Any:
        """Return the value recorded under `key`.

        If there is none, await `perform`, which must `record` it.
        """
        async with self._turns[key]:
            if key not in self._values:
                await perform()
                await asyncio.sleep(0)  # replies that arrive together share a commit
            self._journal.commit()
        return self._values[key]

    def record(self, kind: str, key: str | None, request: Any, value: Any, spent: Usage) -> None:
        """Journal an effect and charge its usage. A `key` of None marks a failure, which is not replayed."""
        effect = {
            "kind": kind,
            "key": key,
            "nodes": [node.id for node in working_on.get()],
            "request": request,
            "value": value,
            "usage": fields_of(spent),
        }
        write = self._journal.append if key is None else self._journal.queue  # `once` commits the rest
        write("effect", effect)
        self._meter.charge(spent)
        if key is not None:
            self._values[key] = value


class SampleCounter:
    """Numbers the repeats of a request, so that each draws a new sample.

    When several nodes make the same request, timing decides which gets which number. On resuming, each node
    gets the numbers that it had before, so that the search follows its record.
    """

    def __init__(self, recorded: Iterable[dict[str, Any]]) -> None:
        drawn: defaultdict[str, dict[NodeIds, list[int]]] = defaultdict(dict)
        for effect in recorded:
            if effect["kind"] == "reply":
                request, _, number = effect["key"].rpartition("/")
                drawn[request].setdefault(tuple(effect["nodes"]), []).append(int(number))
        # A request that only one node made is not tied to it, as a wider search may renumber the nodes.
        self._owed = {request: askers for request, askers in drawn.items() if len(askers) > 1}
        self._taken = {
            (request, number)
            for request, askers in self._owed.items()
            for numbers in askers.values()
            for number in numbers
        }
        self._next: Counter[str] = Counter()

    def draw(self, request: str) -> tuple[int, str]:
        """Return the next sample's number, from 0, and the key to record its reply under."""
        askers = self._owed.get(request)
        if askers and (owed := askers.get(tuple(node.id for node in working_on.get()))):
            owed.remove(number := min(owed))
        else:
            number = self._next[request]
            while (request, number) in self._taken:
                number += 1
            self._next[request] = number + 1
        return number, f"{request}/{number}"


def is_unanswered(effect: dict[str, Any]) -> bool:
    """Return whether `effect` is a request that the run gave up on. A resumed run sends it again."""
    return effect["kind"] == "reply" and effect["value"] is None


def fingerprint(*parts: Any) -> str:
    """Return a short, stable hash of JSON values."""
    return hashlib.blake2b(_canonical(parts).encode(), digest_size=12).hexdigest()
