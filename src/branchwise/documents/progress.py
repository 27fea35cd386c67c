"""Lets a caller hear how far indexing has come."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[int, int], None]  # files done, and files found

_listener: ContextVar[Listener | None] = ContextVar("indexing_listener", default=None)


@contextmanager
def indexing_progress_to(listener: Listener) -> Iterator[None]:
    """Within this block, indexing calls `listener` from another thread. An index that is current does not."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report_progress(done: int, found: int) -> None:
    if listener := _listener.get():
        listener(done, found)
