"""Slow links, where each entity reports only how long it waits for others in all."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from branchwise.evidence.incident.findings import Finding
from branchwise.evidence.incident.incident import Incident
from branchwise.evidence.incident.recording import Series

INFERRED = 0.85  # of the weight of a loss that was measured on the link itself
UNFELT = 0.7  # what is left of a longer wait that did not slow the entity's own replies
ACCOUNTED_FOR = 0.6  # the share of a wait that a callee's own slowness must cover
MANY_WAITS = 2.5  # replies that lose this many times one wait show that all of its calls are slow


class _Latencies:
    """One side's series for each entity: its waits for others, or its own replies."""

    def __init__(self, series: list[Series], findings: list[Finding], *, caller_side: bool) -> None:
        self._found = {
            each.series.key: each for each in sorted(findings, key=lambda each: each.strength) if each.series
        }
        self.of: dict[str, list[Series]] = defaultdict(list)
        for each in series:
            if each.measure.signal == "latency" and each.measure.caller_side == caller_side:
                self.of[each.entity] += [each] * bool(not each.caller and each.values.any())

    def rise(self, entity: str) -> Finding | None:
        """One that shows in only some percentiles counts for less."""
        found = [self._found[each.key] for each in self.of[entity] if each.key in self._found]
        if not found:
            return None
        clearest = max(found, key=lambda each: each.strength)
        usual = sum(each.strength for each in found) / len(self.of[entity])
        return replace(clearest, strength=(clearest.strength + usual) / 2)

    def added(self, entity: str, since: float) -> float:
        """The time added to its lowest percentile, which is the steadiest."""
        series = min(self.of[entity], key=lambda each: float(np.median(each.values)), default=None)
        if not series:
            return 0.0
        is_later = series.times >= since - series.step / 2
        if is_later.all() or not is_later.any():
            return 0.0
        return float(np.median(series.values[is_later]) - np.median(series.values[~is_later]))


class _Waits:
    def __init__(self, findings: list[Finding], incident: Incident) -> None:
        self._waits = _Latencies(incident.now.series, findings, caller_side=True)
        self._replies = _Latencies(incident.now.series, findings, caller_side=False)
        self.callers, self._callees = defaultdict(list), defaultdict(list)
        for caller, callee in incident.now.calls:
            if self._waits.of[caller]:
                self.callers[callee].append(caller)
                self._callees[caller].append(callee)
        self.longer = {name: wait for name in self._callees if (wait := self._longer(name))}

    def _longer(self, name: str) -> Finding | None:
        wait = self._waits.rise(name)
        if wait and self._replies.of[name] and not self._replies.rise(name):
            return replace(wait, strength=wait.strength * UNFELT)
        return wait

    def is_lost(self, name: str) -> bool:
        """Whether it waits longer by more than any callee's own slowness explains."""
        if not (wait := self.longer.get(name)):
            return False
        served = max(self._replies.added(callee, wait.began) for callee in self._callees[name])
        return served < ACCOUNTED_FOR * self._waits.added(name, wait.began)

    def loses_on_its_only_call(self, name: str) -> bool:
        return len(self._callees.get(name, ())) == 1 and self.is_lost(name)

    def loses_on_every_call(self, name: str) -> bool:
        if len(self._callees.get(name, ())) < 2 or not self.is_lost(name):
            return False
        began = self.longer[name].began
        return self._replies.added(name, began) > MANY_WAITS * self._waits.added(name, began)


def waiting_findings(findings: list[Finding], incident: Incident) -> Iterator[Finding]:
    """A slow network around one entity delays all who call it, and its own calls too."""
    waits = _Waits(findings, incident)
    for name in dict.fromkeys([*waits.callers, *waits.longer]):
        callers = waits.callers.get(name, [])
        is_own = waits.loses_on_every_call(name)
        if not is_own and not any(map(waits.is_lost, callers)):
            continue
        witnesses = [*callers, *[name] * (is_own or waits.loses_on_its_only_call(name))]
        longer = [waits.longer[each] for each in witnesses if each in waits.longer]
        # The more who agree, the less it is chance.
        agreement = sum(each.strength for each in longer) / (len(witnesses) + (0 if is_own else 0.4))
        if is_own:
            clearest = waits.longer[name]
            agreement = max(agreement, clearest.strength * INFERRED)
            text = f"its calls take longer, though those it calls are no slower: {clearest.text}"
        else:
            theirs = [each for each in longer if each.entity != name]
            clearest = max(theirs, key=lambda each: each.strength)
            text = f"{len(theirs)} of its {len(callers)} callers wait longer: "
            text += f"{clearest.entity}'s {clearest.text}"
        witness = "" if is_own else clearest.entity
        yield replace(
            clearest, entity=name, signal="link", strength=agreement * INFERRED, text=text, witness=witness
        )
