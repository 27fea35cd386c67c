"""Fits the weights of a chain's measures, with no model, to a golden set whose cases have choices.

    python benchmarks/chains.py CASES.jsonl [--skip N]

The first N cases are held out. A choice is worth its best chain, and the right one should be worth most.
"""

import argparse

import numpy as np

import branchwise as bw
from branchwise.evaluation.golden_sets import read_sets
from branchwise.investigation.evidence_chains import NOTHING, WEIGHTS, Measures, chains
from branchwise.investigation.inquiry import Inquiry
from branchwise.investigation.survey import first_observations

CHAINS = 20  # kept of each choice
STEPS = 2000


def measured(question):
    """Choices by chains by measures."""
    rows = []

    async def gather(_, ctx):
        inquiry = Inquiry(question.text, ctx, tuple(question.choices))
        passages = list(
            dict.fromkeys(each for _, found in await first_observations(inquiry) for each in found)
        )
        for choice in question.choices:
            found = sorted(chains(inquiry, choice, passages), key=lambda each: -each.support)
            rows.append(([each.measures for each in found] + [NOTHING] * CHAINS)[:CHAINS])
        return []

    bw.solve(bw.Problem(question.text, gather), sources=question.sources, model="none")
    return rows


def fit(measures, answers):
    """Gradient ascent on the likelihood of the right choices. No measure may count against a chain."""
    weights = np.ones(len(WEIGHTS))
    for _ in range(STEPS):
        best = np.take_along_axis(measures, (measures @ weights).argmax(-1)[..., None, None], 2)[:, :, 0]
        chances = np.exp(best @ weights)
        expected = (best * chances[..., None]).sum(1) / chances.sum(1)[:, None]
        weights = np.maximum(weights + (best[np.arange(len(answers)), answers] - expected).mean(0), 0)
    return weights / weights.sum()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases")
    parser.add_argument("--skip", type=int, default=100)
    args = parser.parse_args()

    [cases] = read_sets([args.cases])
    measures = np.array([measured(case.question) for case in cases])
    answers = np.array([case.question.choices.index(case.labels.answers[0]) for case in cases])
    fitted = fit(measures[args.skip :], answers[args.skip :])
    for name, weights in (("fitted", fitted), ("in use", np.array(WEIGHTS))):
        right = (measures @ weights).max(-1).argmax(-1) == answers
        print(f"{name}: {right[: args.skip].mean():.0%} held out, {right.mean():.0%} of all {len(cases)}")
        print(Measures(*weights.round(2).tolist()))


if __name__ == "__main__":
    main()
