"""Predicts how a delay at one component would show in the latency percentiles of all that depend on it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from branchwise.telemetry.recording import Floats

MOST_DELAYS = 64  # that one request can meet

# How often a request meets the delay is a random count. It is held as its probability generating function at
# these points, where the sum of two counts is a product, and an FFT gives the probabilities back.
Count = NDArray[np.complex128]
_ONCE: Count = np.exp(-2j * np.pi * np.arange(MOST_DELAYS // 2 + 1) / MOST_DELAYS)
_NEVER: Count = np.ones_like(_ONCE)


class LatencyFault(NamedTuple):
    """Where a component's delay lies."""

    inbound: bool = False  # on calls to it
    outbound: bool = False  # on the calls that it makes
    work: bool = False  # in its own handling


class Effect(NamedTuple):
    """What a fault does to one percentile."""

    delays: float  # how many times the delay is added, if it shows
    chance: float  # that it shows at all


class CallModel:
    """A call graph, with the calls per request on each edge estimated from each component's traffic."""

    def __init__(self, calls: Iterable[tuple[str, str]], traffic: Mapping[str, float]) -> None:
        self.callers: dict[str, list[str]] = defaultdict(list)
        for caller, callee in calls:
            self.callers[callee].append(caller)
        self._per_request: dict[str, dict[str, float]] = defaultdict(dict)
        for callee, callers in self.callers.items():
            for caller, calls_made in _calls_per_request(callee, callers, traffic).items():
                self._per_request[caller][callee] = calls_made

    def delays(self, component: str, fault: LatencyFault) -> dict[str, tuple[Floats, Floats]]:
        """For the component and each that depends on it: the delays in one of its calls, and in one reply.

        Each is a cumulative distribution: the chance of no delay, of at most one, and so on.
        """
        affected = self._upstream(component)
        found = {component: (_NEVER, _ONCE)} if fault.work else {}

        def visit(name: str) -> tuple[Count, Count]:
            if name not in found:
                found[name] = _NEVER, _NEVER  # ends a cycle
                if calls := [
                    (made, one_call(name, callee)) for callee, made in self._per_request[name].items()
                ]:
                    any_call = np.average([each for _, each in calls], 0, [made for made, _ in calls])
                    found[name] = any_call, np.prod([_repeated(each, made) for made, each in calls], 0)
            return found[name]

        def one_call(caller: str, callee: str) -> Count:
            is_delayed = (fault.inbound and callee == component) or (fault.outbound and caller == component)
            within = visit(callee)[1] if callee in affected and caller != component else _NEVER
            return within * _ONCE if is_delayed else within

        return {name: (_cumulative(visit(name)[0]), _cumulative(visit(name)[1])) for name in affected}

    def _upstream(self, component: str) -> dict[str, None]:
        """The component and all that call it, however indirectly, the nearest first."""
        found, pending = {component: None}, [component]
        while pending:
            fresh = [name for name in self.callers.get(pending.pop(0), ()) if name not in found]
            found |= dict.fromkeys(fresh)
            pending += fresh
        return found


def effect_on(delays: Floats, tail: float) -> Effect:
    """The effect on the percentile that a share `tail` of the requests exceed.

    It moves if more than that share are delayed. The edge is soft, since the traffic is only an estimate.
    """
    delayed = max(0.0, 1 - float(delays[0]))
    times = np.searchsorted(delays, 1 - min(tail, delayed / 2))
    return Effect(max(1, int(times)), delayed**3 / (delayed**3 + tail**3))


def _calls_per_request(callee: str, callers: list[str], traffic: Mapping[str, float]) -> dict[str, float]:
    """Divides a callee's traffic among its callers. Where traffic is unmeasured, each calls it once.

    A quiet caller's calls would vanish in a busy one's total, so it is taken to make one if there is room.
    """
    per_request, left = dict.fromkeys(callers, 1.0), traffic.get(callee, 0)
    measured = sorted((name for name in callers if name in traffic), key=traffic.__getitem__) if left else []
    for place, name in enumerate(measured):
        fair = left / (len(measured) - place) / traffic[name]
        per_request[name] = max(left / sum(traffic[each] for each in measured[place:]), min(1, fair))
        left -= per_request[name] * traffic[name]
    return per_request


def _repeated(call: Count, mean: float) -> Count:
    """The delays in a call that is made `mean` times a request: at most once, or else a geometric number."""
    return 1 - mean + mean * call if mean <= 1 else call / (mean - (mean - 1) * call)


def _cumulative(count: Count) -> Floats:
    return np.cumsum(np.fft.irfft(count))
