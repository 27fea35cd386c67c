"""Whether code or a model decided a node's verdict or score.

The journal says which nodes a request was about, but not whether it weighed them or proposed their children.
Where that leaves a doubt the model is named, since an opinion must never pass for a check.
"""

from typing import Any, Literal

from branchwise.runs.story import Story

Basis = Literal["code", "model"]

WORDING: dict[Basis, str] = {"code": "checked by code", "model": "judged by a model"}
REVIEWED_AS_A_WHOLE = ("ask", "diagnose")  # here any reply may bear on every candidate's score


class Attribution:
    def __init__(self, story: Story) -> None:
        subjects = [effect["nodes"] for effect in story.effects if effect["kind"] == "reply"]
        self._has_model = bool(subjects)
        self._is_reviewed = story.started.get("command") in REVIEWED_AS_A_WHOLE
        self._is_confirmed = not story.result or story.result.status == "answered"
        asked = {node for nodes in subjects for node in nodes}
        compared = {node for nodes in subjects if len(nodes) > 1 for node in nodes}
        parents = {parent for node in story.nodes.values() for parent in node["parents"]}
        # If no leaf was put to the model, it was asked about the other nodes only for their children.
        self._weighed = asked if compared or asked - parents - {0} else set()

    def of(self, node: dict[str, Any]) -> Basis | None:
        """None for a node that has neither a verdict nor a score."""
        is_settled = node["verdict"] in ("invalid", "solved")
        if not is_settled and node["score"] is None:
            return None
        if not self._has_model:
            return "code"
        if node["id"] in self._weighed or (self._is_reviewed and not is_settled):
            return "model"
        # A solution that the result does not vouch for is only where the model said that it had finished.
        return "model" if node["verdict"] == "solved" and not self._is_confirmed else "code"
