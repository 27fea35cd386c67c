"""Measures `diagnose` on the public incident sets, and on logs of growing size.

python benchmarks/incidents.py PART [--data FOLDER]
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import branchwise as bw
from branchwise.documents import terms
from branchwise.files import find_files
from branchwise.telemetry.incident import load_incident

Case = dict[str, Any]

DEFAULT_DATA = Path(__file__).parents[2] / "shared" / "data"
COMMAND = [sys.executable, "-c", "import sys; from branchwise.cli import main; sys.exit(main())", "diagnose"]
COMPLAINTS = ["Trouble", "Requests are failing", "The site is slow", "{} latency spiked", "{} is failing"]
FRONTS = {"petshop": "PetSite", "trainticket": "ts-gateway-service"}
STAMP = re.compile(r"\d{4}-\d\d-\d\dT[\d:]+Z")


def cases(folder: Path) -> Iterator[Case]:
    for line in (folder / "cases.jsonl").read_text().splitlines():
        case = json.loads(line)
        yield case | {key: [folder / path for path in case.get(key) or ()] for key in ("sources", "baseline")}


def timed_sets(data: Path) -> list[Path]:
    folders = sorted(path.parent for path in data.glob("incidents/*/cases.jsonl"))
    return [folder for folder in folders if next(cases(folder)).get("choices")]


def settings(case: Case) -> dict[str, dict[str, Any]]:
    """Each way to put a case. Choices that are descriptions cannot be found in the data, so they stay."""
    given = {"choices": case["choices"], "baseline": case["baseline"]}
    late = datetime.fromisoformat(STAMP.findall(case["question"])[0]) + timedelta(minutes=1)
    ways = {"as given": given, "a minute late": given | {"at": late}}
    return ways if " " in case["answer"] else ways | {"no choices or baseline": {}}


def diagnosed(case: Case, **options: Any) -> bw.Result:
    return bw.diagnose(case["question"], case["sources"], **{"model": "none"} | options)


def accuracy(data: Path) -> None:
    print("| Set | Setting | Cases | Right | Answered | Right when answered |\n|---|---|---|---|---|---|")
    for folder in timed_sets(data):
        outcomes: dict[str, list[tuple[bool, bool]]] = {}
        for case in cases(folder):
            for name, options in settings(case).items():
                result = diagnosed(case, **options)
                outcomes.setdefault(name, []).append(
                    (result.choice == case["answer"], result.status == "answered")
                )
        for name, each in outcomes.items():
            right, answered = map(sum, zip(*each, strict=True))
            print(f"| {folder.name} | {name} | {len(each)} | {right} | {answered} | {sum(map(all, each))} |")


def healthy(data: Path) -> None:
    """Each healthy period as if it were an incident: with no time, and at three moments within it."""
    print("| Period | Symptom | `no_answer` | `needs_review` | `answered` |\n|---|---|---|---|---|")
    for folder in sorted(data.glob("incidents/*/healthy/*")):
        if folder.parents[1].name not in FRONTS:
            continue
        first, last = load_incident("", find_files([folder], print), lambda _: None).current.span() or (0, 0)
        moments = [datetime.fromtimestamp(first + (last - first) * share, UTC) for share in (0.3, 0.5, 0.7)]
        for complaint in COMPLAINTS:
            symptom = complaint.format(FRONTS[folder.parents[1].name])
            statuses = [bw.diagnose(symptom, folder, at=at, model="none").status for at in (None, *moments)]
            counts = (str(statuses.count(each)) for each in ("no_answer", "needs_review", "answered"))
            print(f"| {folder.parents[1].name} {folder.name} | {symptom} | {' | '.join(counts)} |")


def pods(data: Path) -> None:
    """TrainTicket's CPU and network faults with no latency by link: pod metrics, and bare calls or logs."""
    right: dict[tuple[str, str], list[bool]] = {}
    for case in cases(data / "incidents" / "trainticket"):
        if (fault := case["tags"][0]) not in ("cpu_contention", "network_delay"):
            continue
        [folder], [healthy] = case["sources"], case["baseline"]
        with TemporaryDirectory() as scratch:
            rows = (line.split(",") for line in (folder / "call_latency.csv").read_text().splitlines())
            (calls := Path(scratch, "calls.csv")).write_text("".join(f"{row[1]},{row[2]}\n" for row in rows))
            for beside, baseline in ((calls, []), (folder / "logs", [healthy / "logs"])):
                given = case | {"sources": [folder / "pod_metrics.csv", beside]}
                result = diagnosed(given, choices=case["choices"], baseline=baseline)
                right.setdefault((beside.stem, fault), []).append(result.choice == case["answer"])
    for (beside, fault), each in sorted(right.items()):
        print(f"With {beside}, {fault}: {sum(each)} of {len(each)}")


