"""Explains a failed build, or any other log that has no healthy period to compare with."""

from branchwise.incidents.builds.steps import explainer

__all__ = ["explainer"]
