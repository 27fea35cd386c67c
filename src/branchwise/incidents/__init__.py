"""`diagnose`: an incident's cause, from its logs, metrics and change records."""

from branchwise.incidents.api import diagnose, diagnose_async

__all__ = ["diagnose", "diagnose_async"]
