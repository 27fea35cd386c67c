"""Which run belongs to which trial: a file each, so that processes can share them without locks."""

from pathlib import Path

from branchwise.errors import StorageError
from branchwise.home import runs_file
from branchwise.replacing import replacing
from branchwise.search.journal import Event


def run_of(key: str) -> str | None:
    try:
        return _entry(key).read_text("ascii") or None
    except (OSError, ValueError):
        return None


def note_run(key: str, event: Event) -> None:
    """Hears a run's events, and notes its id as it starts, so that it can be continued after a kill."""
    if event.kind == "started":
        try:
            with replacing(_entry(key)) as draft:
                draft.write_text(event.data["run"], "ascii")
        except OSError as error:
            raise StorageError(f"Cannot write in {_entry(key).parent}: {error.strerror}.") from error


def _entry(key: str) -> Path:
    return runs_file().with_name("trials") / key
