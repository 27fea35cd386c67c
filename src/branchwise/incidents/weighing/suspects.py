"""Ranks the suspects by their weighed evidence."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from branchwise.incidents.playbook import Kind, Playbook, Signature
from branchwise.incidents.weighing.discounts import WEIGHTS, WeighedFinding
from branchwise.incidents.weighing.symptom import RECORDS, Symptom
from branchwise.incidents.weighing.weigher import Weigher
from branchwise.telemetry.detectors.findings import Finding
from branchwise.telemetry.incident import Incident

CORROBORATION = 0.3  # how much of the remaining doubt a second sort of evidence can remove
SOMETHING_HAPPENED = 0.3  # a lower score is one that healthy systems reach too


@dataclass(frozen=True, slots=True)
class Suspect:
    """A component, scored from 0 to 1 by what was measured of it."""

    name: str
    score: float
    kind: Kind
    evidence: tuple[WeighedFinding, ...] = ()  # the weightiest of each sort, the weightiest first
    signature: Signature | None = None
    raised_by: str = ""  # the model that put it first, where measurement did not


def rank(incident: Incident, symptom: Symptom, findings: list[Finding], playbook: Playbook) -> list[Suspect]:
    findings = [*findings, *playbook.recognised(findings)]
    weigher = Weigher(incident, symptom, findings)
    by_component = defaultdict(list)
    for finding in findings:
        by_component[finding.component].append(weigher.weigh(finding))
    return best_first(
        _suspect(name, by_component[name], playbook) for name in sorted({*incident.names, *by_component})
    )


def best_first(suspects: Iterable[Suspect]) -> list[Suspect]:
    return sorted(suspects, key=lambda suspect: -suspect.score)


def _suspect(name: str, weighed: list[WeighedFinding], playbook: Playbook) -> Suspect:
    best = {each.finding.signal: each for each in sorted(weighed, key=lambda each: each.weight)}
    evidence = sorted(best.values(), key=lambda each: -each.weight)
    telling = [each.finding for each in evidence if _is_telling(each, evidence[0])]
    return Suspect(
        name, _score(evidence), playbook.kind_of(telling), tuple(evidence), playbook.signature_in(telling)
    )


def _is_telling(weighed: WeighedFinding, weightiest: WeighedFinding) -> bool:
    if weighed.finding.signal in RECORDS:
        return _timeliness(weighed) > 0.5
    return weighed.weight >= 0.6 * weightiest.weight


def _timeliness(record: WeighedFinding) -> float:
    return record.weight / WEIGHTS[record.finding.signal]


def _score(evidence: list[WeighedFinding]) -> float:
    """The top weight, raised a little by the next. A sum would favour whoever has the most metrics."""
    counted = ["latency"] if evidence and evidence[0].finding.is_inferred_link else []  # in that inference
    observed = [each.weight for each in evidence if each.finding.signal not in (*RECORDS, *counted)]
    first, second, *_ = [*observed, 0.0, 0.0]
    score = first + (1 - first) * CORROBORATION * second
    for record in (each for each in evidence if each.finding.signal in RECORDS):
        # A record is a weak lead alone, and a strong one for a component that then went wrong.
        score += (1 - score) * max(record.weight * 0.9, _timeliness(record) * min(0.75, score * 1.2))
    return score
