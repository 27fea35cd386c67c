"""Reads from a run's journal what its result lacks: every retrieval, and every branch's score."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, NamedTuple

from branchwise.errors import StorageError
from branchwise.evaluation.evidence_labels import PassageRef
from branchwise.runs import RunState
from branchwise.runs.journal import read_events
from branchwise.search.budget import Budget
from branchwise.search.meter import Meter, Usage
from branchwise.search.result import Result


class TracedNode(NamedTuple):
    parent: int  # its first; 0 is the root
    thought: str
    pruned: bool
    score: float | None
    judge: float | None  # the model's part of the score


@dataclass(frozen=True, slots=True)
class Trace:
    """A run's retrievals, branches and usage."""

    retrievals: list[list[PassageRef]] = field(default_factory=list)
    branches: dict[int, TracedNode] = field(default_factory=dict)
    usage: Usage = field(default_factory=Usage)  # in total, if the run was resumed
    unanswered: bool = False  # the model stopped replying


def read_trace(run: str) -> tuple[Result | None, Trace]:
    """Return a stored run's result, or None if it is unfinished, and its trace."""
    run_state, events = RunState(), read_events(run)
    if not events:
        raise StorageError(f"There is no run {run}.")
    for event in events:
        run_state.add(event)
    effects = [effect for effect in run_state.effects if effect["key"]]
    meter = Meter(Budget())
    for effect in run_state.effects:
        meter.charge(Usage(**effect["usage"]))
    seconds = sum(later.at - event.at for event, later in pairwise(events) if later.kind != "started")
    return run_state.result, Trace(
        [list(map(PassageRef.of, effect["value"])) for effect in effects if effect["kind"] == "retrieval"],
        {number: _branch(node) for number, node in run_state.nodes.items() if number},
        replace(meter.usage, seconds=seconds),
        run_state.lacks_replies,
    )


def _branch(node: Mapping[str, Any]) -> TracedNode:
    judge = (node.get("parts") or {}).get("judge")
    return TracedNode(
        node["parents"][0], node["thought"], node["status"] == "pruned", *map(_finite, (node["score"], judge))
    )


def _finite(score: Any) -> float | None:
    return score if isinstance(score, int | float) and math.isfinite(score) else None
