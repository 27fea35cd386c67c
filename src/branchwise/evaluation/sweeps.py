"""Parameter sweeps over the tree's width, branches or depth, one parameter at a time."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from branchwise.errors import InputError, require_count
from branchwise.evaluation.confidence_intervals import Estimate, of_differences
from branchwise.evaluation.marking import Mark
from branchwise.evaluation.summaries import Summary, paired_gains, summarise
from branchwise.running.options import RunOptions
from branchwise.search.budget import Budget
from branchwise.search.strategies import Beam, BestFirst, DepthFirst

USUAL_VALUES = {"width": (1, 2, 3, 4), "branches": (2, 3, 4, 6), "depth": (1, 2, 3)}
MOST_VALUES = 20


@dataclass(frozen=True, slots=True)
class SweepPoint:
    value: int
    summary: Summary


@dataclass(frozen=True, slots=True)
class Sweep:
    """The tree's results at each value of one parameter, and the value past which it stops improving."""

    points: list[SweepPoint]
    enough: int  # the least value that no larger one clearly beats
    best_beyond: int | None  # the larger value that does best, if there is one
    gain_beyond: Estimate | None

    @classmethod
    def of(cls, marks: Mapping[int, Sequence[Mark]], plain: Sequence[Mark]) -> "Sweep":
        def gains(value: int) -> dict[int, Estimate]:
            larger = (other for other in marks if other > value)
            return {other: of_differences(paired_gains(marks[other], marks[value])) for other in larger}

        enough = next(value for value in marks if all(gain.low <= 0 for gain in gains(value).values()))
        best, gain = max(gains(enough).items(), key=lambda each: each[1].mean, default=(None, None))
        return cls(
            [SweepPoint(value, summarise(some, plain)) for value, some in marks.items()], enough, best, gain
        )


def planned(sweep: Mapping[str, Iterable[int]] | bool) -> dict[str, list[int]]:
    """Return the sorted values for each parameter. True sweeps all, and no values means the defaults."""
    plan = {}
    for name, given in (USUAL_VALUES if sweep is True else sweep or {}).items():
        if name not in USUAL_VALUES:
            raise InputError(f"A sweep is over width, branches or depth, not {name!r}.")
        values = list(given) or list(USUAL_VALUES[name])
        for value in values:
            require_count(name, value)
        plan[name] = sorted(set(values))
        if not 2 <= len(plan[name]) <= MOST_VALUES:
            raise InputError(f"A sweep over {name} takes from 2 to {MOST_VALUES} different values.")
    return plan


def varied(options: RunOptions, name: str, value: int) -> RunOptions:
    """Return the options with the parameter `name` set to `value`."""
    if name == "branches":
        return options | RunOptions(branches=value)
    if name == "depth":
        return options | RunOptions(budget=replace(options.get("budget") or Budget(), depth=value))
    strategy = options.get("strategy", "beam")
    if strategy == "beam":
        return options | RunOptions(strategy=Beam(value))
    if not isinstance(strategy, Beam | BestFirst | DepthFirst):
        raise InputError(f"{type(strategy).__name__} has no width to sweep. Sweep branches or depth.")
    return options | RunOptions(strategy=replace(strategy, width=value))
