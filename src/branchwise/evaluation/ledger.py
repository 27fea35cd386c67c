"""Which run belongs to which trial: a file each, so that processes can share them without locks."""

from pathlib import Path

from branchwise.errors import StorageError
from branchwise.home import runs_file
from branchwise.runs import Listener
from branchwise.search.journal import Event


def run_of(key: str) -> str | None:
    try:
        return _entry(key).read_text("ascii") or None
    except (OSError, ValueError):
        return None


def keeper(key: str, resumed: str | None) -> Listener:
    """Notes a new run as it starts, so that it can be continued after a kill."""

    def hear(event: Event) -> None:
        if event.kind == "started" and not resumed:
            try:
                _entry(key).parent.mkdir(mode=0o700, exist_ok=True)
                _entry(key).write_text(event.data["run"], "ascii")
            except OSError as error:
                raise StorageError(f"Cannot write in {_entry(key).parent}: {error.strerror}.") from error

    return hear


def _entry(key: str) -> Path:
    return runs_file().with_name("trials") / key
