"""What a run's journal adds to its result: all that it retrieved, and how its branches were scored."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

from branchwise.errors import StorageError
from branchwise.runs import Story
from branchwise.runs.journal import read_events
from branchwise.search.meter import Usage
from branchwise.search.result import Result


class Place(NamedTuple):
    """Where a passage stands."""

    id: str
    source: str
    locator: str

    @classmethod
    def of(cls, passage: Mapping[str, Any]) -> "Place":
        return cls(*(str(passage.get(name) or "") for name in cls._fields))


class Branch(NamedTuple):
    parent: int  # its first; 0 is the root
    thought: str
    pruned: bool
    score: float | None
    judge: float | None  # the model's part of the score


@dataclass(frozen=True, slots=True)
class Trace:
    retrievals: list[list[Place]] = field(default_factory=list)
    branches: dict[int, Branch] = field(default_factory=dict)
    usage: Usage = field(default_factory=Usage)  # over every sitting of a run that was continued
    unanswered: bool = False  # the model stopped replying


def read_trace(run: str) -> tuple[Result | None, Trace]:
    story, events = Story(), read_events(run)
    if not events:
        raise StorageError(f"There is no run {run}.")
    for event in events:
        story.add(event)
    effects = [effect for effect in story.effects if effect["key"]]
    is_priced = all(effect["usage"]["cost"] is not None for effect in story.effects)
    counts = (int(story.spent(each)) for each in ("calls", "retrievals", "input_tokens", "output_tokens"))
    usage = Usage(*counts)
    usage.cost = story.spent("cost") if is_priced else None
    usage.seconds = sum(later.at - event.at for event, later in pairwise(events) if later.kind != "started")
    return story.result, Trace(
        [list(map(Place.of, effect["value"])) for effect in effects if effect["kind"] == "retrieval"],
        {number: _branch(node) for number, node in story.nodes.items() if number},
        usage,
        any(effect["kind"] == "reply" and effect["value"] is None for effect in effects),
    )


def _branch(node: Mapping[str, Any]) -> Branch:
    judge = (node.get("parts") or {}).get("judge")
    return Branch(
        node["parents"][0], node["thought"], node["status"] == "pruned", *map(_finite, (node["score"], judge))
    )


def _finite(score: Any) -> float | None:
    return score if isinstance(score, int | float) and math.isfinite(score) else None
