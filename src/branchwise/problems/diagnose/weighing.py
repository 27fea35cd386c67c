"""Asks of each change: was it at the right time, is it enough for the symptom, and is it cause or effect?"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from branchwise.evidence.incident.clock import lasting
from branchwise.evidence.incident.findings import UNSEEN, Finding
from branchwise.evidence.incident.incident import Incident
from branchwise.evidence.incident.vocabulary import Signal
from branchwise.problems.diagnose.graph import Accounts, CallGraph
from branchwise.problems.diagnose.symptom import RECORDS, SPREADING, Symptom, fading

# How far each sort of change, at its strongest, points at its own entity.
WEIGHTS: dict[Signal, float] = {
    "signature": 1.0, "resource": 1.0, "step": 1.0, "link": 1.0, "defects": 1.0,
    "errors": 0.85, "availability": 0.85, "latency": 0.75, "silence": 0.6, "volume": 0.75, "quality": 0.75,
    "other": 0.7, "blame": 0.6, "notice": 0.45, "change": 0.3, "io": 0.25,
}  # fmt: skip
VICTIM = 0.3  # what is left of a change that another explains in full
CREDIBLE = 0.3  # the least weight with which a change can explain another
TIMES_OUT = 4  # how many times slower a callee must be before its callers plausibly fail
CHANGE_LEAD = 6  # a deploy may take this many times longer to bite than a fault does


@dataclass(frozen=True, slots=True)
class Doubt:
    factor: float
    reason: str
    because: Finding | None = None


@dataclass(frozen=True, slots=True)
class Weighed:
    finding: Finding
    weight: float
    doubt: Doubt | None  # the gravest


class Scales:
    def __init__(self, incident: Incident, symptom: Symptom, findings: list[Finding]) -> None:
        self._incident, self._symptom = incident, symptom
        blames = [(each.witness, each.entity) for each in findings if each.signal == "blame"]
        self._is_mapped = symptom.entity in CallGraph(incident.now.calls).entities
        self._graph = CallGraph([*incident.now.calls, *blames])
        self._accounts = Accounts(incident.now.series)
        self._alone = {each: [*self._timing(each), *self._relevance(each)] for each in findings}
        self._credible: dict[str, list[Weighed]] = defaultdict(list)
        for finding, doubts in self._alone.items():
            if finding.signal != "change" and (weighed := _weighed(finding, doubts)).weight >= CREDIBLE:
                self._credible[finding.entity].append(weighed)
        # Trouble cannot have come through an entity whose own requests were measured, and were fine.
        measured = {each.entity for each in incident.now.series if each.measure.signal in SPREADING}
        self._calm = measured - {each.entity for each in findings if each.strength >= CREDIBLE}

    def weigh(self, finding: Finding) -> Weighed:
        explanations = [*self._by_callees(finding), *self._by_request(finding), *self._by_traffic(finding)]
        gravest = sorted([*explanations, *self._by_order(finding)], key=lambda doubt: doubt.factor)[:1]
        return _weighed(finding, [*self._alone[finding], *gravest, *self._harmless(finding)])

    def _harmless(self, finding: Finding) -> Iterator[Doubt]:
        """Traffic comes and goes. It is a cause only where something buckled under it."""
        if finding.signal == "volume" and not self._symptom.is_like(finding):
            reached = (
                self._credible.get(name, [])
                for name in {finding.entity, *self._graph.downstream(finding.entity)}
            )
            harm = (
                each
                for credible in reached
                for each in credible
                if each.finding.signal not in ("volume", "io")
            )
            if not any(each.weight >= 0.4 and each.finding.began >= finding.normal_until for each in harm):
                yield Doubt(0.3, "nothing went wrong under the extra load")

    def _timing(self, finding: Finding) -> Iterator[Doubt]:
        onset, slack = self._symptom.onset, self._incident.slack
        if onset is None:
            return
        # Unless the symptom itself was measured, it may have begun as late as it was reported.
        latest = onset if self._symptom.seen else max(onset, self._incident.reported or onset)
        early, late = onset - finding.began, finding.normal_until - finding.resolution - latest
        if finding.settled is not None:  # a drift does its harm at any point on the way
            early = min(early, max(0, onset - finding.settled))
        if early > 0:
            tolerance = max(slack, finding.resolution) * (CHANGE_LEAD if finding.signal in RECORDS else 1)
            if finding.normal_until == UNSEEN and early > max(slack / 2, finding.resolution / 2):
                yield Doubt(
                    0.5 * fading(early, tolerance), f"it was already so {lasting(early)} before the onset"
                )
            else:
                yield Doubt(fading(early, tolerance), f"that was {lasting(early)} before the onset")
        elif late > 0:
            # People write a note after the event, but a change made after it cannot be its cause.
            tolerance = slack * {"notice": 3, "change": 0.02}.get(
                finding.signal, 0.1 if self._symptom.seen else 0.15
            )
            yield Doubt(fading(late, tolerance), f"that came {lasting(-early)} after the onset")

    def _relevance(self, finding: Finding) -> Iterator[Doubt]:
        symptom, entity = self._symptom, finding.entity
        if finding.series and finding.series.measure.caller_side and finding.signal == "latency":
            yield Doubt(0.5, "that is time spent waiting for others")
        if symptom.entity is None:
            return
        if entity == symptom.entity:
            if symptom.is_like(finding) and finding.series:
                yield Doubt(0.7, "that is the symptom itself")
            return
        if self._is_mapped and entity not in self._graph.downstream(symptom.entity):
            is_caller = symptom.entity in self._graph.downstream(entity)
            if not (is_caller and finding.signal == "volume"):
                yield Doubt(
                    0.4 if entity in self._graph.entities else 0.7, f"{symptom.entity} does not depend on it"
                )
        if finding.signal not in (*SPREADING, "volume") or not finding.series:
            return
        is_comparable = symptom.is_like(finding) and not finding.series.caller
        share = self._accounts.share(entity, symptom.seen) if symptom.seen and is_comparable else None
        if share is not None:
            yield Doubt(
                min(1, 0.05 + share / 0.9), f"with its traffic, that accounts for {share:.0%} of the symptom"
            )
        elif (traffic := self._accounts.traffic_share(entity, symptom.entity)) is not None:
            yield Doubt(
                min(1, 0.1 + traffic * 4), f"it handles {traffic:.0%} as many requests as {symptom.entity}"
            )
        if symptom.signal in SPREADING and finding.signal in SPREADING and not symptom.is_like(finding):
            yield Doubt(0.7, f"the symptom is one of {symptom.signal}")

    def _by_callees(self, finding: Finding) -> Iterator[Doubt]:
        """An entity is slow or failing because something that it calls is."""
        if finding.signal not in (*SPREADING, "blame") and not (
            finding.signal == "link" and _is_inferred(finding)
        ):
            return
        own = _weighed(finding, self._alone[finding]).weight
        for callee in sorted(self._graph.reached(finding.entity, self._calm) & self._credible.keys()):
            if not self._graph.depends_on(finding.entity, callee):
                continue
            how = "which it calls" if callee in self._graph.callees(finding.entity) else "which it depends on"
            for other in (each for each in self._credible[callee] if _could_explain(each.finding, finding)):
                is_alike = SPREADING.get(other.finding.signal, "") == SPREADING.get(finding.signal)
                share = self._accounts.share(callee, finding) if is_alike else None
                explained = min(
                    1, (share / 0.8 if share is not None else other.weight / max(own, 1e-9) / 0.7) ** 2
                )
                yield Doubt(
                    1 - (1 - VICTIM) * explained,
                    f"{_following(finding, other.finding)}, {how}",
                    other.finding,
                )

    def _by_request(self, finding: Finding) -> Iterator[Doubt]:
        """Within one request, what went wrong first is the cause of the rest."""
        if not finding.requests:
            return
        for cause in self._peers(finding):
            earlier = sum(
                cause.requests.get(request, time) < time for request, time in finding.requests.items()
            )
            if (share := earlier / len(finding.requests)) > 0.5:
                reason = f"in {share:.0%} of those requests, {cause.entity} had gone wrong first"
                yield Doubt(1 - (1 - VICTIM) * share, reason, cause)

    def _by_traffic(self, finding: Finding) -> Iterator[Doubt]:
        """More requests, here or upstream, explain more load and slower replies."""
        if finding.signal not in (*SPREADING, "resource", "volume", "blame"):
            return
        for weighed in (each for credible in self._credible.values() for each in credible):
            surge = weighed.finding
            if (
                surge.signal != "volume"
                or surge.growth < 1.8
                or surge.began > finding.began
                or weighed.weight < 0.5
            ):
                continue
            is_own = surge.entity == finding.entity and finding.signal != "volume"
            is_entry = not self._is_mapped and surge.entity == self._symptom.entity != finding.entity
            is_passed_on = (is_entry or self._graph.depends_on(surge.entity, finding.entity)) and any(
                each.finding.signal == "volume" for each in self._credible.get(finding.entity, [])
            )
            if is_own or is_passed_on:
                yield Doubt(0.4, f"that follows the rise in traffic at {surge.entity}", surge)

    def _by_order(self, finding: Finding) -> Iterator[Doubt]:
        """With nothing else to go on, trouble that clearly came second is an effect."""
        if finding.signal in SPREADING:
            for cause in self._peers(finding):
                is_first = (
                    cause.began + finding.resolution / 2 < finding.normal_until and cause.signal != "blame"
                )
                is_first &= finding.began - cause.began < self._incident.slack
                is_victim = self._graph.depends_on(cause.entity, finding.entity)
                if is_first and not is_victim:
                    yield Doubt(0.75, _following(finding, cause), cause)

    def _peers(self, finding: Finding) -> Iterator[Finding]:
        """The changes elsewhere that are about as clear as this one, or clearer."""
        for entity, credible in self._credible.items():
            if entity != finding.entity:
                yield from (
                    each.finding for each in credible if each.finding.strength >= 0.8 * finding.strength
                )


def _could_explain(cause: Finding, effect: Finding) -> bool:
    if cause.signal == "latency" and SPREADING.get(effect.signal) == "failing" and cause.growth < TIMES_OUT:
        return False
    return cause.signal != "volume" and cause.normal_until - cause.resolution <= effect.began + 60


def _is_inferred(link: Finding) -> bool:
    return bool(link.series and not link.series.caller)


def _following(effect: Finding, cause: Finding) -> str:
    lag = effect.began - cause.began
    how = f"began {lasting(lag)} after" if lag >= 1 else "is explained by"
    return f"that {how} the trouble in {cause.entity}"


def _weighed(finding: Finding, doubts: list[Doubt]) -> Weighed:
    weight = finding.strength * WEIGHTS[finding.signal]
    for doubt in doubts:
        weight *= doubt.factor
    gravest = min(doubts, key=lambda doubt: doubt.factor, default=None)
    return Weighed(finding, float(weight), gravest if gravest and gravest.factor < 0.9 else None)
