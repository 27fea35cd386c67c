"""Shows a run while it works, on stderr: a live tree on a terminal, and plain lines anywhere else."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner

from branchwise.cli.text import console, counted, literal, one_line
from branchwise.cli.tree_text import outline
from branchwise.documents.progress import indexing_progress_to
from branchwise.models import progress_to
from branchwise.runs import Listener, RunState
from branchwise.search.journal import Event

SECONDS_BETWEEN_LINES = 2
MANY_FILES = 500  # With so many to index, a pipe is told at once.
DRAWING_SHARE = 0.05  # of the time

_on_screen: ContextVar["Progress | None"] = ContextVar("progress", default=None)


class IndexingProgress:
    """Files done of files found: a bar to draw on a terminal, and a line every few seconds in a pipe."""

    def __init__(self, stderr: Console) -> None:
        self._console = stderr
        self._done = self._found = 0
        self._last_line = time.monotonic()
        self._has_printed = False

    def hear(self, done: int, found: int) -> None:
        self._done, self._found = done, found
        if self._console.is_terminal:
            return
        is_due = time.monotonic() - self._last_line > SECONDS_BETWEEN_LINES
        if is_due or (done == found if self._has_printed else found - done >= MANY_FILES):
            self._last_line, self._has_printed = time.monotonic(), True
            self._console.print(self._label())

    def __rich__(self) -> RenderableType:
        if self._done == self._found:
            return Group()
        return Group(self._label(), ProgressBar(self._found, self._done, width=40))

    def _label(self) -> str:
        return f"Indexing: {self._done:,} of {counted(self._found, 'file')}"


class Progress:
    def __init__(self) -> None:
        self.console = console(stderr=True)
        self.indexing = IndexingProgress(self.console)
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
        parts: list[RenderableType] = [self._outline(), self._spinner, self.indexing]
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
        with indexing_progress_to(progress.indexing.hear):
            yield progress.hear
        return
    token = _on_screen.set(progress)
    try:
        progress.show()
        with progress_to(progress.hear_chore), indexing_progress_to(progress.indexing.hear):
            yield progress.hear
    finally:
        progress.is_over = True
        progress.hide()
        _on_screen.reset(token)


@contextmanager
def showing_indexing() -> Iterator[None]:
    """For a command that indexes, but starts no run."""
    stderr = console(stderr=True)
    indexing = IndexingProgress(stderr)
    live = Live(indexing, console=stderr, transient=True) if stderr.is_terminal else nullcontext()
    with live, indexing_progress_to(indexing.hear):
        yield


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
