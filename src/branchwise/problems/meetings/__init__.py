"""Choose and order meetings within a span of time, with the least walking."""

from branchwise.problems.meetings.problem import meetings

__all__ = ["meetings"]
