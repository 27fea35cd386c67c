"""`ask` on real incident reports: is the cause right, and is the right report cited?

    python benchmarks/postmortems.py [--set fresh|test|tuning] [--method M] [--model M] [--log FILE]

The questions and their patterns are model-labelled. An answer has the right cause if it matches its
question's `says` pattern. With `--log`, a stopped run carries on from where it was.
"""

import argparse
import json
import re
import statistics
from pathlib import Path

import branchwise as bw

HERE = Path(__file__).parent


def grade(case, result):
    answer = result.answer or ""
    sources = [each.source for each in result.citations if f"[{each.id}]" in answer]
    says = re.compile(case["says"], re.IGNORECASE)
    return {
        "id": case["id"],
        "cause": bool(says.search(answer)),
        "cause_in_choice": bool(says.search(result.choice or "")),
        "report": bool(sources) and sources[0].endswith(case["report"]),
        "result": result.to_json(),
    }


def summary(rows):
    right = [row for row in rows if row["cause"] and row["report"]]
    usages = [row["result"]["usage"] for row in rows]
    return {
        "questions": len(rows),
        "right": len(right),
        "cause_in_choice": sum(row["cause_in_choice"] for row in right),
        "answered": sum(row["result"]["status"] == "answered" for row in rows),
        "answered_and_right": sum(row["result"]["status"] == "answered" for row in right),
        "median_seconds": statistics.median(usage["seconds"] for usage in usages),
        "mean_calls": round(statistics.mean(usage["calls"] for usage in usages), 1),
        "mean_tokens": round(
            statistics.mean(usage["input_tokens"] + usage["output_tokens"] for usage in usages)
        ),
    }


def read_lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--reports", type=Path, default=HERE / "../../shared/data/files/postmortems")
    parser.add_argument("--set", choices=("fresh", "test", "tuning"), default="fresh")
    parser.add_argument("--method", choices=("auto", "tree", "rag"), default="auto")
    parser.add_argument("--model")
    parser.add_argument("--log", type=Path)
    args = parser.parse_args()

    rows = read_lines(args.log) if args.log and args.log.exists() else []
    for case in read_lines(HERE / "postmortems.jsonl"):
        if args.set not in case["tags"] or any(row["id"] == case["id"] for row in rows):
            continue
        result = bw.ask(case["question"], args.reports, method=args.method, model=args.model)
        rows.append(row := grade(case, result))
        print(
            case["id"], "right" if row["cause"] and row["report"] else "WRONG", result.status, result.answer
        )
        if args.log:
            with args.log.open("a", encoding="utf-8") as log:
                print(json.dumps(row), file=log)
    print(json.dumps(summary(rows)))


if __name__ == "__main__":
    main()
