"""Where a search meets models and evidence."""

from branchwise.thinking.context import Context

__all__ = ["Context"]
