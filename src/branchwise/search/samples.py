"""Numbers the repeats of a request, so that asking again draws a new sample."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from branchwise.search.functions import working_on

Asker = tuple[int, ...]  # the ids of the nodes that were being worked on


class Samples:
    """Where several nodes make the same request, timing decides which gets which sample.

    A resumed run gives each node the ones that it had, or it would part from its record and pay again.
    """

    def __init__(self, recorded: Iterable[dict[str, Any]]) -> None:
        drawn: defaultdict[str, dict[Asker, list[int]]] = defaultdict(dict)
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
        """The sample's number, from 0, and the key that its reply is recorded under."""
        askers = self._owed.get(request)
        if askers and (owed := askers.get(tuple(node.id for node in working_on.get()))):
            owed.remove(number := min(owed))
        else:
            number = self._next[request]
            while (request, number) in self._taken:
                number += 1
            self._next[request] = number + 1
        return number, f"{request}/{number}"
