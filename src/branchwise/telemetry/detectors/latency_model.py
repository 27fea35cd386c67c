"""How a delay at one component would spread to the waits and replies of all who depend on it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

TAIL = 0.07  # a call that is this share of them all is as likely as not to move their percentiles


class Fault(NamedTuple):
    """Which of a component's times hold the delay."""

    inbound: bool = False  # calls to it, on their way
    outbound: bool = False  # its own calls, on theirs
    work: bool = False


class Effect(NamedTuple):
    delays: float = 0.0  # how many times the delay is added
    chance: float = 0.0  # that it shows at all


class CallModel:
    def __init__(self, calls: Iterable[tuple[str, str]], traffic: Mapping[str, float]) -> None:
        self.callers: dict[str, list[str]] = defaultdict(list)
        for caller, callee in calls:
            self.callers[callee].append(caller)
        # A callee's traffic is shared among its callers by their own. Unmeasured, it is one call a request.
        self._per_request: dict[str, dict[str, float]] = defaultdict(dict)
        for callee, callers in self.callers.items():
            sent = sum(traffic.get(each, 0) for each in callers)
            for caller in callers:
                self._per_request[caller][callee] = traffic.get(callee, sent) / sent if sent else 1

    def effects(self, component: str, fault: Fault) -> dict[str, tuple[Effect, Effect]]:
        """On the waits and on the replies of the component, and of each that depends on it, nearest first."""
        affected = self._upstream(component)
        found = {component: (Effect(), Effect(1, 1))} if fault.work else {}

        def visit(name: str) -> tuple[Effect, Effect]:
            if name not in found:
                found[name] = Effect(), Effect()  # ends a cycle
                found[name] = _combined(self._per_request[name], dict(slow_calls(name)))
            return found[name]

        def slow_calls(name: str) -> Iterable[tuple[str, Effect]]:
            for callee in self._per_request[name]:
                if name == component and fault.outbound:
                    yield callee, Effect(1, 1)
                elif callee == component and fault.inbound:
                    reply = visit(callee)[1]
                    yield callee, Effect(1 + reply.delays * reply.chance, 1)
                elif callee in affected and name != component:
                    yield callee, visit(callee)[1]

        return {name: visit(name) for name in affected}

    def _upstream(self, component: str) -> dict[str, None]:
        found, pending = {component: None}, [component]
        while pending:
            fresh = [name for name in self.callers.get(pending.pop(0), ()) if name not in found]
            found |= dict.fromkeys(fresh)
            pending += fresh
        return found


def _combined(per_request: dict[str, float], slow: dict[str, Effect]) -> tuple[Effect, Effect]:
    """A wait is as long as the slowest call that shows, and a reply as long as all of them."""
    calls, every = [(each, per_request[name]) for name, each in slow.items()], sum(per_request.values())
    chance = max((each.chance * _shows(count) for each, count in calls), default=0)
    if not chance:
        return Effect(), Effect()
    total = sum(each.delays * each.chance * max(count, _shows(count)) for each, count in calls)
    waits = (Effect(each.delays, each.chance * _shows(count / every)) for each, count in calls)
    longest = max(waits, key=lambda each: each.delays * each.chance)
    return longest, Effect(total / chance, chance)


def _shows(share: float) -> float:
    return share**2 / (share**2 + TAIL**2)
