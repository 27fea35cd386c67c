"""Reads the numbers of tests run, failed and skipped from a test runner's output."""

import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

UNITTEST = re.compile(r"^Ran (\d+) tests? in .*\s+(?:OK|FAILED|NO TESTS RAN)(.*)", re.MULTILINE)
NODE = re.compile(r"^[#\N{INFORMATION SOURCE}] (pass|fail|cancelled|skipped|todo) (\d+)\r?$", re.MULTILINE)
CARGO_OR_JEST = re.compile(r"^(?:test result: |\s*Tests:? +)(?=.*\d+ (?:passed|failed)).*", re.MULTILINE)


class SuiteCounts(NamedTuple):
    runner: str
    ran: int
    failed: int
    skipped: int


def read_counts(output: str, pytest_report: Path) -> SuiteCounts | None:
    """Return the counts of pytest, unittest, Node, Cargo or Jest, or None if there are none."""
    return _pytest(pytest_report) or _unittest(output) or _node(output) or _cargo_or_jest(output)


def _pytest(report: Path) -> SuiteCounts | None:
    try:
        cases = list(ElementTree.parse(report).iter("testcase"))
    except (OSError, ElementTree.ParseError):
        return None
    names = [(case.get("classname"), case.get("name")) for case in cases]  # a test may be listed twice

    def having(*outcomes: str) -> int:
        pairs = zip(names, cases, strict=True)
        return len({name for name, case in pairs if any(child.tag in outcomes for child in case)})

    return SuiteCounts(
        "pytest", len({*names}) - having("skipped"), having("failure", "error"), having("skipped")
    )


def _unittest(output: str) -> SuiteCounts | None:
    if not (summaries := UNITTEST.findall(output)):
        return None
    counts = _summed(re.findall(r"[(,] ?(\w+)=(\d+)", "".join(rest for _, rest in summaries)))
    ran = max(sum(int(count) for count, _ in summaries) - counts["skipped"], 0)
    return SuiteCounts("unittest", ran, counts["failures"] + counts["errors"], counts["skipped"])


def _node(output: str) -> SuiteCounts | None:
    if not (counts := _summed(NODE.findall(output))):
        return None
    failed = counts["fail"] + counts["cancelled"]
    return SuiteCounts("node", counts["pass"] + failed, failed, counts["skipped"] + counts["todo"])


def _cargo_or_jest(output: str) -> SuiteCounts | None:
    said = re.findall(r"(\d+) (\w+)", "\n".join(CARGO_OR_JEST.findall(output)))
    if not (counts := _summed([(name, count) for count, name in said])):
        return None
    failed = counts["failed"]
    return SuiteCounts("summary", counts["passed"] + failed, failed, counts["ignored"] + counts["skipped"])


def _summed(pairs: list[tuple[str, str]]) -> Counter[str]:
    counts = Counter[str]()
    for name, count in pairs:
        counts[name] += int(count)
    return counts
