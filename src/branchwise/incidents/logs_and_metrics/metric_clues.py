"""Finds the metrics that show a known failure: refusals counted, a target down, a limit reached."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from branchwise.incidents.knowledge import Failure, Knowledge
from branchwise.incidents.logs_and_metrics.clues import Clue
from branchwise.incidents.logs_and_metrics.quotes import Quotes
from branchwise.incidents.weighing.suspects import Suspect
from branchwise.telemetry.detectors.findings import Finding, format_number
from branchwise.telemetry.recording import Series

CLEAR = 0.5  # the least strength of a change that counts
NEARLY_EMPTY, NEARLY_FULL = 0.02, 0.9


def metric_clues(
    suspect: Suspect, series: Sequence[Series], knowledge: Knowledge, quotes: Quotes
) -> Iterator[Clue]:
    """`series` are all of the suspect's own, among which a metric's limit is looked for."""
    for finding in suspect.timely:
        if not finding.series or finding.strength < CLEAR:
            continue
        for failure in knowledge.failures:
            if text := _shown(failure, finding, finding.series, series):
                cited = tuple(quotes.at(finding.locations[::-1]))
                since, until = finding.normal_until - finding.resolution, float(finding.series.times[-1])
                yield Clue(
                    suspect.name, text, max(since, finding.series.times[0]), until, cited, 1, failure, finding
                )
                break


def _shown(failure: Failure, finding: Finding, changed: Series, others: Sequence[Series]) -> str | None:
    """The finding in words, if it shows this failure."""
    label = f"{changed.metric} {changed.instance}".strip()
    if _matches(failure.counters, label) and finding.growth > 1:
        return finding.text
    if _matches(failure.empty, label) and finding.growth <= NEARLY_EMPTY:
        return finding.text
    for used, most in failure.limits:
        if _matches(used, label) and finding.growth > 1:
            limits = (each for each in others if _matches(most, each.metric))
            if (limit := next(limits, None)) and 0 < NEARLY_FULL * limit.values[-1] <= np.max(changed.values):
                return f"{finding.text}, and {limit.metric} is {format_number(limit.values[-1])}"
    return None


def _matches(pattern: str, text: str) -> bool:
    return bool(pattern and re.search(pattern, text, re.IGNORECASE))
