"""Prints an evaluation: a line for each run as it ends, and then the report."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Literal

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TimeElapsedColumn
from rich.table import Table

from branchwise.cli.report import heading
from branchwise.cli.text import console, counted, literal, one_line

if TYPE_CHECKING:
    from branchwise.evaluation.report import Report
    from branchwise.evaluation.runner import TrialProgress
    from branchwise.evaluation.tables import Table as Figures

SHORT_HEADING = 8  # characters; one no longer than this never wraps


@contextmanager
def showing_steps() -> Iterator[Callable[["TrialProgress"], None]]:
    """Yield an `on_step` callback that prints each new run, above a progress bar on a terminal."""
    err, reused = console(stderr=True), 0
    columns = SpinnerColumn(), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    bar = Progress(*columns, console=err, transient=True, disable=not err.is_terminal)
    task = bar.add_task("", total=None)

    def hear(step: "TrialProgress") -> None:
        nonlocal reused
        mark = step.mark
        bar.update(task, completed=step.done, total=step.total)
        reused += step.reused
        if not step.reused:
            verdict = (
                "right" if mark.right else f"failed: {mark.error}" if mark.error else f"missed, {mark.miss}"
            )
            line = f"[{step.done}/{step.total}] {mark.case} {mark.method}: {verdict} ({mark.seconds:.1f} s)"
            err.print(literal(one_line(line, 300)), soft_wrap=True)
        if step.done == step.total and reused:
            err.print(f"Reused {counted(reused, 'earlier run')}. --fresh would repeat them.")

    with bar:
        yield hear


def print_report(out: Console, report: "Report") -> None:
    from branchwise.evaluation.tables import headline, tables

    print_tables(out, headline(report), tables(report))


def print_tables(out: Console, headline: str, tables: Iterable["Figures"]) -> None:
    from branchwise.evaluation.tables import TEXT_COLUMNS

    out.print(literal(one_line(headline), "bold"))
    for each in tables:
        heading(out, each.title)
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for name, width in zip(each.header, _widths(each.header, each.rows, out.width), strict=True):
            side: Literal["left", "right"] = "left" if name in TEXT_COLUMNS else "right"
            table.add_column(name, justify=side, max_width=width, overflow="fold")
        for row in each.rows:
            table.add_row(*(literal(one_line(cell)) for cell in row))
        out.print(table)
        if each.note:
            out.print(literal(each.note, "dim"))


def _widths(header: list[str], rows: list[list[str]], room: int) -> list[int]:
    """Return the column widths. If the table does not fit in `room`, headings wrap first."""
    columns = list(zip(header, *rows, strict=True))
    whole = [max(map(cell_len, column)) for column in columns]
    tight = [max(map(cell_len, [name[:SHORT_HEADING], *name.split(), *cells])) for name, *cells in columns]
    return whole if sum(whole) + 2 * len(whole) <= room else tight
