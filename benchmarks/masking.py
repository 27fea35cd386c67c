"""Measures masking: the credentials that leak, and the words of ordinary files that are hidden.

    python benchmarks/masking.py leaks SET.jsonl...
    python benchmarks/masking.py hidden FOLDER... [--every N] [--show]
    python benchmarks/masking.py growth

A SET has one case a line: a file's `name`, its `text`, and the `secrets` in it. Each is written to a file
and read. It leaks if a passage has a secret, or eight characters of one that the file has nowhere else.
`hidden` counts every hidden word, real credentials too, and `--show` lists them. `growth` times
repetitive text at two lengths. The exit status is 1 if over 4% of a set's cases leak, 0.1% of a folder's
words are hidden, or time grows twice as fast as length.
"""

import argparse
import gzip
import json
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from branchwise.documents import readers
from branchwise.files import SourceFile, UnreadableError
from branchwise.masking import mask
from branchwise.masking.rules import all_rules
from branchwise.masking.scanner import find_secrets

FRAGMENT = 8
# `growth` repeats these, and each rule's example both whole and cut off before its credential.
REPEATED = [
    "password=",
    'token="',
    "@://a:",
    "eyJaaaaaaaaa-",
    "--",
    "token=a,",
    "a",
    "key|",
    "key|a\n",
    " key: |\n",
]
REPEATED += [";password=a b", "mysql ", "set(token ", "user:pass=", "password for ", "key \t", "Aaa00", "a0A"]


def indexed_text(path: Path) -> str:
    """Return what the readers make of the file, which is all that is indexed or quoted."""
    try:
        passages = readers.read(SourceFile(path, path.name), print)
    except UnreadableError:  # A file that is skipped must not count as masked for that reason.
        return mask(path.read_text(encoding="utf-8"))
    return "\n".join(f"{passage.title}\n{passage.text}" for passage in passages)


def leaks(secret: str, original: str, shown: str) -> bool:
    elsewhere = original.replace(secret, "\n")
    parts = {
        line[start : start + FRAGMENT]
        for line in map(str.strip, secret.splitlines())
        if not line.startswith("-----")
        for start in range(max(len(line) - FRAGMENT, 0) + 1)
    }
    return secret in shown or any(part in shown and part not in elsewhere for part in parts)


def measure_leaks(cases_file: Path) -> bool:
    cases = [json.loads(line) for line in cases_file.read_text(encoding="utf-8").splitlines() if line]
    missed = 0
    for case in cases:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, Path(case["name"]).name)
            path.write_text(case["text"], encoding="utf-8")
            shown = indexed_text(path)
        if leaked := [secret for secret in case["secrets"] if leaks(secret, case["text"], shown)]:
            missed += 1
            print(f"  {case['name']} leaks {leaked}:\n{shown}\n")
    print(f"{cases_file.name}: {len(cases) - missed} of {len(cases)} masked")
    return missed <= 0.04 * len(cases)


def texts(folder: Path, every: int) -> Iterator[str]:
    """Yield each text file, or each record of a corpus."""
    for path in sorted(path for path in folder.rglob("*") if path.is_file())[::every]:
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        if path.name == "corpus.jsonl":
            yield from (json.loads(line)["text"] for line in data.splitlines())
        elif b"\0" not in data and path.suffix != ".pdf":
            yield data.decode(errors="replace")


def measure_hidden(folder: Path, every: int, show: bool) -> bool:
    words = hidden = characters = 0
    seconds = 0.0
    places: Counter[str] = Counter()
    for text in texts(folder, every):
        started = time.process_time()
        spans = find_secrets(text)
        seconds += time.process_time() - started
        words, characters = words + len(text.split()), characters + len(text)
        for start, end in spans:
            hidden += len(text[start:end].split())
            places[f"{text[max(start - 40, 0) : start]}«{text[start:end][:60]}»"] += 1
    speed = characters / seconds / 1e6
    print(f"{folder}: {hidden} of {words:,} words hidden ({hidden / words:.4%}), {speed:.0f} MB/s")
    for place, count in places.most_common() if show else ():
        print(f"  {count} {place!r}")
    return hidden < 0.001 * words


def seconds_to_mask(unit: str, length: int) -> float:
    started = time.process_time()
    mask(unit * (length // len(unit)))
    return time.process_time() - started


def measure_growth() -> bool:
    examples = [rule.example for rule in all_rules()]
    units = {*REPEATED, *(example.partition("«")[0] for example in examples)}
    units |= {example.replace("«", "").replace("»", "") for example in examples}
    times = {unit: (seconds_to_mask(unit, 4_000), seconds_to_mask(unit, 32_000)) for unit in units if unit}
    too_slow = [unit for unit, (short, long) in times.items() if long > 16 * short + 0.2]
    slowest = max(times, key=lambda unit: times[unit][1])
    print(
        f"{len(times)} texts; the slowest, {slowest!r}, takes {times[slowest][1]:.2f} s for 32,000 characters"
    )
    for unit in too_slow:
        print(f"  {unit!r} grows too fast: {times[unit]}")
    return not too_slow


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=["leaks", "hidden", "growth"])
    parser.add_argument("paths", nargs="*", type=Path)
    parser.add_argument("--every", type=int, default=1, help="take one file in N")
    parser.add_argument("--show", action="store_true")
    options = parser.parse_args()
    if options.measure == "growth":
        return int(not measure_growth())
    if not options.paths:
        parser.error(f"{options.measure} needs a path")
    met = [
        measure_leaks(path)
        if options.measure == "leaks"
        else measure_hidden(path, options.every, options.show)
        for path in options.paths
    ]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
