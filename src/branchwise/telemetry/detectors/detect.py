"""Runs every detector. None of them knows the symptom or ranks a suspect."""

from branchwise.telemetry.detectors.annotations import annotation_findings
from branchwise.telemetry.detectors.client_latency import waiting_findings
from branchwise.telemetry.detectors.findings import Finding
from branchwise.telemetry.detectors.handoff_latency import handoff_findings
from branchwise.telemetry.detectors.link_latency import link_findings
from branchwise.telemetry.detectors.log_rates import error_findings, logged_series, silence_findings
from branchwise.telemetry.detectors.metric_shifts import metric_findings
from branchwise.telemetry.detectors.missing_steps import step_findings
from branchwise.telemetry.incident import Incident
from branchwise.telemetry.logs.timeline import timelines


def detect_changes(incident: Incident) -> list[Finding]:
    """Every change found in the incident's metrics, logs and annotations."""
    templates, (now, healthy) = timelines(incident.current.log, incident.baseline.log)
    measured = list(  # a large log's series are large too, so none outlives this call unless it changed
        metric_findings(
            incident,
            [*incident.current.series, *logged_series(templates, now)],
            [*incident.baseline.series, *logged_series(templates, healthy)],
        )
    )
    if any(each.caller and each.kind.signal == "latency" for each in incident.current.series):
        links = link_findings(incident)
    else:  # no link is timed, so slow ones must be inferred
        links = [
            *handoff_findings(templates, now, healthy, incident, measured),
            *waiting_findings(measured, incident),
        ]
    return [
        *measured,
        *links,
        *error_findings(templates, now, healthy, incident),
        *step_findings(templates, now, healthy),
        *silence_findings(templates, now),
        *annotation_findings(templates, now, incident),
    ]
