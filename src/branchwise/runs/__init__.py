"""Stored runs: an append-only journal in SQLite."""

from branchwise.runs.database import StorageError
from branchwise.runs.journal import Listener, StoredJournal, list_runs
from branchwise.runs.story import Story, read_run

__all__ = ["Listener", "StorageError", "StoredJournal", "Story", "list_runs", "read_run"]
