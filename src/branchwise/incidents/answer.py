"""Writes a case's conclusion: the cause, a timeline, and the reason against each rival."""

from collections.abc import Iterable, Mapping
from typing import Any

from branchwise.incidents.case import Case, shown_for
from branchwise.incidents.choices import NOTHING_HAPPENED
from branchwise.incidents.consulting import Opinion
from branchwise.incidents.weighing.suspects import SOMETHING_HAPPENED, Suspect
from branchwise.search.citation import Footnotes
from branchwise.search.result import Candidate, Conclusion
from branchwise.search.tree import NodeStatus
from branchwise.telemetry.detectors.findings import Finding
from branchwise.telemetry.time.clock import format_time

ISO = "%Y-%m-%dT%H:%M:%SZ"
MOST_EFFECTS = 4  # of other suspects, on the timeline
UNCHANGED = "Nothing changed by more than it ordinarily does, so the cause is undetermined."


class Writer:
    def __init__(self, case: Case, suspects: list[Suspect], opinion: Opinion | None) -> None:
        self._case, self._opinion = case, opinion
        self._leader = case.leader
        self._notes = Footnotes()
        self._reasons = {each.name: case.grounds(each) for each in suspects}
        self._suspects = suspects
        case.quotes(finding for _, findings in self._reasons.values() for finding in findings)

    def conclusion(self, statuses: Mapping[str, NodeStatus], *, confident: bool) -> Conclusion:
        leader, onset = self._leader, self._case.symptom.onset
        details: dict[str, Any] = {"why": UNCHANGED}
        answer = None
        if leader:
            answer = self._answer(leader)
            details = {
                "kind": leader.kind.name if leader.evidence else None,
                "onset": None if onset is None else format_time(onset, ISO),
                "timeline": self._timeline(leader),
                "advice": _advice(leader),
                "signature": leader.signature and leader.signature.name,
            }
        candidates = [self._candidate(each, statuses.get(each.name, "pruned")) for each in self._suspects]
        return Conclusion(
            status="no_answer" if not leader else "answered" if confident else "needs_review",
            answer=answer,
            choice=leader.name if leader else None,
            candidates=candidates,
            citations=self._notes.citations,
            details=details | {"opinion": self._said()},
        )

    def _answer(self, leader: Suspect) -> str:
        if NOTHING_HAPPENED.match(leader.name):
            return f"{leader.name}: nothing changed by more than it ordinarily does."
        is_component = any(
            each.finding.component == leader.name for each in leader.evidence
        )  # and no description
        kind = f" ({leader.kind.name}: {leader.kind.meaning})" if leader.kind.meaning and is_component else ""
        lines = [f"The likeliest cause is {leader.name}{kind}."]
        for finding in shown_for(leader):
            whose = "" if finding.component == leader.name else f"{finding.component}: "
            lines.append(
                f"From {format_time(finding.began)} UTC, {whose}{finding.text} {self._marks([finding])}."
            )
        return "\n".join(filter(None, [*lines, self._said(), _advice(leader)]))

    def _said(self) -> str | None:
        if not (opinion := self._opinion):
            return None
        return " ".join(
            filter(
                None,
                [
                    f"{opinion.model} chose {opinion.cause}.",
                    opinion.explanation,
                    self._notes.marks(opinion.citations),
                ],
            )
        )

    def _timeline(self, leader: Suspect) -> list[dict[str, Any]]:
        findings = shown_for(leader)
        for rival in self._suspects[1:]:
            _, cited = self._reasons[rival.name]
            if rival.score >= SOMETHING_HAPPENED or any(
                cause.component == leader.name for cause in cited[1:]
            ):
                findings += cited[:1]
        findings = findings[: len(shown_for(leader)) + MOST_EFFECTS]
        onset = self._case.symptom.onset
        return [
            {
                "time": format_time(finding.began, ISO),
                "entity": finding.component,
                "text": finding.text,
                "sparkline": finding.spark,
                "bars_before_onset": onset and finding.bars_before(onset),
                "citations": self._notes.add(self._case.quotes([finding])),
            }
            for finding in sorted(dict.fromkeys(findings), key=lambda finding: finding.began)
        ]

    def _candidate(self, suspect: Suspect, status: NodeStatus) -> Candidate:
        reason, findings = self._reasons[suspect.name]
        status = "final" if suspect is self._leader else status
        thought = (
            f"{suspect.name} ({suspect.kind.name})" if suspect.score >= SOMETHING_HAPPENED else suspect.name
        )
        cited = self._notes.add(self._case.quotes(findings))
        return Candidate(thought, suspect.name, status, round(suspect.score, 3), reason, cited)

    def _marks(self, findings: Iterable[Finding]) -> str:
        return self._notes.marks(self._case.quotes(findings))


def _advice(suspect: Suspect) -> str | None:
    advice = (
        suspect.signature.runbook if suspect.signature else suspect.kind.advice if suspect.evidence else ""
    )
    return advice.replace("{suspect}", suspect.evidence[0].finding.component) if advice else None
