"""A design decision: options weighed against the user's documents, and written up as a record."""

from branchwise.problems.decide.problem import decide

__all__ = ["decide"]
