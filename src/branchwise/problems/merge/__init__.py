"""Merges several documents into one. Read `problem` first."""

from branchwise.problems.merge.problem import merge

__all__ = ["merge"]
