"""Game of 24 as a problem. The model proposes moves and scores hands; code does and checks the arithmetic."""

import re
from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction
from functools import partial
from operator import attrgetter

import branchwise as bw
from branchwise.problems.game24.arithmetic import Hand, Term, evaluate
from branchwise.problems.game24.cost_aware_search import CostAwareSearch

TARGET = 24
PROMPTS = {"moves": "1", "value": "1", "whole": "1"}
MOVES = """We are making 24 from some numbers, each used once, with + - * and /. A move combines two of them.
For example, moves on the numbers 2 5 7 include "7 - 2", "2 * 5" and "5 + 7".

Numbers: {state}
List the moves worth trying on these numbers, the most promising first. Leave out their results."""
VALUE = """Numbers: {state}
The goal is to make exactly 24 from these numbers, each used once, with + - * and /. Try a few ways."""
WHOLE = """Make exactly 24 from the numbers {hand}, each used once, with + - * / and brackets.
The answer is one expression, in the form of (1 + 2) * (3 + 5)."""
EVERY_MOVE = "With the model `none`, every move is tried."
# "Impossible" is often wrong, so it scores above 0.
RUBRIC = (
    bw.Level("sure", 1.0, "you found a way"),
    bw.Level("likely", 0.15, "you found none, but some results came near"),
    bw.Level("impossible", 0.09, "every result is far from 24"),
)
SHAPES: dict[bw.Effort, bw.Shape] = {
    "low": bw.Shape(2, None, bw.Budget(calls=15, nodes=10_000), CostAwareSearch()),
    "medium": bw.Shape(5, None, bw.Budget(calls=60, nodes=10_000), CostAwareSearch()),
    "high": bw.Shape(15, None, bw.Budget(calls=240, nodes=10_000), CostAwareSearch()),
}

ask_for_moves = bw.list_steps(MOVES, count=None, then=Hand.play, key=attrgetter("numbers"))
ask_for_value = bw.value(VALUE, RUBRIC)


def game24(numbers: str | Iterable[int | Fraction]) -> bw.TunedProblem:
    """Return the problem for four whole numbers, such as "3 3 8 8"."""
    hand = _deal(numbers if isinstance(numbers, str) else " ".join(map(str, numbers)))
    return bw.TunedProblem(
        start=hand,
        propose=propose,
        check=check,
        score=score,
        key=attrgetter("numbers"),
        describe=lambda hand: f"{hand.move} (left: {hand})" if hand.move else f"Make {TARGET} from {hand}",
        conclude=conclude,
        name="game24",
        prompts=PROMPTS,
        shapes=SHAPES,
        task=bw.Task(WHOLE.format(hand=hand), partial(check_expression, hand)),
    )


async def propose(hand: Hand, ctx: bw.Context) -> Iterable[Hand]:
    return await ask_for_moves(hand, ctx) if ctx.model else hand.every_move()


async def score(hand: Hand, ctx: bw.Context) -> bw.Score | None:
    return await ask_for_value(hand, ctx) if ctx.model and len(hand.terms) > 1 else None


def check(hand: Hand) -> bw.Verdict:
    if len(hand.terms) > 1:
        return bw.Verdict.OPEN
    return bw.Verdict.SOLVED if hand.numbers[0] == TARGET else bw.Verdict.INVALID


def check_expression(hand: Hand, answer: str) -> tuple[bw.Verdict, str]:
    """Check that a baseline's answer uses each number once and makes 24."""
    try:
        value, used = evaluate(max(answer.split("="), key=len))
    except ValueError as fault:
        return bw.Verdict.INVALID, str(fault)
    if tuple(sorted(used)) != hand.numbers:
        return bw.Verdict.INVALID, f"it must use each of {hand} exactly once"
    return bw.Verdict.SOLVED if value == TARGET else bw.Verdict.INVALID, f"it makes {value}"


def conclude(outcome: bw.Outcome) -> bw.Conclusion:
    """Return the solving expression, or no answer. Unfinished hands are not listed as candidates."""
    if outcome.draft.status != "answered":
        untried = any(node.children is None and len(node.state.terms) > 1 for node in outcome.tree.nodes)
        hint = "The width or a limit left some hands unplayed." if untried else EVERY_MOVE
        why = f"No move that was tried leads to {TARGET}. {hint}"
        return bw.Conclusion(details={"why": why})
    [(_, expression)] = outcome.draft.state.terms
    answer = f"{expression} = {TARGET}"
    winner = replace(outcome.draft.candidates[0], choice=expression, reason="checked with exact fractions")
    state = {"expression": expression, "value": TARGET}
    return replace(outcome.draft, answer=answer, choice=expression, state=state, candidates=[winner])


def _deal(text: str) -> Hand:
    """Parse four whole numbers into a hand."""
    words = re.findall(r"[^\s,;\[\]()]+", text)
    if len(words) != 4 or not all(re.fullmatch(r"\d{1,6}", word) for word in words):
        raise bw.InputError(
            f'Game of 24 takes four whole numbers below a million, as in "3 3 8 8", not {text!r}.'
        )
    return Hand(tuple(sorted(Term(Fraction(int(word)), str(int(word))) for word in words)))
