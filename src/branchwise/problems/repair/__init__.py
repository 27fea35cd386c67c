"""Repairs a project whose tests fail. Read `problem` first."""

from branchwise.problems.repair.problem import repair

__all__ = ["repair"]
