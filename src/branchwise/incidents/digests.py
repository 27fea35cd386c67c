"""What a model is shown of a case."""

import math

from branchwise.incidents.case import Case
from branchwise.incidents.consulting import UNDETERMINED, Consultation, Exhibit
from branchwise.incidents.weighing.discounts import WeighedFinding
from branchwise.incidents.weighing.suspects import Suspect
from branchwise.telemetry.time.clock import format_time

LEADERS = 6
NEAR_TIE = 0.9
LONGEST_QUOTE = 240
TASK = (
    "The exhibits are what changed for the leading suspects, in the order in which measurement ranks them. "
    "Which suspect is the root cause, and not a victim of another or mere noise?"
)


def near_ties(case: Case) -> list[Suspect]:
    """All that a model that has earned little may reorder."""
    least = NEAR_TIE * case.leader.score if case.leader else math.inf
    return [each for each in case.suspects[:3] if each.score >= least and each.evidence]


def consultation(symptom: str, case: Case, trusted: bool) -> Consultation:
    if not trusted:
        leaders = near_ties(case)
        exhibits = [
            _exhibit(case, each, weighed, quote=False) for each in leaders for weighed in each.evidence[:2]
        ]
        return Consultation(symptom, TASK, exhibits, [each.name for each in leaders])
    leaders = case.suspects[:LEADERS]
    by_name = {each.name: each for each in case.suspects}

    def inspect(name: str, most: int | None = None) -> list[Exhibit]:
        if name not in by_name:
            return []
        own = [_exhibit(case, by_name[name], weighed) for weighed in by_name[name].evidence[:most]]
        return [*(own or [Exhibit(f"{name}: nothing changed.")]), *_calls(case, name)]

    case.quotes(weighed.finding for each in leaders for weighed in each.evidence)
    exhibits = [exhibit for each in leaders for exhibit in inspect(each.name, 3)]
    return Consultation(symptom, TASK, exhibits, [*by_name, UNDETERMINED], inspect)


def _exhibit(case: Case, suspect: Suspect, weighed: WeighedFinding, *, quote: bool = True) -> Exhibit:
    finding, citations = weighed.finding, case.quotes([weighed.finding])
    text = f"{suspect.name}, from {format_time(finding.began)}: {finding.text}"
    text += f"; but {weighed.discount.reason}." if weighed.discount else "."
    if quote and not finding.series:
        text += f" For example: {citations[-1].quote[:LONGEST_QUOTE]}"
    return Exhibit(text, tuple(citations))


def _calls(case: Case, name: str) -> list[Exhibit]:
    callees = [callee for caller, callee in case.incident.current.calls if caller == name]
    return [Exhibit(f"{name} calls {', '.join(callees)}.")] if callees else []
