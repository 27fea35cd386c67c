"""How often `diagnose` names the component and its mechanism in saved Kubernetes clusters, and how fast.

python benchmarks/clusters.py FOLDER [--timed]
"""

import argparse
import os
import re
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from incidents import cases, diagnosed, run_command


def accuracy(folder: Path) -> None:
    marks = []
    for case in cases(folder):
        result = diagnosed(case)
        mechanism = result.details.get("mechanism", "")
        is_told = all(re.search(pattern, mechanism, re.IGNORECASE) for pattern in case["mechanism"])
        marks.append((is_right := is_told and result.choice == case["answer"], result.status == "answered"))
        if not is_right:
            print(f"Missed {case['id']} ({case['answer']}): {result.status}, {result.choice}. {mechanism}")
    right, answered = map(sum, zip(*marks, strict=True))
    print(f"{len(marks)} cases: {right} right; {answered} answered, of which {sum(map(all, marks))} right.")


def speed(folder: Path) -> None:
    seconds = [run_command(case["question"], *case["sources"])[1] for case in cases(folder)]
    print(f"CPU by command, start-up included: median {median(seconds):.1f} s, at most {max(seconds):.1f} s.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds cases.jsonl")
    parser.add_argument("--timed", action="store_true", help="time each case by command instead")
    given = parser.parse_args()
    with TemporaryDirectory() as home:
        os.environ["BRANCHWISE_HOME"] = home
        (speed if given.timed else accuracy)(given.folder)


if __name__ == "__main__":
    main()
