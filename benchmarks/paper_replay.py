"""The engine on the logs of the Tree of Thoughts paper (Yao et al., 2023), whose replies are GPT-4's.

    python benchmarks/paper_replay.py [FOLDER]

Each search is run again from the logged replies alone, and then compared with the logged search. The shipped
Game of 24 has a benchmark of its own, `game24_recorded.py`.
"""

import argparse
import json
import os
import re
import tempfile
from collections import defaultdict
from dataclasses import replace
from functools import reduce
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import branchwise as bw
from branchwise.problems.crossword import crossword
from branchwise.problems.crossword.board import SLOTS, Board
from branchwise.problems.crossword.problem import WORTH
from branchwise.problems.game24 import game24
from branchwise.problems.writing import writing

DEFAULT_FOLDER = Path(__file__).resolve().parents[2] / "shared/data/paper"


def rows(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def never_merge(state):
    return object()


class Line(NamedTuple):
    """A path of the model's own words, with the value that it gave to their end."""

    path: tuple[str, ...]
    value: float


def replay_beam(logged):
    """The paths that a beam of 5 keeps at each of four steps."""
    replies = defaultdict(list)
    for step in logged["steps"]:
        for expansion in step["expansions"]:
            replies[tuple(expansion["path"])].append(expansion)

    def propose(line):
        reply = replies[line.path].pop(0)
        said = zip(reply["lines"], reply["values"], strict=True)
        return [Line((*line.path, text), value) for text, value in said]

    def conclude(outcome):
        return bw.Conclusion(state=[node.state.path for node in outcome.tree.nodes[1:] if node.alive])

    problem = bw.Problem(
        Line((), 0), propose, score=lambda line: line.value, key=never_merge, conclude=conclude
    )
    return bw.solve(problem, strategy=bw.Beam(5), budget=bw.Budget(depth=4), model="none").state


def kept_in_log(logged):
    for step in logged["steps"]:
        paths = [(*each["path"], text) for each in step["expansions"] for text in each["lines"]]
        yield from (paths[index] for index in step["kept"])


def report_game24(folder):
    checks = {row["rank"]: game24(row["numbers"]).task.check for row in rows(folder / "puzzles.jsonl")}

    def is_right(rank, text):
        expression = text.strip().rpartition("\n")[2].lower().removeprefix("answer:").partition("=")[0]
        return checks[rank](expression)[0] is bw.Verdict.SOLVED

    solved, same = [], []
    for logged in rows(folder / "beam_runs.jsonl"):
        kept = replay_beam(logged)
        solved.append(any(is_right(logged["rank"], path[-1]) for path in kept if len(path) == 4))
        same.append(sorted(kept) == sorted(kept_in_log(logged)))
    print("Game of 24, solved")
    for name, label in (("io", "direct"), ("cot", "chain of thought")):
        logs = rows(folder / f"{name}_samples.jsonl")
        share = fmean(is_right(log["rank"], text) for log in logs for text in log["samples"])
        print(f"  logged samples, {label}: {share:.1%}")
    print(f"  the paper's beam of 5: {fmean(solved):.0%}; as logged in {sum(same)} of {len(same)} searches")


class RecordedCrossword:
    """A board that the paper's search never reached has no words and no verdicts."""

    def __init__(self, proposals, statuses):
        self._words = {self._board(row): row["candidates"] for row in proposals}
        self._counts = {self._board(row): row["counts"] for row in statuses}
        self.visited = []

    def propose(self, board):
        surest_first = sorted(self._words.get(board, ()), key=lambda candidate: -candidate[2])
        return list(filter(None, (board.write(slot, word) for slot, word, _ in surest_first)))

    def score(self, board):
        self.visited.append(board)
        if not (runs := self._counts.get(board)):
            return None
        counts = runs.get("prune") or runs["no_prune"]
        # The log says how many clues had each verdict, and not which.
        parts = {f"{verdict} {n}": WORTH[verdict] for verdict, count in counts.items() for n in range(count)}
        return bw.Score(0 if counts["impossible"] else 1, parts=parts)

    @staticmethod
    def _board(row):
        return Board(row["board"], frozenset(row["filled"]))


def search_as_the_paper(recording):
    """No merging, at most nine words, and the first of the deepest boards is the answer."""
    problem = bw.Problem(Board(), recording.propose, score=recording.score, key=never_merge)
    strategy = bw.DepthFirst(width=3, steps=100, order="proposals")
    bw.solve(problem, strategy=strategy, prune_below=0.5, budget=bw.Budget(depth=9), model="none")
    return max(recording.visited, key=lambda board: len(board.filled))


def search_as_shipped(recording, clues):
    """The shipped strategy, merging and choice of board. No prompt runs: the log has no single samples."""
    problem = replace(crossword(clues), propose=recording.propose, score=recording.score)
    return Board("".join(bw.solve(problem, model="none").state["rows"]))


def marks(board, answers):
    letters = sum(
        mine == right for slot in SLOTS[:5] for mine, right in zip(board[slot], answers[slot], strict=True)
    )
    words = sum(board[slot] == answers[slot] for slot in SLOTS)
    return letters / 25, words / 10, words == 10


def report_crosswords(folder):
    proposals, statuses = rows(folder / "proposals.jsonl"), rows(folder / "statuses.jsonl")
    logs = {log["id"]: log["nodes"] for log in rows(folder / "dfs_runs.jsonl") if log["run"] == "prune"}
    results, same = defaultdict(list), 0
    for puzzle in (row for row in rows(folder / "puzzles.jsonl") if row["paper_test"]):
        own = [[row for row in table if row["id"] == puzzle["id"]] for table in (proposals, statuses)]
        paper, shipped = RecordedCrossword(*own), RecordedCrossword(*own)
        for label, recording, board in (
            ("the paper's search", paper, search_as_the_paper(paper)),
            ("the shipped search", shipped, search_as_shipped(shipped, puzzle["clues"])),
        ):
            results[label].append((*marks(board, puzzle["answers"]), len(recording.visited)))
        actions = (node["actions"] for node in logs[puzzle["id"]])
        same += paper.visited == [
            reduce(lambda board, word: board.write(*word), each, Board()) for each in actions
        ]
    print("Crosswords")
    for label, games in results.items():
        letters, words, won, steps = map(fmean, zip(*games, strict=True))
        print(
            f"  {label}: {letters:.1%} of letters, {words:.1%} of words, "
            f"{won * len(games):.0f} of {len(games)} games, {steps:.0f} steps a game"
        )
    print(f"  the paper's search visits the logged boards in the logged order in {same} of {len(logs)} games")


def report_writing(folder):
    sentences = {row["id"]: row["sentences"] for row in rows(folder / "inputs.jsonl")}
    voted, checked = [], []
    for log in rows(folder / "tot_runs.jsonl"):
        if sentences[log["id"]]:
            check = writing(sentences[log["id"]]).task.check
            passages = [re.sub(r"(?s).*Passage:", "", text) for text in log["passages"]]
            fits = [check(text)[0] is bw.Verdict.SOLVED for text in passages]
            voted.append(fits[log["chosen_passage"]])
            checked.append(any(fits))
    print(f"Writing, passages with the four required endings, of {len(voted)} inputs")
    print(f"  the paper's vote: {sum(voted)}\n  with the check before the vote: {sum(checked)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", type=Path, default=DEFAULT_FOLDER)
    folder = parser.parse_args().folder
    if not (folder / "game24").is_dir():
        parser.error(f"{folder} does not hold the paper's logs")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        os.environ["BRANCHWISE_HOME"] = home
        report_game24(folder / "game24")
        report_crosswords(folder / "crosswords")
        report_writing(folder / "writing")


if __name__ == "__main__":
    main()
