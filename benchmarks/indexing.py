"""Times indexing and retrieval against LlamaIndex's BM25 retriever, and a second question.

    pip install -e ".[bench]"  # with uv, add `--link-mode copy`: NLTK reads no hard-linked data
    python benchmarks/indexing.py SET... [--only short|long|second]

A SET is a folder with a `corpus.jsonl`, and a `cases.jsonl` whose cases name their `evidence`. Between them
the sets must hold 10,000 records. A short document is one record. A long one is that record among others that
are no case's evidence, and those recur from file to file. The exit status is 1 if a target is missed.
"""

import argparse
import asyncio
import json
import os
import platform
import random
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib.metadata import version
from multiprocessing import get_context
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))

from scripted import HANG, Asked, ScriptedServer
from targets import Target, report

SIZES = (1_000, 10_000)
LONG = 6_000  # characters, or about three pages
TOP = 10
SECOND_QUESTIONS = 7

Search = Callable[[str, int], list[str]]  # from a query and a limit to the file of each passage found


class Library(NamedTuple):
    gold: dict[str, str]  # each record that is evidence, by the name of its file
    others: dict[str, str]
    questions: list[tuple[str, set[str]]]


class Figures(NamedTuple):
    indexing: float
    querying: float
    both: float
    wall: float
    recall_5: float
    recall_10: float
    recall_10_files: float  # however many passages it takes to reach ten files
    megabytes: float


def on_branchwise(folder: Path) -> Search:
    from branchwise.documents import Sources

    sources, loop = Sources(folder), asyncio.new_event_loop()
    loop.run_until_complete(sources.open())
    return lambda query, limit: [
        each.source for each in loop.run_until_complete(sources.search(query, limit))
    ]


def on_llamaindex(folder: Path) -> Search:
    """Its default chunks, which are faster than those of 512 tokens. It is not asked to store or mask."""
    import Stemmer
    from llama_index.core import SimpleDirectoryReader
    from llama_index.core.node_parser import SentenceSplitter
    from llama_index.retrievers.bm25 import BM25Retriever

    documents = SimpleDirectoryReader(folder).load_data()
    nodes = SentenceSplitter().get_nodes_from_documents(documents)
    retriever = BM25Retriever.from_defaults(
        nodes=nodes, similarity_top_k=TOP, stemmer=Stemmer.Stemmer("english"), language="english"
    )

    def search(query: str, limit: int) -> list[str]:
        retriever.similarity_top_k = limit
        return [each.metadata["file_name"] for each in retriever.retrieve(query)]

    return search


RETRIEVERS = {"Branchwise": on_branchwise, "LlamaIndex": on_llamaindex}


def read_library(sets: list[Path]) -> Library:
    def records(file: Path) -> Iterator[dict]:
        return map(json.loads, file.read_bytes().splitlines())

    texts, questions = {}, []
    for number, folder in enumerate(sets):
        for record in records(folder / "corpus.jsonl"):
            texts[f"{number}-{record['id']}.md"] = f"# {record['title']}\n\n{record['text']}\n"
        for case in records(folder / "cases.jsonl"):
            if evidence := {f"{number}-{each}.md" for each in case.get("evidence", ())}:
                questions.append((case["question"], evidence))
    gold = {name: texts.pop(name) for name in sorted(set().union(*(each for _, each in questions)))}
    if len(gold) > SIZES[0] or len(gold) + len(texts) < SIZES[-1]:
        sys.exit(f"The sets need {SIZES[-1]:,} records, of which at most {SIZES[0]:,} are evidence.")
    return Library(gold, texts, questions)


def write_folder(library: Library, folder: Path, size: int, length: int = 0) -> Path:
    """All the evidence and enough other documents, each filled up to at least `length` characters."""
    chance, others = random.Random(size), list(library.others.items())
    folder.mkdir()
    for name, text in [*library.gold.items(), *chance.sample(others, len(others))][:size]:
        sections = [text]
        while sum(map(len, sections)) < length:
            sections.insert(chance.randint(0, len(sections)), chance.choice(others)[1])
        (folder / name).write_text("\n".join(sections), encoding="utf-8")
    return folder


def measure(name: str, folder: Path, warm_up: Path, questions: list[tuple[str, set[str]]]) -> Figures:
    def recall(found: list[list[str]], top: int) -> float:
        pairs = zip(found, questions, strict=True)
        return fmean(len(gold & set(files[:top])) / len(gold) for files, (_, gold) in pairs)

    RETRIEVERS[name](warm_up)("imports and tokenizers are loaded off the clock", TOP)
    began, wall = time.process_time(), time.perf_counter()
    search = RETRIEVERS[name](folder)
    indexed = time.process_time()
    found = [search(question, TOP) for question, _ in questions]
    ended, wall = time.process_time(), time.perf_counter() - wall
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    distinct = [list(dict.fromkeys(search(question, 4 * TOP))) for question, _ in questions]
    recalls = recall(found, 5), recall(found, TOP), recall(distinct, TOP)
    return Figures(indexed - began, ended - indexed, ended - began, wall, *recalls, peak)


