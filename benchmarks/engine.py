"""Times one beam search on Branchwise, LangGraph and TreeQuest, and every strategy as its tree grows.

    pip install -e ".[bench]"
    python benchmarks/engine.py [growth] [cpu] [latency]

`latency` reads the wall clock, so it needs an idle machine. The exit status is 1 if a target is missed.
"""

import argparse
import asyncio
import os
import platform
import sys
import tempfile
import time
from collections.abc import Iterator
from importlib.metadata import version

from engines.measures import growth_of, time_engines
from engines.workload import Workload
from targets import Target, report

import branchwise as bw

ENGINES = {
    "Plain asyncio, nothing stored": "on_asyncio:bare",
    "TreeQuest, nothing stored": "on_treequest:in_memory",
    "Branchwise, nodes stored": "on_branchwise:storing_nodes",
    "Branchwise, a commit for each parent": "on_branchwise:storing_branches",
    "LangGraph, a task for each parent": "on_langgraph:storing_branches",
    "Branchwise, a commit for each request": "on_branchwise:storing_requests",
    "LangGraph, a task for each request": "on_langgraph:storing_requests",
}
# Each is held against the LangGraph that loses as much work in a crash, or else against its fastest.
MATCHES = {
    "Branchwise, nodes stored": "LangGraph, a task for each parent",
    "Branchwise, a commit for each parent": "LangGraph, a task for each parent",
    "Branchwise, a commit for each request": "LangGraph, a task for each request",
}
STRATEGIES = {
    "Beam(10)": bw.Beam(10),
    "Beam()": bw.Beam(),
    "DepthFirst()": bw.DepthFirst(),
    "BestFirst()": bw.BestFirst(),
    "MCTS()": bw.MCTS(),
}
SIZES = (1_000, 10_000, 100_000)
CONCURRENT = 200
FLAT = 1.5  # a hundred times the nodes may cost this much more for each


def cpu() -> Iterator[Target]:
    shapes = [Workload(depth, width=10, branches=10) for depth in (11, 101)]
    runs = [(asyncio.run(time_engines(ENGINES, work, 1, time.process_time)), work.nodes) for work in shapes]
    table = {name: [seconds[name] / nodes * 1e6 for seconds, nodes in runs] for name in ENGINES}
    show("CPU a node, µs", [f"{work.nodes:,} nodes" for work in shapes], table, ".0f")
    for ours, theirs in MATCHES.items():
        yield f"CPU a node against LangGraph: {ours}", table[ours][-1] / table[theirs][-1], 0.5


def latency() -> Iterator[Target]:
    work = Workload(depth=3, width=2, branches=3, request_seconds=0.2, retrieval_seconds=0.02)
    path = work.critical_path
    runs = [
        asyncio.run(time_engines(ENGINES, work, at_once, time.perf_counter)) for at_once in (1, CONCURRENT)
    ]
    table = {name: [seconds[name] for seconds in runs] for name in ENGINES}
    show(f"Seconds (critical path {path:.2f})", ["One search", f"{CONCURRENT} at once"], table, ".3f")
    for ours, theirs in MATCHES.items():
        yield f"One search against its critical path: {ours}", table[ours][0] / path, 1.03
        delays = table[ours][1] - path, table[theirs][1] - path
        yield f"Queueing delay against LangGraph: {ours}", delays[0] / delays[1], 0.25


def growth() -> Iterator[Target]:
    table = {name: asyncio.run(growth_of(each, SIZES)) for name, each in STRATEGIES.items()}
    show("CPU a node, µs", [f"{size:,} nodes" for size in SIZES], table, ".1f")
    for name, row in table.items():
        yield f"CPU a node at {SIZES[-1]:,} against {SIZES[0]:,}: {name}", row[-1] / row[0], FLAT


def show(title: str, columns: list[str], table: dict[str, list[float]], form: str) -> None:
    print(f"\n| {title} | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for name, row in table.items():
        print(f"| {name} | {' | '.join(format(value, form) for value in row)} |", flush=True)


def main() -> int:
    parts = {part.__name__: part for part in (growth, cpu, latency)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default, all")
    chosen = parser.parse_args().parts or list(parts)
    if unknown := set(chosen) - parts.keys():
        parser.error(f"there is no part called {min(unknown)}")
    rivals = () if chosen == ["growth"] else ("langgraph", "langgraph-checkpoint-sqlite", "treequest")
    machine = f"Python {platform.python_version()}, {os.cpu_count()} cores, {platform.machine()}"
    print(", ".join([machine, *(f"{name} {version(name)}" for name in rivals)]))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        os.environ.update(BRANCHWISE_HOME=home, LANGSMITH_TRACING="false", LANGCHAIN_TRACING_V2="false")
        ratios = [ratio for name in chosen for ratio in parts[name]()]
    return report(ratios)


if __name__ == "__main__":
    sys.exit(main())
