"""Fits the embedded model's thresholds as `branchwise calibrate` does, on cases outside the held-out third.

    python benchmarks/thresholds.py SET=START:STOP... [--data FOLDER] [--model M]

To save the model's time, no rival is named and no conflict is sought, which the thresholds do not depend on,
and only a doubted answer gets a second reading. Replies are cached, so a stopped run carries on.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from questions import RIVALS, in_turns, skip_checks

import branchwise as bw
from branchwise.evaluation.calibration.examples import Example
from branchwise.evaluation.calibration.fitting import fit_thresholds
from branchwise.evaluation.calibration.report import Fit
from branchwise.evaluation.golden_sets import read_sets
from branchwise.llm.profile import profile_of
from branchwise.models import load_model


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", nargs="+")
    parser.add_argument("--data", type=Path, default=Path())
    parser.add_argument("--model", default="local")
    args = parser.parse_args()
    skip_checks(*RIVALS, "with_conflict")

    def not_held_out(name):
        [cases] = read_sets([args.data / name / "cases.jsonl"])
        return [each for place, each in enumerate(cases) if place % 3 != 2]

    shipped = profile_of(load_model(args.model))
    start = {kind: replace(each, decline_below=0.0) for kind, each in shipped.thresholds.items()}
    start["open"] = replace(start["open"], look_further_below=0.4)
    examples = []
    for _, case in in_turns(args.sets, not_held_out):
        asked, profile = case.question, replace(shipped, thresholds=start)
        result = bw.ask(
            asked.text, *asked.sources, choices=asked.choices, model=args.model, profile=profile, cache=True
        )
        examples.append(Example(case, result))
        levels = [(each["choice"], each["confidence"], each["stated"]) for each in result.details["levels"]]
        print(examples[-1].accepts(result.choice), asked.text, case.labels.answers, levels, flush=True)
    for kind, thresholds in start.items():
        if some := [each for each in examples if each.kind == kind]:
            print(kind, Fit.of(some, fit_thresholds(some, thresholds, false_prunes=0.03, most_missed=0.25)))


if __name__ == "__main__":
    main()
