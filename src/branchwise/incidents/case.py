"""An incident once it has been examined: the suspects in order, and what can be said of each."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from branchwise.incidents.choices import among
from branchwise.incidents.playbook import Playbook
from branchwise.incidents.weighing.suspects import SOMETHING_HAPPENED, Suspect, rank
from branchwise.incidents.weighing.symptom import Symptom, locate
from branchwise.search.citation import Citation
from branchwise.telemetry.detectors.detect import detect_changes
from branchwise.telemetry.detectors.findings import Finding
from branchwise.telemetry.incident import Incident
from branchwise.telemetry.origins import Location, citations

# benchmarks/incidents.py reports how often a lead that clears both is right.
CLEAR_SCORE = 0.6
CLEAR_LEAD = 0.15
GRAVE_DOUBT = 0.7
UNCHANGED = "Nothing in the data changed for it."
MOST_SHOWN = 4  # findings for one suspect
WORTH_SHOWING = 0.25  # of the weight of its best


@dataclass(frozen=True, slots=True)
class Case:
    incident: Incident
    symptom: Symptom
    suspects: list[Suspect]  # best first
    _quotes: dict[Location, Citation] = field(default_factory=dict)

    @classmethod
    def examine(cls, text: str, incident: Incident, playbook: Playbook, choices: Sequence[str]) -> "Case":
        findings = detect_changes(incident)
        symptom = locate(text, incident, findings)
        suspects = rank(incident, symptom, findings, playbook)
        return cls(incident, symptom, among(choices, suspects, playbook) if choices else suspects)

    @property
    def leader(self) -> Suspect | None:
        """None when nothing changed by more than healthy systems do."""
        return next((each for each in self.suspects[:1] if each.score >= SOMETHING_HAPPENED), None)

    @property
    def is_clear(self) -> bool:
        if not self.leader or self.leader.score < CLEAR_SCORE:
            return False
        doubt = self.leader.evidence[0].discount
        runner_up = max((each.score for each in self.suspects[1:]), default=0)
        is_doubted = doubt is not None and doubt.factor <= GRAVE_DOUBT and self.leader.score < 0.8
        return self.leader.score - runner_up >= CLEAR_LEAD and not is_doubted

    def led_by(self, name: str, model: str) -> "Case":
        """The same case with this suspect first, on a model's word."""
        [chosen] = (each for each in self.suspects if each.name == name)
        best = max(self.suspects[0].score, SOMETHING_HAPPENED)
        raised = chosen if chosen is self.leader else replace(chosen, score=(1 + best) / 2, raised_by=model)
        return replace(self, suspects=[raised, *(each for each in self.suspects if each is not chosen)])

    def grounds(self, suspect: Suspect) -> tuple[str, list[Finding]]:
        """The reason for the leader, or against any other, and the findings that it rests on."""
        if suspect is self.leader:
            return reason_for(suspect), shown_for(suspect)
        return _reason_against(suspect, self.leader)

    def quotes(self, findings: Iterable[Finding]) -> list[Citation]:
        """Ask for many at once: each call reads their files again."""
        locations = [location for finding in findings for location in finding.locations]
        self._quotes.update(citations(location for location in locations if location not in self._quotes))
        return list(dict.fromkeys(self._quotes[location] for location in locations))


def shown_for(suspect: Suspect) -> list[Finding]:
    worthy = (each for each in suspect.evidence if each.weight >= WORTH_SHOWING * suspect.evidence[0].weight)
    distinct: dict[tuple[Location, ...], Finding] = {}  # a signature repeats the errors that it was found in
    for each in worthy:
        if each.finding.locations not in distinct or each.finding.signal == "signature":
            distinct[each.finding.locations] = each.finding
    return list(distinct.values())[:MOST_SHOWN]


def reason_for(suspect: Suspect) -> str:
    return "; ".join(finding.text for finding in shown_for(suspect)) or UNCHANGED


def _reason_against(suspect: Suspect, leader: Suspect | None) -> tuple[str, list[Finding]]:
    if not suspect.evidence:
        return UNCHANGED, []
    # Its most striking change is the one that a reader will ask about.
    striking = max(
        suspect.evidence, key=lambda each: each.weight / (each.discount.factor if each.discount else 1)
    )
    best = suspect.evidence[0] if suspect.evidence[0].weight >= SOMETHING_HAPPENED else striking
    finding, doubt = best.finding, best.discount
    if finding.caveat:
        return f"{finding.text}, but {finding.caveat}.", [finding]
    if doubt:
        return f"{finding.text}, but {doubt.reason}.", [finding, *filter(None, [doubt.because])]
    if leader and leader.raised_by and suspect.score >= SOMETHING_HAPPENED:
        return f"{finding.text}, but {leader.raised_by} judged {leader.name} the likelier cause.", [finding]
    if leader and suspect.score >= SOMETHING_HAPPENED:
        return f"{finding.text}, but more points to {leader.name}.", [finding]
    return f"{finding.text}, which is too slight to explain an incident.", [finding]
