"""`branchwise solve repair`: its options, its permission prompt, and its output."""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated

from cyclopts import Group, Parameter
from rich.console import Console

import branchwise as bw
from branchwise.cli.options import Options
from branchwise.cli.progress import progress_paused
from branchwise.cli.report import print_result, print_rivals
from branchwise.cli.run_command import run_and_report
from branchwise.cli.text import console, literal

DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
QUESTION = "It runs as you, with no credentials in its environment but in no sandbox. Allow it? [y/N] "


@Parameter(name="*", group=Group("Repair", sort_key=4))
@dataclass(frozen=True, kw_only=True)
class RepairOptions:
    """The options of `solve repair`. None is read from the settings, so permission is never stored."""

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
    if unset := [name.partition("=")[0] for name in own.pass_env if name not in os.environ]:
        raise bw.InputError(
            f"--pass-env takes the name alone of a variable that is set. Set {unset[0]} first."
        )
    asks = not own.allow_run and sys.stdin.isatty() and sys.stderr.isatty()
    gate = bw.Gate(_confirm if asks else own.allow_run, seconds=own.test_seconds, pass_env=own.pass_env)
    search = partial(bw.solve, repair(words[0], own.test, gate, protect=own.protect))
    return run_and_report(search, options, _print_repair)


def _confirm(action: "bw.Action") -> bool:
    """Show an action on the terminal, and return whether the user allows it."""
    with progress_paused():
        out = console(stderr=True)
        out.print(literal(f"\n{action.title}", "bold"), soft_wrap=True)
        _print_diff(out, action.detail)
        _flush_input()
        out.print(QUESTION, end="", soft_wrap=True)
        # Not `input`: a thread left waiting in it by Ctrl-C holds a lock that Python needs in order to exit.
        return os.read(sys.stdin.fileno(), 1024).strip().lower() in (b"y", b"yes")


def _flush_input() -> None:
    """Discard pending keystrokes, so that an extra "y" cannot approve a patch that nobody has seen."""
    if sys.platform == "win32":
        import msvcrt

        while msvcrt.kbhit():
            msvcrt.getwch()
    else:
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)


def _print_repair(out: Console, result: "bw.Result") -> None:
    """Print the diff on stdout and the model's prose on stderr, where `patch` cannot apply any of it."""
    if not result.state:
        print_rivals(console(stderr=True), result)
        print_result(out, replace(result, candidates=[], steps=[]))
        return
    answer = f"Suspected cause: {result.choice}\nWith this diff, {result.details['tests']}."
    print_result(console(stderr=True), replace(result, answer=answer))
    if sys.stdout.isatty():
        out.print()
        _print_diff(out, result.state["diff"])
    else:
        sys.stdout.buffer.write(result.state["diff"].encode())
        sys.stdout.flush()


def _print_diff(out: Console, diff: str) -> None:
    for line in diff.replace("\r\n", "\n").split("\n")[:-1]:
        out.print(literal(line, DIFF_STYLES.get(line[:1], "")), soft_wrap=True)
