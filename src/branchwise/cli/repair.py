"""`branchwise solve repair`: its options, its question before each run, and its diff."""

import os
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated

from cyclopts import Group, Parameter
from rich.console import Console

import branchwise as bw
from branchwise.cli.options import Options
from branchwise.cli.report import heading, print_result
from branchwise.cli.running import run_and_report
from branchwise.cli.text import literal
from branchwise.search.journal import BATCH_SECONDS

DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
QUESTION = "It runs as you, with no credentials in its environment but in no sandbox. Allow it? [y/N] "


@Parameter(name="*", group=Group("Repair", sort_key=4))
@dataclass(frozen=True, kw_only=True)
class RepairOptions:
    """None comes from the settings: permission is given for one run at a time."""

    test: str = ""
    """The command that runs the failing tests, in quotes."""
    allow_run: bool = False
    """Run model-written code without asking. The copy that it runs in is no sandbox."""
    test_seconds: float = 120
    """The time limit for one run of the tests. The default is 120."""
    pass_env: Annotated[tuple[str, ...], Parameter(consume_multiple=False)] = ()
    """A variable that the tests may see. Repeat it for each."""
    protect: Annotated[tuple[str, ...], Parameter(consume_multiple=False)] = ()
    """A further file, folder or pattern that a patch must leave alone. Repeat it for each."""


def run_repair(words: Sequence[str], own: RepairOptions, options: Options) -> int:
    from branchwise.problems.repair import repair

    if len(words) != 1:
        raise bw.InputError('Repair takes one folder, and a command: solve repair FOLDER --test "pytest -q".')
    asks = not own.allow_run and sys.stdin.isatty() and sys.stderr.isatty()
    gate = bw.Gate(_confirm if asks else own.allow_run, seconds=own.test_seconds, pass_env=own.pass_env)
    search = partial(bw.solve, repair(words[0], own.test, gate, protect=own.protect))
    with _plain_progress() if asks else nullcontext():
        return run_and_report(search, options, _print_repair)


@contextmanager
def _plain_progress() -> Iterator[None]:
    """A live tree would draw over the question. This variable tells rich that there is no terminal."""
    usual = os.environ.get("TTY_COMPATIBLE", "")
    os.environ["TTY_COMPATIBLE"] = "0"
    try:
        yield
    finally:
        os.environ["TTY_COMPATIBLE"] = usual


def _confirm(action: "bw.Action") -> bool:
    time.sleep(2 * BATCH_SECONDS)  # so that progress that is due comes before the question
    out = Console(stderr=True, force_terminal=True, markup=False, highlight=False)
    out.print(literal(f"\n{action.title}", "bold"), soft_wrap=True)
    _print_diff(out, action.detail)
    out.print(QUESTION, end="", soft_wrap=True)
    # Not `input`: a thread left waiting in it by Ctrl-C holds a lock that Python needs in order to exit.
    return os.read(sys.stdin.fileno(), 1024).strip().lower() in (b"y", b"yes")


def _print_repair(out: Console, result: "bw.Result") -> None:
    """The diff comes last, and whole, so that the output can be piped to `git apply`."""
    if not result.state:
        print_result(out, result)
        return
    print_result(
        out,
        replace(
            result,
            answer=f"Suspected cause: {result.choice}\nWith the diff below, {result.details['tests']}.",
        ),
    )
    heading(out, "Diff")
    if sys.stdout.isatty():
        _print_diff(out, result.state["diff"])
    else:
        sys.stdout.flush()
        sys.stdout.buffer.write(result.state["diff"].encode())


def _print_diff(out: Console, diff: str) -> None:
    for line in diff.replace("\r\n", "\n").split("\n")[:-1]:
        out.print(literal(line, DIFF_STYLES.get(line[:1], "")), soft_wrap=True)
