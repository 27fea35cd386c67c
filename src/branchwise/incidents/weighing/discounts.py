"""A finding's weight: its strength, times how much its sort of change tells, less each discount about it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from branchwise.incidents.weighing.call_graph import CallGraph
from branchwise.incidents.weighing.symptom import RECORDS, SPREADING, Symptom, fading
from branchwise.incidents.weighing.traffic import Traffic
from branchwise.telemetry.detectors.findings import UNSEEN, Finding
from branchwise.telemetry.incident import Incident
from branchwise.telemetry.metric_kinds import Signal
from branchwise.telemetry.time.clock import format_duration

# How far each sort of change, at its strongest, points at its own component.
WEIGHTS: dict[Signal, float] = {
    "signature": 1.0, "resource": 1.0, "step": 1.0, "link": 1.0, "defects": 1.0,
    "errors": 0.85, "availability": 0.85, "latency": 0.75, "volume": 0.75, "quality": 0.75,
    "other": 0.7, "silence": 0.6, "blame": 0.6, "notice": 0.45, "change": 0.3, "io": 0.25,
}  # fmt: skip
RECORD_LEAD = 6  # a deploy may take this many times longer to bite than a fault does
# As shares of the tolerance. People write a note after the event, but a change made after it is no cause.
_LATENESS_ALLOWED: dict[Signal, float] = {"notice": 3, "change": 0.02}


@dataclass(frozen=True, slots=True)
class Discount:
    """A reason to weigh a finding less, as a clause, and the finding that gives that reason, if any."""

    factor: float
    reason: str
    because: Finding | None = None


@dataclass(frozen=True, slots=True)
class WeighedFinding:
    finding: Finding
    weight: float
    discount: Discount | None  # the gravest


def weighed(finding: Finding, discounts: list[Discount]) -> WeighedFinding:
    weight = finding.strength * WEIGHTS[finding.signal] * math.prod(discount.factor for discount in discounts)
    gravest = min(discounts, key=lambda discount: discount.factor, default=None)
    return WeighedFinding(finding, float(weight), gravest if gravest and gravest.factor < 0.9 else None)


def timing(finding: Finding, symptom: Symptom, incident: Incident) -> Iterator[Discount]:
    """Discount a change that came long before the onset, or after it."""
    onset, slack = symptom.onset, incident.tolerance
    if onset is None:
        return
    # Unless the symptom itself was measured, it may have begun as late as it was reported.
    latest = onset if symptom.seen else max(onset, incident.reported or onset)
    early, late = onset - finding.began, finding.normal_until - finding.resolution - latest
    if finding.settled is not None:  # a drift does its harm at any point on the way
        early = min(early, max(0, onset - finding.settled))
    if early > 0:
        tolerance = max(slack, finding.resolution)
        factor = fading(early, tolerance * (RECORD_LEAD if finding.signal in RECORDS else 1))
        if finding.normal_until == UNSEEN and early > tolerance / 2:
            yield Discount(factor / 2, f"it was already so {format_duration(early)} before the onset")
        else:
            yield Discount(factor, f"that was {format_duration(early)} before the onset")
    elif late > 0:
        allowed = _LATENESS_ALLOWED.get(finding.signal, 0.1 if symptom.seen or finding.series else 0.15)
        yield Discount(fading(late, slack * allowed), f"that came {format_duration(-early)} after the onset")


def position(finding: Finding, symptom: Symptom, graph: CallGraph) -> Iterator[Discount]:
    """Discount a change that is the symptom itself, or is where the symptom does not depend on it."""
    if finding.signal == "latency" and finding.series and finding.series.kind.caller_side:
        yield Discount(0.5, "that is time spent waiting for others")
    if finding.component == symptom.component:
        if symptom.is_like(finding) and finding.series:
            yield Discount(0.7, "that is the symptom itself")
    elif symptom.component in graph.mapped and finding.component not in graph.downstream(symptom.component):
        sends_the_load = finding.signal == "volume" and symptom.component in graph.downstream(
            finding.component
        )
        if not sends_the_load:
            factor = 0.4 if finding.component in graph.mapped else 0.7
            yield Discount(factor, f"{symptom.component} does not depend on it")


def size(finding: Finding, symptom: Symptom, traffic: Traffic) -> Iterator[Discount]:
    """Discount a change that is too small, or touched too little traffic, to explain the symptom."""
    component, series = finding.component, finding.series
    if not series or symptom.component in (None, component) or finding.signal not in (*SPREADING, "volume"):
        return
    is_comparable = symptom.is_like(finding) and not series.caller
    if symptom.seen and is_comparable and (share := traffic.share(component, symptom.seen)) is not None:
        reason = f"with its traffic, that accounts for {share:.0%} of the symptom"
        yield Discount(min(1, 0.05 + share / 0.9), reason)
    elif (portion := traffic.traffic_share(component, symptom.component or "")) is not None:
        reason = f"it handles {portion:.0%} as many requests as {symptom.component}"
        yield Discount(min(1, 0.1 + portion * 4), reason)
    if symptom.signal in SPREADING and finding.signal in SPREADING and not symptom.is_like(finding):
        yield Discount(0.7, f"the symptom is one of {symptom.signal}")
