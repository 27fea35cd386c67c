"""Compares an evaluation with an earlier report, case by case."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from branchwise.errors import InputError
from branchwise.evaluation.confidence_intervals import Estimate, of_differences
from branchwise.evaluation.golden_rows import MOST_MEGABYTES
from branchwise.evaluation.marking import Mark
from branchwise.files import PathLike, read_text

TOLERANCE = 0.02  # of the score
MOST_TOKEN_RATIO = 1.25  # times the tokens


class EarlierMark(NamedTuple):
    score: float
    tokens: int


Earlier = dict[str, dict[str, EarlierMark]]  # by method, then by case


@dataclass(frozen=True, slots=True)
class MethodChange:
    """How one method has changed, on the cases that both reports have."""

    cases: int
    score: Estimate
    token_ratio: float | None
    worse: list[str]  # the cases whose score fell
    regression: str | None


def read_earlier(path: PathLike) -> Earlier:
    """Read each mark's score and tokens from a JSON report."""
    text = read_text(Path(path), MOST_MEGABYTES)
    earlier: Earlier = {}
    try:
        for each in json.loads(text)["marks"]:
            before = EarlierMark(float(each["score"]), int(each["tokens"]))
            if not 0 <= before.score <= 1:
                raise ValueError
            earlier.setdefault(each["method"], {})[each["case"]] = before
    except (ValueError, LookupError, TypeError, RecursionError, OverflowError):
        raise InputError(f"{path} is not a report from `branchwise eval --out` or `--json`.") from None
    return earlier


def require_overlap(earlier: Earlier, methods: Iterable[str], cases: Sequence[str]) -> None:
    """Raise `InputError` unless the earlier report shares a case and a method with this evaluation."""
    if not any(case in earlier.get(method, ()) for method in methods for case in cases):
        had = next((f"{case} with {method}" for method, some in earlier.items() for case in some), "nothing")
        raise InputError(
            f"The earlier report has none of these cases with these methods: it starts with {had}, "
            f"and this evaluation with {cases[0]}."
        )


def change(marks: Sequence[Mark], earlier: dict[str, EarlierMark], tolerance: float) -> MethodChange | None:
    """Compare a method's marks with its earlier ones. Return None if they share no case."""
    if not (pairs := [(each, earlier[each.case]) for each in marks if each.case in earlier]):
        return None
    score = of_differences([now.score - then.score for now, then in pairs])
    tokens, tokens_then = (sum(each.tokens for each in side) for side in zip(*pairs, strict=True))
    ratio = tokens / tokens_then if tokens_then else None
    regression = None
    if round(score.mean + tolerance, 9) < 0:
        regression = f"its score fell by {-100 * score.mean:.1f} points"
    elif ratio and ratio > MOST_TOKEN_RATIO and score.mean <= tolerance:
        regression = f"it spends {ratio:.2f} times the tokens for no better score"
    return MethodChange(
        len(pairs), score, ratio, [now.case for now, then in pairs if now.score < then.score], regression
    )
