"""What a model repairs of ten small bugs. It runs the model's code, in no sandbox.

    python benchmarks/repair.py --allow-run --model local --max-calls 4 [NAME...]

A repair counts only if it also passes a further test, which the search never sees.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

import branchwise as bw
from branchwise.problems.repair import repair

BUGS = tomllib.loads(Path(__file__).with_name("repair_bugs.toml").read_text("utf-8"))
PYTEST = [sys.executable, "-m", "pytest", "-q", "--tb=line", "-p", "no:cacheprovider"]


def write_tests(folder, name, checks):
    body = "".join(f"    assert {check}\n" for check in checks)
    (folder / "test_lib.py").write_text(f"from lib import {name}\n\ndef test_{name}():\n{body}")


def attempt(name, folder, **options):
    bug = BUGS[name]
    (folder / "lib.py").write_text(bug["code"])
    write_tests(folder, name, bug["tests"])
    result = bw.solve(repair(folder, PYTEST, bw.Gate(True, seconds=20)), **options)
    if result.status != "answered":
        return result, False
    subprocess.run(["git", "apply"], input=result.answer, text=True, cwd=folder, check=True)
    write_tests(folder, name, [bug["unseen"]])
    return result, subprocess.run(PYTEST, cwd=folder, capture_output=True, timeout=20).returncode == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", default=list(BUGS))
    parser.add_argument("--allow-run", action="store_true", required=True)
    parser.add_argument("--model", default="local")
    parser.add_argument("--base-url")
    parser.add_argument("--max-calls", type=int, default=4)
    parser.add_argument("--deadline", type=float, default=90, help="seconds for each bug")
    arguments = parser.parse_args()
    options = {"model": arguments.model, "base_url": arguments.base_url, "effort": "low", "cache": False}

    budget, repaired = bw.Budget(calls=arguments.max_calls, seconds=arguments.deadline), 0
    for name in arguments.names:
        with tempfile.TemporaryDirectory() as folder:
            result, holds = attempt(name, Path(folder), budget=budget, **options)
        repaired += holds
        verdict = (
            "repaired" if holds else "passes only the tests shown" if result.status == "answered" else "no"
        )
        print(f"{name:12}{result.usage.calls:3} calls{result.usage.seconds:5.0f} s  {verdict}", flush=True)
    print(f"{repaired} of {len(arguments.names)} repaired by {arguments.model}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        os.environ["BRANCHWISE_HOME"] = home
        main()
