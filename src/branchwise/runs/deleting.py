"""Deletes stored runs."""

from branchwise.errors import InputError
from branchwise.runs.database import database
from branchwise.runs.journal import find_run, is_running, require_ended


def delete_runs(*names: str, everything: bool = False) -> list[str]:
    """Delete the named runs or, with `everything`, all that are not in progress. Return their ids."""
    if bool(names) == everything:
        raise InputError("Name the runs to delete, or ask for all of them, but not both.")
    if everything:
        stored = database().execute("SELECT DISTINCT run FROM events")
        runs = [run for (run,) in stored if not is_running(run)]
    else:
        runs = list(dict.fromkeys(map(find_run, names)))
        for run in runs:
            require_ended(run)
    database().erase(runs)
    return runs
