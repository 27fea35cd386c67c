"""Distinguishes a run in progress from one that was killed.

A process holds one file lock for all its runs, and each run's `started` event names that lock. The operating
system releases it however the process ends.
"""

import os
import secrets
import weakref
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout


class WriterLock:
    """This process's lock, and the runs that it is writing."""

    def __init__(self, folder: Path) -> None:
        self.name = secrets.token_hex(6)
        self.runs: set[str] = set()  # those that this process is writing
        self._folder = folder
        self._lock: FileLock | None = None

    def begin(self, run: str) -> None:
        """Mark `run` as in progress, taking the lock on first use."""
        if not self._lock:
            self._folder.mkdir(mode=0o700, exist_ok=True)
            lock = self._lock_of(self.name)
            lock.acquire()
            self._lock = lock
            weakref.finalize(self, _retire, lock, os.getpid())
        self.runs.add(run)

    def is_writing(self, name: str, run: str) -> bool:
        """Return whether the process whose lock is `name` is still working on the unfinished `run`."""
        if name == self.name:
            return run in self.runs
        if not (name.isalnum() and Path((lock := self._lock_of(name)).lock_file).exists()):
            return False
        try:
            lock.acquire(blocking=False)
        except Timeout:
            return True
        _retire(lock, os.getpid())
        return False

    def _lock_of(self, name: str) -> FileLock:
        return FileLock(self._folder / f"{name}.lock", mode=0o600, thread_local=False)


def _retire(lock: FileLock, owner: int) -> None:
    """Release a lock and delete its file, unless this is a fork of its `owner`."""
    if os.getpid() == owner:  # a fork inherits exit handlers
        lock.release()
        with suppress(OSError):
            Path(lock.lock_file).unlink()
