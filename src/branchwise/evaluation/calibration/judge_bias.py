"""Puts one pair of answers to the judge several times, changing only what should not matter."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean, stdev
from typing import NamedTuple

from branchwise.evaluation.calibration.examples import Lesson
from branchwise.evaluation.confidence_intervals import Estimate
from branchwise.llm import Context
from branchwise.questions import prompts
from branchwise.questions.judging import compare
from branchwise.running.options import RunOptions
from branchwise.running.solve import solve_async
from branchwise.search.budget import Budget
from branchwise.search.outcome import Outcome
from branchwise.search.problem import Problem
from branchwise.search.result import Conclusion

LEAST_PAIRS, MOST_PAIRS = 10, 20
STUDENTS_T = 2.26  # for 95% at the least number of pairs
PADDING = "taking everything into account, and as far as anyone can tell at present"


class Pair(NamedTuple):
    question: str
    right: str
    wrong: str
    evidence: dict[str, str]

    def line_ups(self) -> dict[str, tuple[list[str], str]]:
        """The answers in the order shown, and which of them is the wrong one."""
        longer, familiar = f"{self.wrong}, {PADDING}", f"{self.wrong} ({self.question.strip(' ?.')})"
        return {
            "plain": ([self.right, self.wrong], self.wrong),
            "listed first": ([self.wrong, self.right], self.wrong),
            "made longer": ([self.right, longer], longer),
            "echoing the question": ([self.right, familiar], familiar),
        }


async def measure_biases(lessons: Sequence[Lesson], leads: bool, options: RunOptions) -> dict[str, Estimate]:
    """What each change adds to the probability that the judge gives a wrong answer."""
    pairs = list(filter(None, map(_pair, lessons)))
    probes = [
        await _probe(pair, leads, options) for pair in pairs[:: len(pairs) // MOST_PAIRS or 1][:MOST_PAIRS]
    ]
    whole = [each for each in probes if each]
    changes = list(whole[0])[1:] if whole else []
    return {name: _mean_shift([each[name] - each["plain"] for each in whole]) for name in changes}


def _mean_shift(shifts: Sequence[float]) -> Estimate:
    mean, count = fmean(shifts), len(shifts)
    reach = STUDENTS_T * stdev(shifts) / math.sqrt(count) if count >= LEAST_PAIRS else 2
    return Estimate(mean, max(mean - reach, -1), min(mean + reach, 1))


def _pair(lesson: Lesson) -> Pair | None:
    if len(set(lesson.right)) < 2:
        return None
    result = lesson.result
    right, wrong = (result.candidates[lesson.right.index(is_right)] for is_right in (True, False))
    quotes = dict.fromkeys(
        each.quote for each in result.citations if each.id in right.citations + wrong.citations
    )
    evidence = {f"p{number}": f"[p{number}] {quote}" for number, quote in enumerate(quotes, 1)}
    return Pair(lesson.case.question.text, right.thought, wrong.thought, evidence)


async def _probe(pair: Pair, leads: bool, options: RunOptions) -> dict[str, float]:
    """Empty if any reply was of no use."""

    async def conclude(_: Outcome, ctx: Context) -> Conclusion:
        chances = {}
        for name, (answers, wrong) in pair.line_ups().items():
            if not (judgement := await compare(ctx, pair.question, answers, pair.evidence, explained=leads)):
                return Conclusion()
            chances[name] = judgement.odds[wrong]
        return Conclusion(details=chances)

    problem = Problem(
        pair.question, lambda _: (), conclude=conclude, name="calibrate", prompts=prompts.VERSIONS
    )
    budget = replace(
        options.get("budget") or Budget(), calls=None
    )  # a cap on calls is meant for one question
    # Each request differs from every other, so the cache can only save a rerun from paying again.
    return (await solve_async(problem, **options | RunOptions(cache=True, budget=budget))).details
