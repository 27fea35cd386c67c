"""Tells the user how the first use of a model is going: on stderr, or through the caller's own display."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, float], None]  # what is being done, and how much of it, from 0 to 1

BAR_WIDTH = 20

_listener: ContextVar[Listener | None] = ContextVar("progress_listener", default=None)


@contextmanager
def progress_to(listener: Listener) -> Iterator[None]:
    """Within this block, a model's download and conversion report to `listener`, from other threads."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


class ProgressStep:
    """One long piece of work. It may be advanced from any thread."""

    def __init__(self, label: str) -> None:
        self._label = label
        self._listener = _listener.get() or _draw
        # A log or a live display keeps every line, so it gets few.
        self._stride = 10 if self._listener is _draw and not _can_redraw() else 1
        self._shown = -1

    def reach(self, fraction: float) -> None:
        percent = int(min(fraction, 1) * 100) // self._stride * self._stride
        if percent != self._shown:
            self._shown = percent
            self._listener(self._label, percent / 100)


def _draw(label: str, fraction: float) -> None:
    bar = "#" * round(fraction * BAR_WIDTH)
    end = "\r" if _can_redraw() and fraction < 1 else "\n"
    print(f"{label} [{bar:{BAR_WIDTH}}] {fraction:4.0%}", end=end, file=sys.stderr, flush=True)


def _can_redraw() -> bool:
    """Not under a rich live display, which takes over stderr and prints whole lines above itself."""
    return sys.stderr.isatty() and not hasattr(sys.stderr, "rich_proxied_file")
