"""Picks the best node of a finished search, and drafts the default conclusion."""

import heapq
import math
from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from branchwise.search.citation import Footnotes
from branchwise.search.problem import OPEN, Verdict
from branchwise.search.result import Candidate, Conclusion, Stop
from branchwise.search.tree import Node, Tree

MOST_CANDIDATES = 20  # the journal has the rest


@dataclass(frozen=True, slots=True)
class Outcome:
    """A finished search, as passed to a problem's `conclude`."""

    stop: Stop
    tree: Tree
    best: Node | None
    draft: Conclusion  # what the result would say without `conclude`


def read_outcome(tree: Tree, stop: Stop, thought: Callable[[Node], str], *, judged: bool) -> Outcome:
    """Return the best node and the leading candidates, with solutions first.

    Set `judged` if scores are comparable only within a level. Depth then ranks before score.
    """

    def standing(node: Node) -> tuple[Any, ...]:
        level = node.depth if judged and tree.finalists is None else 0
        return node.verdict is OPEN, node.status != "pruned", level, node.score_key, node.depth

    leaders = heapq.nlargest(MOST_CANDIDATES, tree.solutions, key=attrgetter("score_key"))
    contenders = tree.nodes if tree.finalists is None else tree.finalists
    others = (node for node in contenders if node.depth and node.status != "final")
    leaders += heapq.nlargest(MOST_CANDIDATES - len(leaders), others, key=standing)
    best = leaders[0] if leaders and leaders[0].verdict in (Verdict.SOLVED, Verdict.OPEN) else None
    path = best.path() if best else []
    on_the_way = set(path[:-1])
    notes = Footnotes()
    candidates = [_candidate(node, thought(node), notes) for node in leaders if node not in on_the_way]
    if not best:
        return Outcome(stop, tree, None, Conclusion(candidates=candidates, citations=notes.citations))
    draft = Conclusion(
        status="answered" if best.verdict is Verdict.SOLVED else "needs_review",
        answer=candidates[0].thought,
        choice=candidates[0].thought,
        state=best.state,
        steps=[thought(node) for node in path[1:]],
        candidates=candidates,
        citations=notes.citations,
    )
    return Outcome(stop, tree, best, draft)


def _candidate(node: Node, thought: str, notes: Footnotes) -> Candidate:
    score = node.score if node.score is not None and math.isfinite(node.score) else None
    return Candidate(thought, thought, node.status, score, node.reason, notes.add(node.evidence))
