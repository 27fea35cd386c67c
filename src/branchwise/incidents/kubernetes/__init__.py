"""Explains an incident from a Kubernetes cluster's objects, with no model."""
