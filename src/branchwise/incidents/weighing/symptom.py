"""Finds the symptom in the data, and when the incident really began."""

import re
from dataclasses import dataclass

from branchwise.telemetry.detectors.findings import UNSEEN, Finding
from branchwise.telemetry.detectors.level_shift import SHORT_HISTORY
from branchwise.telemetry.incident import Incident
from branchwise.telemetry.metric_kinds import Signal, metric_kind, words

# Trouble that spreads from a callee to its callers, so that having it does not make one the cause.
SPREADING: dict[Signal, str] = {"latency": "slow", "errors": "failing", "availability": "failing"}
RECORDS = ("change", "notice")
CLEAR = 0.5  # the strength of a change that people would notice


@dataclass(frozen=True, slots=True)
class Symptom:
    """What the user reported, as the data show it."""

    component: str | None
    signal: Signal
    seen: Finding | None  # the change that the words describe
    onset: float | None
    is_absent: bool = False  # it was measured all along, and stayed as it was

    def is_like(self, finding: Finding) -> bool:
        return SPREADING.get(finding.signal, finding.signal) == SPREADING.get(self.signal, self.signal)


def locate(text: str, incident: Incident, findings: list[Finding]) -> Symptom:
    component = next(iter(incident.names.mentioned_in(text)), None)
    without_name = text.replace(component, " ") if component else text
    signal = (
        "errors"
        if re.search(
            r"\b5\d\ds?\b(?! ?ms)|failing|\bis down|broken|outage|unreachable|unavailable", without_name
        )
        else metric_kind(without_name).signal
    )
    said = set(words(without_name))
    symptom = Symptom(component, signal, None, None)

    def nearness(finding: Finding) -> float:
        if incident.reported is None:
            return finding.strength
        apart = max(finding.normal_until - incident.reported, incident.reported - finding.began, 0)
        return finding.strength * fading(apart, incident.tolerance)

    def fit(finding: Finding) -> tuple[bool, int, float]:
        shared = len(said & set(words(finding.series.metric))) if finding.series else 0
        return nearness(finding) > finding.strength / 2, shared, nearness(finding)

    observed = [each for each in findings if each.signal not in RECORDS and each.normal_until != UNSEEN]
    own = [each for each in observed if each.component == component and symptom.is_like(each)]
    seen = max((each for each in own if nearness(each) > each.strength / 5), key=fit, default=None)
    # People report what they have seen, so a clear change by then marks the onset, whatever came later.
    timely = [each for each in observed if nearness(each) >= CLEAR and _was_there_to_report(each, incident)]
    least = max(0.8 * max(map(nearness, timely or observed), default=0), 0.4)
    clear = [each.began for each in timely or observed if nearness(each) >= least and each.shape != "drift"]
    onset = seen.began if seen and seen.shape != "drift" else min(clear, default=incident.reported)
    is_absent = not seen and _stayed_as_it_was(symptom, incident, findings)
    return Symptom(component, signal, seen, onset, is_absent)


def _stayed_as_it_was(symptom: Symptom, incident: Incident, findings: list[Finding]) -> bool:
    """Whether the symptom was measured until after the report, for long enough, and did not move."""
    own = (each for each in findings if each.component == symptom.component and symptom.is_like(each))
    if symptom.signal not in SPREADING or any(each.strength >= CLEAR for each in own):
        return False
    return any(
        each.component == symptom.component
        and SPREADING.get(each.kind.signal) == SPREADING[symptom.signal]
        and len(each.times) >= 2 * SHORT_HISTORY
        and each.times[0] < (incident.reported or each.times[1]) < each.times[-2]
        for each in incident.current.series
    )


def _was_there_to_report(finding: Finding, incident: Incident) -> bool:
    if incident.reported is None or finding.normal_until > incident.reported + incident.tolerance / 5:
        return False
    if finding.series and (finding.series.times < finding.began).sum() < SHORT_HISTORY:
        return False  # in a brief export, something always seems to have moved
    return finding.signal not in ("io", "volume") and not finding.is_rare and finding.shape != "drift"


def fading(distance: float, tolerance: float) -> float:
    """1 within the tolerance, a half at twice it, and little beyond."""
    return 1 / (1 + max(0, distance / tolerance - 1) ** 2)
