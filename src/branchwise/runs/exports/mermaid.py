"""The tree as a Mermaid flowchart."""

import re
from itertools import pairwise

from branchwise.runs.attribution import basis_label, is_settled
from branchwise.runs.run_view import Row, RunView

# With these, a chart stays within Mermaid's default limits of 500 edges and 50,000 characters.
MOST_NODES, MOST_MERGES, LONGEST_LINE = 60, 200, 60
SYNTAX = re.compile(r"[!\"#$%&*:;<>@\[\\\]^_`{|}~]")
CLASSES = (
    "classDef won stroke:#13795b,stroke-width:3px",
    "classDef pruned stroke-dasharray:4 3,opacity:0.7",
)


def flowchart(view: RunView) -> str:
    nodes = {node["id"]: node for node in view.top_nodes(MOST_NODES)}
    winning = set(pairwise(view.path))
    lines, merges = list(CLASSES), []
    for number, node in nodes.items():
        style = ":::won" if number in view.path else ":::pruned" if node["status"] == "pruned" else ""
        lines.append(f'n{number}["{_label(node)}"]{style}')
        for place, parent in enumerate(node["parents"]):
            if node["depth"] and not place:
                lines.append(f"n{parent} {'==>' if (parent, number) in winning else '-->'} n{number}")
            elif parent in nodes:
                merges.append(f"n{parent} -.-> n{number}")
    lines += merges[:MOST_MERGES]
    left_out = {"nodes": len(view.nodes) - len(nodes), "merges": len(merges) - MOST_MERGES}
    lines += (f'{what}(["{what} not shown: {count:,}"])' for what, count in left_out.items() if count > 0)
    return "\n  ".join(["flowchart LR", *lines]) + "\n"


def _label(node: Row) -> str:
    score = "" if node["score"] is None else f"{node['score']:.2f}"
    lines = [
        node["thought"].strip() or f"node {node['id']}",
        ", ".join(
            filter(None, [score, node["basis"] and basis_label(node["basis"], settled=is_settled(node))])
        ),
        node["pruned_because"] and f"pruned: {node['pruned_because']}",
    ]
    return "<br>".join(map(_literal, filter(None, lines)))


def _literal(text: str) -> str:
    """Return `text` on one short line, with Mermaid's syntax escaped."""
    line = " ".join(text.split())
    line = line[:LONGEST_LINE] + "…" * (len(line) > LONGEST_LINE)
    return SYNTAX.sub(lambda found: f"#{ord(found[0])};", line)
