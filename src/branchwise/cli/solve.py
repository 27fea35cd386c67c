"""`branchwise solve`"""

import io
import os
import sys
from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

from rich.console import Console

import branchwise as bw
from branchwise.cli.options import Options, imported
from branchwise.cli.report import print_result, print_usage
from branchwise.cli.run_command import run_and_report
from branchwise.cli.saved_command import resumable
from branchwise.cli.solve_repair import RepairOptions, run_repair
from branchwise.cli.solve_routes import RoutesOptions, solve_and_draw
from branchwise.cli.text import complain, console, harmless

# Each is `branchwise.problems.NAME:NAME`, a function from the input to a problem.
BUNDLED = (
    "think",
    "game24",
    "crossword",
    "writing",
    "sort",
    "merge",
    "repair",
    "routes",
    "meetings",
    "decide",
)
TAKE_A_FILE = ("routes", "meetings")
TAKE_A_FILE_OR_TEXT = ("crossword", "writing", "sort")


@resumable
def solve(
    problem: str,
    /,
    *words: str,
    method: Literal["tree", "direct", "cot", "self-consistency", "best-of-n", "refine"] = "tree",
    options: Options | None = None,
    repair: RepairOptions | None = None,
    routes: RoutesOptions | None = None,
) -> int:
    """Search a problem for its solution.

    Parameters
    ----------
    problem
        think, game24, crossword, writing, sort, merge, repair, routes, meetings, decide, or module:name for
        your own Problem or a function that makes one.
    words
        A question (think), four numbers (game24), a file of ten clues (crossword), four sentences (writing),
        numbers (sort), documents (merge), a project's folder (repair), a JSON or TOML file (routes,
        meetings, decide).
    method
        A baseline in place of the tree search. --branches is its number of samples or drafts.
    """
    options = (options or Options()).with_settings()
    repair, routes = repair or RepairOptions(), routes or RoutesOptions()
    if problem != "repair" and repair != RepairOptions():
        raise bw.InputError(f"--test, --allow-run and their like are for repair, not {problem}.")
    if (problem, method) != ("routes", "tree") and routes != RoutesOptions():
        raise bw.InputError("--draw and --confirm are for routes, with no --method.")
    if problem == "repair":
        if method != "tree":
            raise bw.InputError("Repair has no baselines, so --method does not apply to it.")
        return run_repair(words, repair, options)
    made = make_problem(problem, words, **{"confirm": True} if routes.confirm else {})
    if method != "tree":
        if not (task := getattr(made, "task", None)):
            raise bw.InputError(f"--method {method} needs {problem} to be a TunedProblem with a `task`.")
        made = bw.baseline(method, task)
    search = partial(solve_and_draw, made, routes.draw) if routes.draw else partial(bw.solve, made)
    return run_and_report(
        search, options, _print_document if problem in ("merge", "decide") else print_result
    )


def _print_document(out: Console, result: "bw.Result") -> None:
    """Print only the document on stdout, so that it can be redirected. Usage goes to stderr."""
    if result.answer is None:
        print_result(out, result)
        return
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # whatever the locale
    print(harmless(result.answer))
    print_usage(console(stderr=True), result)


def make_problem(name: str, words: Sequence[str], **keywords: Any) -> "bw.Problem":
    """Build the bundled or `module:name` problem from the words of a command line."""
    given = " ".join(words)
    if name not in BUNDLED and ":" not in name:
        raise bw.InputError(f"There is no problem {name!r}. Use {', '.join(BUNDLED)}, or module:name.")
    if not given and name in (*TAKE_A_FILE, "decide"):
        raise bw.InputError(f"Name a JSON or TOML file: solve {name} FILE.")
    made: Any = imported(f"branchwise.problems.{name}:{name}" if name in BUNDLED else name)
    if name == "merge":
        made = made(*words, warn=partial(complain, label="Warning"))
    elif callable(made):
        try:
            made = made(_input_of(name, given), **keywords)
        except bw.BranchwiseError:
            raise
        except Exception as error:
            raise bw.InputError(f"{name} cannot take {given!r}: {type(error).__name__}: {error}") from error
    elif given and isinstance(made, bw.Problem):
        complain(f"The input is ignored: {name} is a Problem, not a function that makes one.", "Warning")
    if not isinstance(made, bw.Problem):
        raise bw.InputError(f"{name} must be a Problem, or a function that returns one.")
    return made


def _input_of(name: str, given: str) -> str:
    """Return the text of the file that `given` names, if the problem takes a file, or else `given`."""
    is_one_word = len(given.replace(",", " ").split()) == 1
    is_file = is_one_word or os.path.isfile(given)  # noqa: PTH113 - Path raises on a name that is too long
    if name in TAKE_A_FILE or (name in TAKE_A_FILE_OR_TEXT and is_file):
        from branchwise.files import read_text

        return read_text(given)
    return given
