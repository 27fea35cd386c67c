"""Explains a symptom from logs, metrics and change records over time."""

from branchwise.incidents.logs_and_metrics.explainer import TelemetryExplainer

__all__ = ["TelemetryExplainer"]
