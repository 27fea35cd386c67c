"""Game of 24: combine four numbers with + - * / to make 24."""

from branchwise.problems.game24.problem import game24

__all__ = ["game24"]
