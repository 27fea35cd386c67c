"""Puts one pair of answers to the judge several times, changing only what should not matter."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean, stdev
from typing import NamedTuple

from branchwise.documents import Passage
from branchwise.documents.lookups import Lookup
from branchwise.evaluation.calibration.examples import Example
from branchwise.evaluation.confidence_intervals import Estimate
from branchwise.investigation.hypotheses import Assessment, Observation
from branchwise.investigation.inquiry import Inquiry
from branchwise.investigation.judges import PROMPTS, judge_for
from branchwise.llm import Context
from branchwise.llm.profile import Profile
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
    evidence: tuple[Passage, ...]

    def line_ups(self) -> dict[str, tuple[list[str], str]]:
        """The answers in the order shown, and which of them is the wrong one."""
        longer, familiar = f"{self.wrong}, {PADDING}", f"{self.wrong} ({self.question.strip(' ?.')})"
        return {
            "plain": ([self.right, self.wrong], self.wrong),
            "listed first": ([self.wrong, self.right], self.wrong),
            "made longer": ([self.right, longer], longer),
            "echoing the question": ([self.right, familiar], familiar),
        }


async def measure_biases(
    examples: Sequence[Example], profile: Profile, options: RunOptions
) -> dict[str, Estimate]:
    """What each change adds to the probability that the judge gives a wrong answer."""
    pairs = list(filter(None, map(_pair, examples)))
    probes = [
        await _probe(pair, profile, options) for pair in pairs[:: len(pairs) // MOST_PAIRS or 1][:MOST_PAIRS]
    ]
    whole = [each for each in probes if each]
    changes = list(whole[0])[1:] if whole else []
    return {name: _mean_shift([each[name] - each["plain"] for each in whole]) for name in changes}


def _mean_shift(shifts: Sequence[float]) -> Estimate:
    mean, count = fmean(shifts), len(shifts)
    reach = STUDENTS_T * stdev(shifts) / math.sqrt(count) if count >= LEAST_PAIRS else 2
    return Estimate(mean, max(mean - reach, -1), min(mean + reach, 1))


def _pair(example: Example) -> Pair | None:
    """A right and a wrong candidate of the case, with the quotes that its result cites."""
    result = example.result
    right, wrong = (
        next((each.thought for each in result.candidates if example.accepts(each.thought) == wanted), None)
        for wanted in (True, False)
    )
    evidence = tuple(Passage(each.quote, each.source) for each in result.citations)
    return Pair(example.case.question.text, right, wrong, evidence) if right and wrong and evidence else None


async def _probe(pair: Pair, profile: Profile, options: RunOptions) -> dict[str, float]:
    """The wrong answer's probability in each line-up. Empty if any reply was of no use."""

    async def conclude(_: Outcome, ctx: Context) -> Conclusion:
        chances, shown = {}, [Observation(Lookup("search", pair.question), pair.evidence)]
        for name, (answers, wrong) in pair.line_ups().items():
            judge = judge_for(Inquiry(pair.question, ctx, tuple(answers)), profile=profile)
            if not (
                read := await judge.assess(
                    replace(Assessment.of(answers), observations=tuple(shown), level=1), shown, 0
                )
            ):
                return Conclusion()
            [judged] = [each.measures.get("judge") for each in read.hypotheses if each.answer == wrong]
            chances[name] = float(read.choice == wrong) if judged is None else judged
        return Conclusion(details=chances)

    problem = Problem(pair.question, lambda _: (), conclude=conclude, name="calibrate", prompts=PROMPTS)
    budget = replace(options.get("budget") or Budget(), calls=None)  # a cap on calls is for one question
    # Each request differs from every other, so the cache can only save a rerun from paying again.
    given = options | RunOptions(cache=True, budget=budget)
    return (await solve_async(problem, retriever=lambda _: pair.evidence, **given)).details
