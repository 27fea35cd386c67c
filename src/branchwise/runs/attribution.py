"""Infers whether code or a model decided a node's verdict or score.

The journal says which nodes a request was about, but not whether it judged them or proposed their children.
In doubt the model is named, so that an opinion is never presented as a check.
"""

from typing import Any, Literal

from branchwise.runs.run_state import RunState

Basis = Literal["code", "model"]


class Attribution:
    """The basis of each node of one run."""

    def __init__(self, run_state: RunState) -> None:
        subjects = [effect["nodes"] for effect in run_state.effects if effect["kind"] == "reply"]
        self._has_model = bool(subjects)
        self._asked = {node for nodes in subjects for node in nodes}
        self._command = run_state.started.get("command")
        self._is_confirmed = not run_state.result or run_state.result.status == "answered"
        parents = {parent for node in run_state.nodes.values() for parent in node["parents"]}
        leaves = {number for number, node in run_state.nodes.items() if node["score"] is not None} - parents
        # A leaf proposed nothing, so one that was scored with no request shows that the scorer is code.
        self._code_scores = bool(leaves) and not leaves & self._asked and max(map(len, [(), *subjects])) < 2

    def of(self, node: dict[str, Any]) -> Basis | None:
        """Return "code" or "model", or None for a node with neither a final verdict nor a score."""
        if not is_settled(node) and node["score"] is None:
            return None
        return "model" if self._has_model and self._may_be_opinion(node) else "code"

    def _may_be_opinion(self, node: dict[str, Any]) -> bool:
        if self._command == "ask":  # any of its replies may bear on every candidate
            return True
        if not is_settled(node):  # a diagnosis's model reviews the whole ranking at the root
            return self._command == "diagnose" or not self._code_scores
        # If the result is not `answered`, a solved node may only reflect the model's claim to be done.
        return node["id"] in self._asked or (node["verdict"] == "solved" and not self._is_confirmed)


def is_settled(node: dict[str, Any]) -> bool:
    return node["verdict"] in ("invalid", "solved")


def basis_label(basis: Basis, *, settled: bool) -> str:
    """Return a basis in words, such as "checked by code"."""
    return "judged by a model" if basis == "model" else "checked by code" if settled else "scored by code"
