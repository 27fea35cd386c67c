"""`branchwise eval`"""

import json
import os
import sys
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Literal

import branchwise as bw
from branchwise.cli.eval_output import print_report, showing_steps
from branchwise.cli.options import Options, default, imported
from branchwise.cli.solve import make_problem
from branchwise.cli.text import complain, console, print_json
from branchwise.environment import conceal, conceal_all


def evaluate(
    *cases: str,
    method: list[str] | None = None,
    limit: int | None = None,
    command: Literal["ask", "diagnose", "solve"] | None = None,
    problem: str | None = None,
    source: list[str] | None = None,
    retriever: str | None = None,
    sweep: list[str] | None = None,
    out: Path | None = None,
    html: Path | None = None,
    against: Path | None = None,
    tolerance: float = 0.02,
    fresh: bool | None = None,
    scheduler: str | None = None,
    total_calls: int | None = None,
    total_tokens: int | None = None,
    total_cost: float | None = None,
    options: Options | None = None,
) -> int:
    """Compare methods on a golden set. Run it again to continue: finished runs are reused.

    Parameters
    ----------
    cases
        Golden sets, in JSONL or CSV.
    method
        A method to compare, such as rag or tree. Repeat it for each. The default is all that can run.
    limit
        Only the first so many cases of each set.
    command
        What the cases are for. By default, incidents go to diagnose and the rest to ask.
    problem
        For solve: a bundled problem, or module:name. Each case's question is its input.
    source
        A file or folder for the cases that name no sources. May be repeated.
    retriever
        Your own retriever, as module:name.
    sweep
        Also run the tree in other shapes: all, width, branches or depth, or values as in depth=1,2,3.
    out
        Write the report to this file, as JSON.
    html
        Write the report to this file, as a page with plots.
    against
        An earlier report in JSON. The exit status is 1 if a method has regressed since.
    tolerance
        How far a score may fall before that is a regression. The default is 0.02.
    fresh
        Run everything again. --against does so too, unless --fresh=false.
    scheduler
        Spread the cases over the Dask cluster at this address, such as tcp://HOST:8786.
    total_calls
        Model requests for all runs together. It needs --max-calls.
    total_tokens
        Tokens for all runs together. It needs --max-tokens.
    total_cost
        Dollars for all runs together. It needs --max-cost.
    """
    total = bw.Budget(
        calls=default("total_calls", int) if total_calls is None else total_calls,
        tokens=default("total_tokens", int) if total_tokens is None else total_tokens,
        cost=default("total_cost", float) if total_cost is None else total_cost,
    )
    options = (options or Options()).with_settings()
    outputs = [path.expanduser() for path in (out, html) if path]
    for path in outputs:  # fail now, not after the evaluation
        _require_writable(path, [*map(Path, cases), *(other for other in outputs if other is not path)])
    try:
        with redirect_stdout(sys.stderr), showing_steps() as on_step:
            report = bw.evaluate(
                *cases,
                methods=[name.strip() for each in method or () for name in each.split(",")],
                command=command,
                problem=partial(_problem_for, problem) if problem else None,
                sources=source or (),
                retriever=imported(retriever or default("retriever", str)),
                hidden=outputs,
                limit=limit,
                sweep=_dimensions(sweep or []),
                against=against,
                tolerance=tolerance,
                fresh=fresh,
                on_step=on_step,
                scheduler=scheduler or default("scheduler", str),
                total=total,
                **options.for_library(),
            )
    except KeyboardInterrupt:
        if not (against if fresh is None else fresh):
            complain("The same command will continue from here.", "Stopped")
        raise
    if out:
        _write(out, json.dumps(conceal_all(report.to_json()), indent=2) + "\n")
    if html:
        _write(html, conceal(report.to_html()))
    if options.json:
        print_json(report.to_json())
    else:
        print_report(console(), report)
    for warning in report.warnings:
        complain(warning, "Warning")
    for regression in report.regressions:
        complain(f"{regression}.", "Regression")
    return 1 if report.regressions else 0


def _problem_for(name: str, given: str) -> "bw.Problem":
    return make_problem(name, [given])


def _dimensions(sweeps: list[str]) -> dict[str, list[int]]:
    """Parse `--sweep` arguments, such as depth=1,2,3, into values by parameter."""
    dimensions: dict[str, list[int]] = {}
    for sweep in sweeps:
        name, _, values = sweep.partition("=")
        try:
            numbers = [int(value) for value in values.split(",") if value]
        except ValueError:
            raise bw.InputError(f"--sweep takes whole numbers, as in depth=1,2,3, not {sweep!r}.") from None
        dimensions |= dict.fromkeys(("width", "branches", "depth") if name == "all" else (name,), numbers)
    return dimensions


def _require_writable(path: Path, others: list[Path]) -> None:
    if path.resolve() in [other.expanduser().resolve() for other in others]:
        raise bw.InputError(f"The report would overwrite {path}. Give it a file of its own.")
    if path.is_dir() or not (
        path.parent.is_dir() and os.access(path if path.exists() else path.parent, os.W_OK)
    ):
        raise bw.InputError(f"Cannot write {path}: it must be a file in a folder that you can write in.")


def _write(path: Path, text: str) -> None:
    try:
        path.expanduser().write_text(text, "utf-8", errors="replace")
    except OSError as error:
        raise bw.InputError(f"Cannot write {path}: {error.strerror}.") from None
