"""Where a search meets models and evidence."""

from branchwise.llm.context import Context

__all__ = ["Context"]
