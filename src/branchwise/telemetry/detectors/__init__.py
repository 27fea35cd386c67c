"""Finds what changed in logs and metrics. No detector knows the symptom or ranks a suspect."""
