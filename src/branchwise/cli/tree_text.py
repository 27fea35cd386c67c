"""A run's tree, drawn in text."""

from collections import defaultdict
from typing import Any

from rich.text import Text
from rich.tree import Tree

from branchwise.cli.text import counted, literal, one_line
from branchwise.runs import RunState
from branchwise.runs.run_state import display_rank

# A mark as well as a colour, for pipes and for those who cannot tell the colours apart.
MARKS = {"open": ("?", ""), "evaluated": ("+", ""), "pruned": ("x", "dim"), "final": ("*", "bold green")}
DEEPEST = 12

Row = dict[str, Any]


def outline(run_state: RunState, most_nodes: int) -> Tree:
    """Return the run's tree with at most `most_nodes` nodes: level by level, and best first in each."""
    children: defaultdict[int, list[Row]] = defaultdict(list)
    for node in list(run_state.nodes.values()):
        if node["parents"] and node["id"]:
            children[node["parents"][0]].append(node)
    root = Tree(_unwrapped(literal(one_line(run_state.started.get("title", "")), "bold")), guide_style="dim")
    level, shown = [(0, root)], 0
    for _ in range(DEEPEST):
        found = [(child, drawn) for parent, drawn in level for child in children[parent]]
        found = sorted(found, key=lambda pair: display_rank(pair[0]), reverse=True)[: most_nodes - shown]
        level = [(child["id"], drawn.add(_label(child))) for child, drawn in found]
        shown += len(level)
    if (hidden := len(run_state.nodes) - 1 - shown) > 0:
        root.add(Text(f"and {counted(hidden, 'more node')}", "dim"))
    return root


def _label(node: Row) -> Text:
    mark, style = MARKS[node["status"]]
    score = "" if node["score"] is None else f"{node['score']:.2f} "
    label = literal(f"{mark} {score}{one_line(node['thought'], 200)}", style)
    if node["status"] == "pruned":
        label.append(literal(f"  ({one_line(node['reason'], 200)})", "dim italic"))
    return _unwrapped(label)


def _unwrapped(text: Text) -> Text:
    text.no_wrap, text.overflow = True, "ellipsis"
    return text
