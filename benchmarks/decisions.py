"""`decide` on invented decisions: is the right option chosen, and is each gate read rightly?

    python benchmarks/decisions.py [--set held-out|tuning] [--model M] [--base-url URL]

Every third case is held out. Replies are cached, so a stopped run carries on.
"""

import argparse
import json
import tempfile
import tomllib
from collections import Counter
from pathlib import Path

from scenes import lay_out

import branchwise as bw
from branchwise.problems.decide import decide


def run(case, **options):
    with tempfile.TemporaryDirectory() as folder:
        lay_out(Path(folder), [case], plant=None)
        return bw.solve(decide(case["decision"] | {"sources": [folder]}), cache=True, **options)


def grade(case, result):
    [gate] = (each["name"] for each in case["decision"]["gates"])
    read = {option: verdicts[gate] for option, verdicts in (result.state or {}).items() if gate in verdicts}
    is_right, is_answered = (result.choice or "") == case["right"], result.status == "answered"
    return {
        "cases": 1,
        "right": is_right,
        "answered": is_answered,
        "answered rightly": is_answered and is_right and case["settled"],
        "gates read": len(read),
        "gates read rightly": sum(verdict == case["gate"][option] for option, verdict in read.items()),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--set", choices=("held-out", "tuning"), help="both, unless one is named")
    parser.add_argument("--model")
    parser.add_argument("--base-url")
    args = parser.parse_args()

    counts = Counter()
    for place, case in enumerate(
        tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))["case"]
    ):
        if args.set in (None, "held-out" if place % 3 == 2 else "tuning"):
            result = run(case, model=args.model, base_url=args.base_url)
            counts.update(graded := grade(case, result))
            print(
                case["id"], "right" if graded["right"] else "WRONG", result.status, result.state, flush=True
            )
    print(json.dumps(counts))


if __name__ == "__main__":
    main()
