"""Maps trial keys to run ids. Each entry is a file, so processes can share the index without locks."""

from pathlib import Path

from branchwise.atomic_write import replacing
from branchwise.errors import StorageError
from branchwise.home import runs_file
from branchwise.search.journal import Event


def run_of(key: str) -> str | None:
    """Return the id of the run for a trial key, or None."""
    try:
        return _entry(key).read_text("ascii") or None
    except (OSError, ValueError):
        return None


def note_run(key: str, event: Event) -> None:
    """An event listener that stores a run's id when it starts, so that a killed run can be resumed."""
    if event.kind == "started":
        try:
            with replacing(_entry(key)) as draft:
                draft.write_text(event.data["run"], "ascii")
        except OSError as error:
            raise StorageError(f"Cannot write in {_entry(key).parent}: {error.strerror}.") from error


def _entry(key: str) -> Path:
    return runs_file().with_name("trials") / key
