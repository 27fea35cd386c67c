"""Who calls whom."""

from collections import defaultdict
from collections.abc import Collection, Container, Iterable
from functools import cache

Call = tuple[str, str]  # the caller, then the callee


class CallGraph:
    def __init__(self, calls: Collection[Call], implied: Iterable[Call]) -> None:
        """`calls` are taken to be all that their callers make. `implied` are only those seen in errors."""
        self.mapped = {name for call in calls for name in call}
        self._callees: dict[str, set[str]] = defaultdict(set)
        for caller, callee in (*calls, *implied):
            self._callees[caller].add(callee)
        self.downstream = cache(self.reached)

    def callees(self, component: str) -> set[str]:
        return self._callees.get(component, set())

    def depends_on(self, caller: str, callee: str) -> bool:
        """Whether the one reaches the other by calls, and is not reached by it in turn."""
        return callee in self.downstream(caller) and caller not in self.downstream(callee)

    def reached(self, component: str, stop_at: Container[str] = ()) -> set[str]:
        """All that it calls, however indirectly. What `stop_at` holds is reached, but not passed."""
        reached: set[str] = set()
        pending = [component]
        while pending:
            fresh = self.callees(pending.pop()) - reached
            reached |= fresh
            pending += [name for name in fresh if name not in stop_at]
        return reached