def run_command(*arguments: object) -> tuple[float, float, float]:
    """Its wall seconds, CPU seconds and peak megabytes."""
    started = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*COMMAND, *map(str, arguments), "--model", "none"], **quiet) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) > 1:
        raise SystemExit(f"The command failed on {arguments[:2]}.")
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def speed(data: Path) -> None:
    print("| Set | Median | Slowest | Most CPU |\n|---|---|---|---|")
    for folder in timed_sets(data):
        runs = []
        for case in cases(folder):
            flags = [f"--baseline={path}" for path in case["baseline"]] + [
                f"--choice={name}" for name in case["choices"]
            ]
            runs.append(run_command(case["question"], *case["sources"], *flags))
        walls, cpus, _ = map(sorted, zip(*runs, strict=True))
        print(f"| {folder.name} | {walls[len(walls) // 2]:.1f} s | {walls[-1]:.1f} s | {cpus[-1]:.1f} s |")


def write_logs(folder: Path, lines: int) -> None:
    """An hour of traced requests through four services, the last of which begins to fail at 14:32."""
    start, requests = datetime(2025, 3, 12, 14, tzinfo=UTC), lines // 4
    for hop, service in enumerate(["gateway", "orders", "stock", "ledger"]):
        chance = random.Random(0)
        with (folder / f"{service}.log").open("w") as log:
            for number in range(requests):
                moment = start + timedelta(hours=number / requests, milliseconds=hop)
                said = f"INFO handled order {number} in {chance.randrange(20, 40)} ms"
                if service == "ledger" and moment.minute >= 32 and number % 3 == 0:
                    said = f"ERROR could not commit order {number}"
                stamp = moment.isoformat(timespec="milliseconds")
                log.write(f"{stamp} {said} trace_id={chance.getrandbits(64):x}\n")


def scale(_: Path) -> None:
    print("| Lines | Wall | CPU | Memory |\n|---|---|---|---|")
    for lines in (200_000, 2_000_000):
        with TemporaryDirectory() as folder:
            write_logs(Path(folder), lines)
            wall, cpu, megabytes = run_command("orders began to fail at 14:32 UTC", folder)
        print(f"| {lines:,} | {wall:.1f} s | {cpu:.1f} s | {megabytes:.0f} MB |")


def snapshots(data: Path, model: str, answers: Path) -> None:
    """Appends each answer to a file, so that a stopped run goes on where it left off."""
    folders = (path.parent for path in sorted(data.glob("incidents/*/cases.jsonl")))
    rubrics = [case for folder in folders for case in cases(folder) if "rubric" in case]
    answers.touch()
    done = {row["id"]: row for row in map(json.loads, answers.read_text().splitlines())}
    for case in (case for case in rubrics if case["id"] not in done):
        result = diagnosed(case, model=model)
        row = {"id": case["id"], "model": model, "expected": case["answer"], "choice": result.choice}
        done[case["id"]] = row | {"answer": result.answer, "seconds": result.usage.seconds}
        with answers.open("a") as file:
            print(json.dumps(done[case["id"]]), file=file)
    recalls = []
    for case in rubrics:
        wanted = set(terms(case["answer"])) - set(terms(case["question"]))
        recalls.append(len(wanted & set(terms(done[case["id"]]["answer"] or ""))) / max(1, len(wanted)))
    share = sum(recalls) / len(recalls)
    print(f"{model}, {len(recalls)} cases: answers hold {share:.0%} of the expected finding's own words.")


def main() -> None:
    parts = {part.__name__: part for part in (accuracy, healthy, pods, speed, scale)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", default="accuracy", choices=[*parts, "snapshots"])
    parser.add_argument("--data", type=Path, default=DEFAULT_DATA)
    parser.add_argument("--model", default="local", help="for snapshots")
    parser.add_argument("--answers", type=Path, default=Path("snapshot-answers.jsonl"), help="for snapshots")
    given = parser.parse_args()
    if given.part != "scale" and not (given.data / "incidents").is_dir():
        parser.error(f"{given.data} has no incidents folder: name the data with --data.")
    with TemporaryDirectory() as home:
        os.environ["BRANCHWISE_HOME"] = home
        if given.part == "snapshots":
            snapshots(given.data, given.model, given.answers)
        else:
            parts[given.part](given.data)


if __name__ == "__main__":
    main()
