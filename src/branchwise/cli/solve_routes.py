"""`branchwise solve routes`: its options, and its drawing."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cyclopts import Group, Parameter

import branchwise as bw


@Parameter(name="*", group=Group("Routes", sort_key=5))
@dataclass(frozen=True, kw_only=True)
class RoutesOptions:
    draw: Path | None = None
    """Save a map of the routes in this .svg file."""
    confirm: bool = False
    """Have OR-Tools check the finished plan too. It needs the ortools extra."""


def solve_and_draw(problem: "bw.Problem", drawing: Path, **options: Any) -> "bw.Result":
    """Solve `problem`, and save its map to `drawing`. The path is validated before the search."""
    if drawing.suffix.lower() != ".svg" or not drawing.parent.is_dir():
        raise bw.InputError(f"--draw takes an .svg file in a folder that exists, not {drawing}.")
    result = bw.solve(problem, **options)
    try:
        drawing.write_text(result.details["svg"], "utf-8")
    except OSError as error:
        result.warnings.append(f"Cannot write {drawing}: {error.strerror}.")
    return result
