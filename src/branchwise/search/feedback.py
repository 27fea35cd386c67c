"""What the search has learned about a state, for the step that proposes from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from branchwise.search.functions import working_on
from branchwise.search.problem import Verdict

MOST_REJECTED = 10


@dataclass(frozen=True, slots=True)
class Feedback:
    reason: str = ""  # that `check` gave for the state
    rejected: Sequence[tuple[Any, str]] = ()  # its siblings that `check` ruled out, each with the reason
    notes: Any = None  # from its `Score`


def current_feedback() -> Feedback:
    """The feedback on the state that the calling function was given."""
    if len(nodes := working_on.get()) != 1:
        return Feedback()
    [node] = nodes
    siblings = node.parents[0].children or () if node.parents else ()
    invalid = (each for each in siblings if each.verdict is Verdict.INVALID and each.check_reason)
    rejected = [(each.state, each.check_reason) for each in invalid]
    return Feedback(node.check_reason, rejected[:MOST_REJECTED], node.notes)
