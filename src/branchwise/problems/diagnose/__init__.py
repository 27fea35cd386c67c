"""`diagnose`: an incident's cause, from its logs, metrics and change records."""

from branchwise.problems.diagnose.api import diagnose, diagnose_async

__all__ = ["diagnose", "diagnose_async"]