def in_fresh_process(scratch: Path, *arguments: object) -> Figures:
    """So that nothing is cached, and its peak of memory is its own."""
    shutil.rmtree(scratch / "home", ignore_errors=True)
    with ProcessPoolExecutor(1, get_context("forkserver")) as process:
        return process.submit(measure, *arguments).result()


def compare(library: Library, scratch: Path, kind: str, length: int, turns: int) -> Iterator[Target]:
    warm_up = write_folder(library, scratch / f"{kind}-warm-up", 2 * TOP, LONG)
    times = f"Index, CPU s | {len(library.questions)} queries | Both | By the clock"
    columns = f"{times} | Recall@5 | @10 | @10 files | Peak MB"
    print(f"\n| {kind.title()} documents | | {columns} |\n|---|---|{'--:|' * len(Figures._fields)}")
    table = {}
    for size in SIZES:
        folder = write_folder(library, scratch / f"{kind}-{size}", size, length)
        megabytes = sum(file.stat().st_size for file in folder.iterdir()) / 1e6
        heats = [
            {name: in_fresh_process(scratch, name, folder, warm_up, library.questions) for name in RETRIEVERS}
            for _ in range(turns if size == SIZES[-1] else 1)
        ]
        for name in RETRIEVERS:
            best = table[name, size] = min((heat[name] for heat in heats), key=lambda each: each.both)
            cells = map(format, best, [".2f"] * 4 + [".1%"] * 3 + [".0f"])
            print(f"| {size:,} ({megabytes:.1f} MB) | {name} | {' | '.join(cells)} |", flush=True)
    few, many = SIZES
    ours, theirs, smaller = table["Branchwise", many], table["LlamaIndex", many], table["Branchwise", few]
    yield f"Time to LlamaIndex's, {kind}", ours.both / theirs.both, 0.5
    yield f"LlamaIndex's recall@5 to ours, {kind}", theirs.recall_5 / ours.recall_5, 1
    yield f"LlamaIndex's recall@10 to ours, {kind}", theirs.recall_10 / ours.recall_10, 1
    yield f"Time at {many:,} to time at {few:,}, {kind}", ours.both / smaller.both, many / few
    yield f"Memory at {many:,} to memory at {few:,}, {kind}", ours.megabytes / smaller.megabytes, many / few


def first_request(question: str, folder: Path) -> tuple[float, float]:
    """Seconds by the clock and of CPU, from the command's start until a scripted server hears from it."""
    arrivals = []

    def stop_it(_: Asked) -> object:
        arrivals.append(time.perf_counter())
        process.kill()
        return HANG

    server = ScriptedServer(stop_it)
    command = [sys.executable, "-m", "branchwise", "ask", question, folder, *server.flags]
    began, before = time.perf_counter(), os.times()
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    _, errors = process.communicate()
    server.stop()
    if not arrivals:
        sys.exit(f"The command made no request: {errors}")
    return arrivals[0] - began, sum(os.times()[2:4]) - sum(before[2:4])


def second_question(library: Library, scratch: Path) -> Iterator[Target]:
    folder = write_folder(library, scratch / "second", SIZES[-1])
    asked = random.Random(0).sample(library.questions, 1 + SECOND_QUESTIONS)
    first, *later = (first_request(question, folder) for question, _ in asked)
    waits, cpu = zip(*later, strict=True)
    print(f"\n| Seconds to the first request, {SIZES[-1]:,} files | By the clock | CPU |\n|---|--:|--:|")
    print(f"| First question | {first[0]:.2f} | {first[1]:.2f} |")
    for name, summary in (("Median", median), ("Slowest", max)):
        print(f"| {name} of the next {len(later)} | {summary(waits):.2f} | {summary(cpu):.2f} |")
    yield "Seconds to a later question's first request, at worst", max(waits), 1


def main() -> int:
    parts = {
        "short": partial(compare, kind="short", length=0, turns=3),
        "long": partial(compare, kind="long", length=LONG, turns=1),
        "second": second_question,
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", nargs="+", type=Path, metavar="SET")
    parser.add_argument("--only", choices=parts, action="append")
    args = parser.parse_args()
    library = read_library(args.sets)
    rivals = () if args.only == ["second"] else ("llama-index-core", "llama-index-retrievers-bm25", "bm25s")
    machine = f"Python {platform.python_version()}, {platform.machine()}"
    print(", ".join([machine, *(f"{name} {version(name)}" for name in rivals)]))
    if hasattr(os, "sched_setaffinity"):  # a second core must not be what wins
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as scratch:
        # An installed package has its bytecode, so the first process may leave that for the others.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ.setdefault("PYTHONPYCACHEPREFIX", f"{scratch}/bytecode")
        os.environ["BRANCHWISE_HOME"] = f"{scratch}/home"
        targets = [target for name in args.only or parts for target in parts[name](library, Path(scratch))]
    return report(targets)


if __name__ == "__main__":
    sys.exit(main())
