"""Sorting by Graph of Thoughts. The model sorts and merges; code splits, joins and counts errors."""

import math
import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import branchwise as bw

Numbers = tuple[float, ...]

LONGEST_REPLY = 16  # numbers: a model's errors grow faster than the length of its list
MOST_NUMBERS = 1024
PROMPTS = {"sort": "1", "merge": "1", "refine": "1"}
SORT = "Sort these {count} numbers in ascending order.\nNumbers: {numbers}"
MERGE = "Merge these two sorted lists into one of {count} numbers, in ascending order.\nA: {a}\nB: {b}"
REFINE = "\nThis attempt is wrong: {attempt}\nIts faults: {faults}. Correct it."
FORM = '\nKeep every repeat. Reply in JSON, with the list under the key "sorted".'
NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")


@dataclass(frozen=True, slots=True)
class Sublist:
    """Numbers to sort or merge, with the model's attempt once there is one."""

    numbers: Numbers  # what it must hold
    runs: tuple[Numbers, Numbers] | None = None  # its halves, sorted and still to be merged
    attempt: Numbers | None = None

    def __str__(self) -> str:
        if self.attempt is not None:
            return _written(self.attempt)
        if self.runs:
            return "merge " + " and ".join(map(_written, self.runs))
        return f"sort {_written(self.numbers)}"

    @property
    def so_far(self) -> Numbers:
        if self.attempt is not None:
            return self.attempt
        return self.runs[0] + self.runs[1] if self.runs else self.numbers


def sort(numbers: str | Sequence[float]) -> bw.TunedProblem:
    """Return the problem of sorting `numbers`, given as text or a sequence."""
    whole = Sublist(_read_numbers(numbers))

    def check(sublist: Sublist) -> bw.Verdict:
        is_done = sublist.attempt is not None and not errors(whole.numbers, sublist.attempt)
        return bw.Verdict.SOLVED if is_done else bw.Verdict.OPEN

    def shape(branches: int, rounds: int) -> bw.Shape:
        graph = bw.Graph(halves, combine, rounds, enough=0, split_again=split_merge)
        sublists = math.ceil(len(whole.numbers) / LONGEST_REPLY)
        calls = 2 * branches * rounds * sublists * (1 + sublists.bit_length())
        return bw.Shape(1, branches, bw.Budget(calls=calls, depth=1000, nodes=100_000), graph)

    return bw.TunedProblem(
        start=whole,
        propose=propose,
        check=check,
        score=score,
        conclude=conclude,
        name="sort",
        prompts=PROMPTS,
        shapes={"low": shape(1, 2), "medium": shape(1, 6), "high": shape(3, 6)},
        task=bw.Task(
            _request(whole) + "\nThe answer is the sorted list.",
            lambda answer: _judge_text(whole.numbers, answer),
        ),
    )


def halves(sublist: Sublist) -> list[Sublist]:
    if len(sublist.numbers) <= LONGEST_REPLY:
        return []
    middle = len(sublist.numbers) // 2
    return [Sublist(sublist.numbers[:middle]), Sublist(sublist.numbers[middle:])]


def split_merge(sublist: Sublist) -> list[Sublist]:
    """Split a long merge into two shorter ones, by cutting both runs at the same value."""
    if not sublist.runs or len(sublist.so_far) <= LONGEST_REPLY:
        return []
    short, long = sorted(sublist.runs, key=len)
    middle = len(long) // 2
    cut = bisect_left(short, long[middle])
    pairs = (long[:middle], short[:cut]), (long[middle:], short[cut:])
    return [Sublist(a + b, (a, b)) for a, b in pairs]


def combine(sublists: list[Sublist]) -> list[Sublist]:
    task, first, second = sublists
    if task.runs:
        return [Sublist(task.numbers, attempt=first.so_far + second.so_far)]
    return [Sublist(task.numbers, (first.so_far, second.so_far))]


async def propose(sublist: Sublist, ctx: bw.Context) -> list[Sublist]:
    if sublist.attempt is None and sublist.runs and not all(sublist.runs):  # there is nothing to merge with
        return [replace(sublist, attempt=sublist.so_far)]
    prompt = _request(sublist)
    if sublist.attempt is not None:
        prompt += REFINE.format(attempt=sublist, faults=_faults(sublist.numbers, sublist.attempt))
    sample = bw.sample_steps(
        lambda _: prompt + FORM,
        _reply_form(sublist.numbers),
        then=lambda _, reply: replace(sublist, attempt=tuple(reply["sorted"])),
        max_tokens=2 * len(_written(sublist.numbers)) + 32,
    )
    return await sample(sublist, ctx)


