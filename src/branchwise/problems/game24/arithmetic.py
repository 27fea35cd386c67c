"""Exact arithmetic on a hand of numbers. The model names a move, and code works out where it leads."""

import ast
import operator
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import permutations
from typing import NamedTuple

OPERATIONS: dict[str, Callable[[Fraction, Fraction], Fraction]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
}
SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
PLAIN_SIGNS = str.maketrans("x\N{MULTIPLICATION SIGN}\N{DIVISION SIGN}\N{MINUS SIGN}", "**/-")
NUMBER = r"\(?(-?\d{1,40}(?:\.\d{1,40}|/[1-9]\d{0,40})?)(?!\d)\)?"
MOVE = re.compile(rf"{NUMBER}\s*([-+*/])\s*{NUMBER}")
ROUNDING = Fraction(1, 100)  # 2.67 and 2.66 both stand for 8/3


class Term(NamedTuple):
    value: Fraction
    expression: str  # how the puzzle's numbers make it


@dataclass(frozen=True, slots=True)
class Hand:
    """The numbers that are still to be combined."""

    terms: tuple[Term, ...]  # ascending
    move: str = ""  # the one that led here

    @property
    def numbers(self) -> tuple[Fraction, ...]:
        return tuple(term.value for term in self.terms)

    def __str__(self) -> str:
        return " ".join(map(str, self.numbers))

    def combine(self, first: int, sign: str, second: int) -> "Hand | None":
        """Return the hand after applying `sign` to the terms at two indices, or None for division by zero."""
        left, right = self.terms[first], self.terms[second]
        if sign == "/" and not right.value:
            return None
        value = OPERATIONS[sign](left.value, right.value)
        rest = [term for place, term in enumerate(self.terms) if place not in (first, second)]
        expression = f"{left.expression} {sign} {right.expression}"
        made = Term(value, f"({expression})" if rest else expression)
        move = f"{_operand(left.value)} {sign} {_operand(right.value)} = {value}"
        return Hand(tuple(sorted([*rest, made])), move)

    def every_move(self) -> Iterator["Hand"]:
        for first, second in permutations(range(len(self.terms)), 2):
            yield from filter(None, (self.combine(first, sign, second) for sign in OPERATIONS))

    def play(self, line: str) -> "Hand | None":
        """Return the hand after a move such as `8 / 3`, or None if it is illegal.

        A stated result is ignored.
        """
        if not (move := MOVE.search(line.translate(PLAIN_SIGNS))):
            return None
        for first, second in permutations(range(len(self.terms)), 2):
            if _names(move[1], self.terms[first].value) and _names(move[3], self.terms[second].value):
                return self.combine(first, move[2], second)
        return None


def evaluate(expression: str) -> tuple[Fraction, list[Fraction]]:
    """Return an expression's exact value and the numbers in it. Raises `ValueError` if it is invalid."""
    used: list[Fraction] = []

    def value_of(node: ast.expr) -> Fraction:
        match node:
            case ast.Constant(int(number)):
                used.append(Fraction(number))
                return used[-1]
            case ast.BinOp(left, operation, right) if type(operation) in SIGNS:
                return OPERATIONS[SIGNS[type(operation)]](value_of(left), value_of(right))
        raise SyntaxError

    try:
        return value_of(ast.parse(expression.translate(PLAIN_SIGNS).strip(), mode="eval").body), used
    except ZeroDivisionError:
        raise ValueError("it divides by zero") from None
    except (SyntaxError, RecursionError, MemoryError):  # the last two are how the parser meets deep nesting
        raise ValueError("it is not an expression of whole numbers and + - * /") from None


def _names(written: str, number: Fraction) -> bool:
    """Return whether `written` equals `number`, allowing a decimal to be rounded."""
    return abs(Fraction(written) - number) <= (ROUNDING if "." in written else 0)


def _operand(number: Fraction) -> str:
    return str(number) if number >= 0 and number.denominator == 1 else f"({number})"
