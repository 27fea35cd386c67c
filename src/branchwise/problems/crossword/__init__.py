"""A 5x5 crossword with no black squares."""

from branchwise.problems.crossword.problem import crossword

__all__ = ["crossword"]
