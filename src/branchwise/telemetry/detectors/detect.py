"""Everything that changed, by every detector. None of them knows the symptom or weighs a suspect."""

from branchwise.telemetry.changes.records import notice_findings
from branchwise.telemetry.detectors.client_latency import waiting_findings
from branchwise.telemetry.detectors.findings import Finding
from branchwise.telemetry.detectors.link_latency import link_findings
from branchwise.telemetry.detectors.log_rates import error_findings, logged_series, silence_findings
from branchwise.telemetry.detectors.metric_shifts import metric_findings
from branchwise.telemetry.detectors.missing_steps import step_findings
from branchwise.telemetry.incident import Incident
from branchwise.telemetry.logs.timeline import numbered_alike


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
