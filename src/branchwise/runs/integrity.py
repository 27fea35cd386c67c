"""Validates stored events. SQLite keeps no checksums, and corrupted JSON may still parse."""

from typing import Any, get_args

from branchwise.search.result import Result
from branchwise.search.tree import NodeStatus

# The keys that format 1 requires. A later version may add more.
NODE = {"id", "parents", "status", "verdict", "thought", "score", "reason"}
EFFECT = {"kind", "key", "nodes", "request", "value", "usage"}
USAGE = {"calls", "retrievals", "input_tokens", "output_tokens", "cost", "seconds"}
REPLY = {"text", "input_tokens", "output_tokens", "finish", "tokens"}
PASSAGE = {"text", "source", "locator", "title", "id", "by_line"}
CITATION = {"source", "locator", "quote"}
NODE_STATUSES = get_args(NodeStatus)


def is_whole(kind: str, data: dict[str, Any]) -> bool:
    """Return whether an event's data has the fields that its kind requires."""
    try:
        match kind:
            case "nodes":
                return all(map(_is_node, data["nodes"]))
            case "effect":
                return _is_effect(data)
            case "warning":
                return "message" in data
            case "finished":
                Result.from_json(data)
    except (KeyError, TypeError, ValueError, AttributeError):
        return False
    return bool(kind)


def _is_node(node: dict[str, Any]) -> bool:
    has_fields = node.keys() >= NODE and all(each.keys() >= CITATION for each in node.get("evidence", ()))
    return has_fields and node["status"] in NODE_STATUSES


def _is_effect(effect: dict[str, Any]) -> bool:
    if not (effect.keys() >= EFFECT and effect["usage"].keys() == USAGE):
        return False
    if effect["key"] is None or effect["value"] is None:  # an attempt that failed
        return True
    if effect["kind"] == "retrieval":
        return all(passage.keys() >= PASSAGE for passage in effect["value"])
    return effect["kind"] != "reply" or REPLY.issubset(effect["value"])
