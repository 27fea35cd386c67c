"""The search for `crossword`: depth-first by confidence, backtracking when a clue looks impossible."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Literal

import branchwise as bw
from branchwise.problems.crossword.board import BLANK, SIZE, SLOTS, Board
from branchwise.problems.crossword.clues import Clues, read_clues
from branchwise.search.tree import Node

PROMPTS = {"words": "1", "verdicts": "1", "whole": "1"}
RULES = "This is a 5x5 crossword. Every answer has five letters. h1 to h5 go across, and v1 to v5 go down."
WORDS = """{rules} Each line shows the letters known so far, with _ for a blank.

{clues}

Suggest an answer to each clue that keeps its known letters. Reply in JSON, with the keys {slots}. \
Under each, give "word" and your "confidence": certain, high, medium or low."""
VERDICTS = """{rules} Each line shows the letters written so far, with _ for a blank.

{clues}

Is there a word that answers each clue and has those letters? Rare words count. Reply in JSON, with the keys \
{slots}. Under each, say "sure" if you know such a word, "impossible" if none can exist, or else "maybe"."""
WHOLE = """{rules}

{clues}

The answer is the five across words, from top to bottom, with spaces between them."""
CONFIDENCE = {"certain": 1.0, "high": 0.5, "medium": 0.2, "low": 0.1}
WORTH = {"sure": 1.0, "maybe": 0.5, "impossible": 0.0}
FEWEST_LETTERS_JUDGED = 2  # one letter rules out no clue
SAMPLES = 2
TEMPERATURE = 0.8
MOST_CANDIDATES = 5


def _shape(width: int, steps: int) -> bw.Shape:
    budget = bw.Budget(calls=steps * (1 + SAMPLES), nodes=30 * steps)
    return bw.Shape(width, None, budget, bw.DepthFirst(width, steps, order="proposals"), prune_below=0.01)


SHAPES: dict[bw.Effort, bw.Shape] = {"low": _shape(2, 20), "medium": _shape(3, 100), "high": _shape(5, 300)}


def crossword(clues: Clues) -> bw.TunedProblem:
    """Return the problem for ten `clues`, across then down: a list, a dict by slot, or a file's text."""
    solver = _Solver(read_clues(clues))
    listed = "\n".join(f"{slot}. {clue}" for slot, clue in solver.clues.items())
    return bw.TunedProblem(
        start=Board(),
        propose=solver.propose,
        score=solver.score,
        check=lambda board: bw.Verdict.SOLVED if len(board.filled) == len(SLOTS) else bw.Verdict.OPEN,
        describe=lambda board: str(board) if board.filled else f"Crossword: {solver.clues['h1']}, ...",
        conclude=conclude,
        name="crossword",
        prompts=PROMPTS,
        shapes=SHAPES,
        task=bw.Task(WHOLE.format(rules=RULES, clues=listed)),
    )


@dataclass(frozen=True, slots=True)
class _Solver:
    clues: dict[str, str]

    async def propose(self, board: Board, ctx: bw.Context) -> list[Board]:
        """Return a board for each suggested word that fits, by confidence summed over the samples."""
        slots = [slot for slot in SLOTS if slot not in board.filled]
        guess = bw.record(word=str, confidence=Literal[tuple(CONFIDENCE)])
        prompt, form = self._request(WORDS, board, slots, guess)
        replies = await bw.gather_known(
            ctx, (ctx.ask(prompt, form, temperature=TEMPERATURE) for _ in range(SAMPLES))
        )
        support: defaultdict[Board, float] = defaultdict(float)
        for reply in replies:
            for slot, said in reply.items():
                if written := board.write(slot, said["word"]):
                    support[written] += CONFIDENCE[said["confidence"]]
        return sorted(support, key=support.__getitem__, reverse=True)

    async def score(self, board: Board, ctx: bw.Context) -> bw.Score:
        """Return the model's mean verdict on the clues, or 0 if it judges any of them impossible."""
        slots = [slot for slot in SLOTS if SIZE - board[slot].count(BLANK) >= FEWEST_LETTERS_JUDGED]
        if not (verdicts := await ctx.ask(*self._request(VERDICTS, board, slots, Literal[tuple(WORTH)]))):
            return bw.Score(None, "the verdicts could not be read")
        parts = {slot: WORTH[verdict] for slot, verdict in verdicts.items()}
        if impossible := [f"{slot} {board[slot]}" for slot in slots if not parts[slot]]:
            return bw.Score(0, f"judged impossible: {', '.join(impossible)}", parts=parts)
        tally = ", ".join(f"{count} {verdict}" for verdict, count in Counter(verdicts.values()).items())
        return bw.Score(fmean(parts.values()), tally, parts=parts)

    def _request(self, template: str, board: Board, slots: list[str], kind: Any) -> tuple[str, Any]:
        lines = "\n".join(f"{slot}. {self.clues[slot]}: {' '.join(board[slot])}" for slot in slots)
        prompt = template.format(rules=RULES, clues=lines, slots=", ".join(slots))
        return prompt, bw.record(**dict.fromkeys(slots, kind))


def conclude(outcome: bw.Outcome) -> bw.Conclusion:
    """Return the fullest board, even a pruned one, since rare words are often wrongly judged impossible."""
    boards = sorted(outcome.tree.nodes[1:], key=_standing, reverse=True)
    if not boards:
        return bw.Conclusion(details={"why": "The model suggested no word that fits."})
    best: Board = boards[0].state
    candidates: dict[str, bw.Candidate] = {}
    for node in boards:
        grid = str(node.state)
        candidates.setdefault(grid, bw.Candidate(grid, grid, node.status, node.score, node.reason))
    return bw.Conclusion(
        status="needs_review",  # code can check that words cross, but not that they answer their clues
        answer="\n".join(" ".join(row) for row in best.rows),
        choice=str(best),
        state={"rows": best.rows, "words": {slot: best[slot] for slot in SLOTS}},
        candidates=list(candidates.values())[:MOST_CANDIDATES],
    )


def _standing(node: Node) -> tuple[bool, bool, int, int, int]:
    verdicts = Counter((node.parts or {}).values())
    complete, judged = node.verdict is bw.Verdict.SOLVED, node.parts is not None
    return complete, judged, -node.state.blanks, -verdicts[WORTH["impossible"]], verdicts[WORTH["sure"]]