def score(sublist: Sublist) -> tuple[int | None, str]:
    if sublist.attempt is None:
        return None, ""
    return -errors(sublist.numbers, sublist.attempt), _faults(sublist.numbers, sublist.attempt)


def errors(numbers: Sequence[float], attempt: Sequence[float]) -> int:
    """Return how many numbers in `attempt` are out of place, missing or extra."""
    wanted, found = Counter(numbers), Counter(attempt)
    return _misplaced(attempt) + (wanted - found).total() + (found - wanted).total()


def conclude(outcome: bw.Outcome) -> bw.Conclusion:
    """Return the sorted list or, if the search stopped early, its best sublists joined together."""
    sublists: list[Sublist] = [node.state for node in outcome.tree.nodes]

    def best(task: Sublist) -> Numbers:
        tried = [each.so_far for each in sublists if each.numbers == task.numbers]
        if parts := halves(task):
            tried.append(best(parts[0]) + best(parts[1]))
        return min([*tried, task.numbers], key=lambda attempt: errors(task.numbers, attempt))

    numbers, draft = sublists[0].numbers, outcome.draft
    if not any(sublist.attempt is not None for sublist in sublists):
        return bw.Conclusion(details={"why": "The model sorted nothing."})
    found = draft.state.attempt if draft.status == "answered" else best(sublists[0])
    faults = _faults(numbers, found)
    return bw.Conclusion(
        status="needs_review" if faults else "answered",
        answer=_written(found) + (faults and f"\n\nIts faults: {faults}."),
        choice=_written(found),
        state=list(found),
        details={"errors": errors(numbers, found)},
    )


def _request(sublist: Sublist) -> str:
    if sublist.runs and Counter(sublist.runs[0] + sublist.runs[1]) == Counter(sublist.numbers):
        return MERGE.format(
            count=len(sublist.numbers), a=_written(sublist.runs[0]), b=_written(sublist.runs[1])
        )
    return SORT.format(count=len(sublist.numbers), numbers=_written(sublist.numbers))


def _reply_form(numbers: Numbers) -> Any:
    """Return the reply type, which fixes the list's length on servers that enforce schemas."""
    kind = "integer" if all(isinstance(number, int) for number in numbers) else "number"
    form = bw.hinted(list[int | float], items={"type": kind}, minItems=len(numbers), maxItems=len(numbers))
    return bw.record(sorted=form)


def _misplaced(numbers: Sequence[float]) -> int:
    """Return the fewest numbers that must move: those outside a longest ascending subsequence."""
    ends: list[float] = []  # for each length, the least number that ends an ascending subsequence so long
    for number in numbers:
        place = bisect_right(ends, number)
        ends[place : place + 1] = [number]
    return len(numbers) - len(ends)


def _faults(numbers: Numbers, attempt: Numbers) -> str:
    wanted, found = Counter(numbers), Counter(attempt)
    faults = [f"{count} out of place"] if (count := _misplaced(attempt)) else []
    for name, odd in (("missing", wanted - found), ("extra", found - wanted)):
        if odd:
            faults.append(f"{name} {_written(odd.elements())}")
    return "; ".join(faults)


def _judge_text(numbers: Numbers, answer: str) -> tuple[bw.Verdict, str]:
    faults = _faults(numbers, tuple(map(_number, NUMBER.findall(answer))))
    return bw.Verdict.INVALID if faults else bw.Verdict.SOLVED, faults


def _written(numbers: Iterable[float]) -> str:
    return f"[{', '.join(map(str, numbers))}]"


def _number(word: str) -> float:
    return int(word) if word.lstrip("+-").isdigit() and len(word) < 100 else float(word)


def _read_numbers(given: str | Sequence[float]) -> Numbers:
    if not isinstance(given, str):
        given = " ".join(str(each) if isinstance(each, Real) else repr(each) for each in given)
    words = re.findall(r"[^\s,;\[\]()]+", given.replace("\N{MINUS SIGN}", "-"))
    for word in words:
        if not (NUMBER.fullmatch(word) and math.isfinite(_number(word))):
            raise bw.InputError(f"Sort takes numbers with commas or spaces between them, not {word[:40]!r}.")
    # Among numbers that are otherwise set apart, 1,5 and 1,000 are each meant as one.
    if (joined := re.search(r"\d+,\d+", given)) and re.search(r"\d(?:[\s;]+|,[ \t]+)[-+\d]", given):
        raise bw.InputError(
            f"Is {joined[0]} one number or two? Write 1000 or 1.5, or a space after the comma."
        )
    if not 2 <= len(words) <= MOST_NUMBERS:
        raise bw.InputError(f"Sort takes from 2 to {MOST_NUMBERS:,} numbers, and found {len(words):,}.")
    return tuple(map(_number, words))
