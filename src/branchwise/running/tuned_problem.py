"""A problem with its own default settings, as the bundled ones have."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from branchwise.files import PathLike
from branchwise.running.options import Effort, Shape
from branchwise.search.engine import Until
from branchwise.search.problem import Problem


@dataclass(frozen=True, slots=True)
class Task:
    """A problem stated as one question, for the baselines."""

    question: str  # it should say what form the answer takes
    check: Callable[[str], Any] | None = None  # an answer -> Verdict or (Verdict, reason)


@dataclass(frozen=True, slots=True, kw_only=True)
class TunedProblem(Problem):
    """A `Problem` with default search settings and sources. The caller's options override them."""

    shapes: Mapping[Effort, Shape] = field(default_factory=dict)
    shapes_without_model: Mapping[Effort, Shape] = field(default_factory=dict)  # code can afford wider ones
    until: Until = "first"
    task: Task | None = None
    sources: Sequence[PathLike] = ()
