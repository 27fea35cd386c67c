"""A run as its events tell it so far. Live progress and stored runs are both read through this."""

from dataclasses import dataclass, field
from typing import Any, Self

from branchwise.runs.journal import each_event, find_run
from branchwise.search.effects import is_unanswered
from branchwise.search.journal import Event
from branchwise.search.result import Result


@dataclass
class RunState:
    started: dict[str, Any] = field(default_factory=dict)
    nodes: dict[int, dict[str, Any]] = field(default_factory=dict)
    effects: list[dict[str, Any]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    result: Result | None = None

    def add(self, event: Event) -> None:
        match event.kind:
            case "started":  # again when resumed, and then the tree is grown anew
                self.started, self.nodes, self.warnings, self.result = event.data, {}, [], None
            case "nodes":
                self.nodes.update((node["id"], node) for node in event.data["nodes"])
            case "effect":
                self.effects.append(event.data)
            case "warning":
                self.warnings.append(event.data["message"])
            case "finished":
                self.result = Result.from_json(event.data)

    def spent(self, what: str) -> float:
        return sum(effect["usage"][what] or 0 for effect in self.effects)

    @property
    def lacks_replies(self) -> bool:
        """Whether a request went unanswered, and no later sitting got its reply."""
        latest = {effect["key"]: effect for effect in self.effects if effect["key"]}
        return any(map(is_unanswered, latest.values()))

    def read(self, run: str) -> Self:
        for event in each_event(run):
            self.add(event)
        return self


def read_run(name: str) -> RunState:
    return RunState().read(find_run(name))


def display_rank(node: dict[str, Any]) -> tuple[bool, bool, bool, float]:
    """Ranks stored nodes for a reader."""
    score = node["score"]
    return node["status"] == "final", node["status"] != "pruned", score is not None, score or 0
