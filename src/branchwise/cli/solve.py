"""`branchwise solve`"""

from functools import partial

import branchwise as bw
from branchwise.cli.options import Options, imported
from branchwise.cli.running import run_and_report


def solve(problem: str, /, *words: str, options: Options | None = None) -> int:
    """Search a problem for its solution.

    Parameters
    ----------
    problem
        Your own, as module:name: a Problem, or a function from the input to one.
    words
        The problem's input.
    """
    made = imported(problem)
    if callable(made):
        made = made(" ".join(words))
    if not isinstance(made, bw.Problem):
        raise bw.InputError(f"{problem} must be a Problem, or a function that returns one.")
    return run_and_report(partial(bw.solve, made), (options or Options()).with_settings())
