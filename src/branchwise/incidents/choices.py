"""Matches choices that are descriptions, such as "a bad deploy of ledger", to the steps of a chain."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from branchwise.incidents.chain import Step
from branchwise.telemetry.metric_kinds import word_set, words

NOTHING_HAPPENED = re.compile(
    r"(?i)^(?:no (?:fault|incident|cause|problem|change)|nothing|none\b|normal\b|false alarm)"
)
_FILLER = word_set("an the of in on at to and or is was by for from with")


class Descriptions:
    """A word counts for more, the fewer of the choices have it."""

    def __init__(self, choices: Sequence[str]) -> None:
        frequency = Counter(stem for choice in choices for stem in _stems(choice))
        self._rarity = {stem: math.log(1 + len(choices) / count) for stem, count in frequency.items()}

    def fit(self, choice: str, step: Step) -> float:
        """From 0 to 1: how much of the choice is said by the step."""
        said, name = _stems(choice), _stems(step.component)
        known = name | _stems(f"{step.keywords or step.statement} {step.kind}")
        covered = self._weight(said & known) / (self._weight(said) or 1)
        return math.sqrt(0.6 + 0.4 * covered if name <= said else covered) if covered else 0.0

    def _weight(self, stems: set[str]) -> float:
        return sum(self._rarity[stem] for stem in stems)


def _stems(text: str) -> set[str]:
    return {word[:4] for word in words(text) if word not in _FILLER}
