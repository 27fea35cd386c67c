"""Shows a run while it works, on stderr: a live tree on a terminal, and plain lines anywhere else."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from rich.console import Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner

from branchwise.cli.text import console, counted, literal, one_line
from branchwise.cli.tree_text import outline
from branchwise.models import progress_to
from branchwise.runs import Listener, RunState
from branchwise.search.journal import Event

SECONDS_BETWEEN_LINES = 2
DRAWING_SHARE = 0.05  # of the time

_on_screen: ContextVar["Progress | None"] = ContextVar("progress", default=None)


class Progress:
    def __init__(self) -> None:
        self.console = console(stderr=True)
        self._story = RunState()
        self._started = self._last_line = time.monotonic()
        self._chore: tuple[str, float] | None = None  # a download or a conversion, and how far it is
        self._spinner = Spinner("dots")
        self._drawn: RenderableType = ""
        self._redraw_at = self._started
        self._live: Live | None = None
        self.is_over = False

    def show(self) -> None:
        # A new one each time: a `Live` that is restarted first erases as many lines as it once had.
        self._live = Live(self, console=self.console, transient=True)
        self._live.start(refresh=True)

    def hide(self) -> None:
        if self._live:
            self._live.stop()

    def hear(self, event: Event) -> None:
        self._story.add(event)
        if self.console.is_terminal or event.kind == "finished":
            return
        if event.kind == "started":
            self.console.print(literal(f"Working on: {one_line(event.data['title'], 80)}"))
        elif time.monotonic() - self._last_line > SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            self.console.print(self._spent())

    def hear_chore(self, label: str, fraction: float) -> None:
        self._chore = (label, fraction) if fraction < 1 else None

    def __rich__(self) -> RenderableType:
        self._spinner.update(text=literal(f"{self._spent()}   Ctrl-C for the best so far", "dim"))
        parts: list[RenderableType] = [self._outline(), self._spinner]
        if chore := self._chore:
            parts += [literal(f"{chore[0]} {chore[1]:.0%}"), ProgressBar(1, chore[1], width=40)]
        return Group(*parts)

    def _outline(self) -> RenderableType:
        """A large tree is drawn less often, or the drawing would come to outweigh the search."""
        if (now := time.monotonic()) >= self._redraw_at:
            began = time.thread_time()
            self._drawn = outline(self._story, max(self.console.height - 8, 3))
            self._redraw_at = now + (time.thread_time() - began) / DRAWING_SHARE
        return self._drawn

    def _spent(self) -> str:
        run_state = self._story
        counts = (
            (run_state.spent("calls"), "call"),
            (run_state.spent("retrievals"), "retrieval"),
            (len(run_state.nodes), "node"),
        )
        return ", ".join([f"{time.monotonic() - self._started:.0f} s", *(counted(*each) for each in counts)])


@contextmanager
def showing_progress() -> Iterator[Listener]:
    progress = Progress()
    if not progress.console.is_terminal:
        yield progress.hear
        return
    token = _on_screen.set(progress)
    try:
        progress.show()
        with progress_to(progress.hear_chore):
            yield progress.hear
    finally:
        progress.is_over = True
        progress.hide()
        _on_screen.reset(token)


@contextmanager
def progress_paused() -> Iterator[None]:
    """Takes the live tree off the terminal, where it would draw over a question."""
    if progress := _on_screen.get():
        progress.hide()
    try:
        yield
    finally:
        if progress and not progress.is_over:
            progress.show()
