"""Everything that changed, by every detector. None of them knows the symptom or weighs a suspect."""

from branchwise.evidence.incident.bursts import error_findings, logged_series, silence_findings
from branchwise.evidence.incident.entries import numbered_alike
from branchwise.evidence.incident.findings import Finding
from branchwise.evidence.incident.incident import Incident
from branchwise.evidence.incident.links import link_findings
from branchwise.evidence.incident.metrics import metric_findings
from branchwise.evidence.incident.notices import notice_findings
from branchwise.evidence.incident.steps import step_findings
from branchwise.evidence.incident.waits import waiting_findings


def what_changed(incident: Incident) -> list[Finding]:
    statements, (now, healthy) = numbered_alike(incident.now.log, incident.healthy.log)
    series = [*incident.now.series, *logged_series(statements, now)]
    healthy_series = [*incident.healthy.series, *logged_series(statements, healthy)]
    measured = list(metric_findings(incident, series, healthy_series))
    return [
        *measured,
        *link_findings(incident),
        *waiting_findings(measured, incident),
        *error_findings(statements, now, healthy, incident),
        *step_findings(statements, now, healthy),
        *silence_findings(statements, now),
        *notice_findings(statements, now, incident),
    ]
