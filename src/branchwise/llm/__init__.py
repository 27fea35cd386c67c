"""Connects a search to models and evidence: the context, and ready-made proposers and evaluators."""

from branchwise.llm.context import Context

__all__ = ["Context"]
