"""Scores the candidates that the user gave, whether they are names in the data or descriptions."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from branchwise.incidents.playbook import Playbook
from branchwise.incidents.weighing.suspects import SOMETHING_HAPPENED, Suspect, best_first
from branchwise.telemetry.metrics.kinds import word_set, words

NOTHING_HAPPENED = re.compile(
    r"(?i)^(?:no (?:fault|incident|cause|problem|change)|nothing|none\b|normal\b|false alarm)"
)
_FILLER = word_set("an the of in on at to and or is was by for from with")
_SHAPE_WORDS = {
    "step": "step sudden",
    "drift": "drift slow gradual",
    "variation": "variation random oscillation",
}


def among(choices: Sequence[str], suspects: list[Suspect], playbook: Playbook) -> list[Suspect]:
    """One suspect for each choice. A description takes the evidence of the component that it fits best."""
    by_name = {suspect.name: suspect for suspect in suspects}
    unclaimed = [suspect for suspect in suspects if suspect.evidence and suspect.name not in choices]
    frequency = Counter(stem for choice in choices for stem in _stems(choice))
    rarity = {stem: math.log(1 + len(choices) / count) for stem, count in frequency.items()}

    def described(choice: str) -> Suspect:
        own = by_name.get(choice) or Suspect(choice, 0.0, playbook.kinds[-1])
        if NOTHING_HAPPENED.match(choice):
            return replace(own, score=SOMETHING_HAPPENED)
        is_description = " " in choice.strip() or any(choice == each.kind.name for each in unclaimed)
        if own.evidence or not is_description:
            return own
        said = _stems(choice)
        fits = (replace(each, name=choice, score=each.score * _fit(said, each, rarity)) for each in unclaimed)
        return max((own, *fits), key=lambda suspect: suspect.score)

    return best_first(map(described, choices))


def _fit(said: set[str], suspect: Suspect, rarity: dict[str, float]) -> float:
    finding = suspect.evidence[0].finding
    metric = finding.series.metric if finding.series else finding.message
    known = _stems(f"{suspect.name} {metric} {_SHAPE_WORDS[finding.shape]} {suspect.kind.name}")
    name = _stems(suspect.name)
    covered = sum(rarity[stem] for stem in said & known) / (sum(map(rarity.__getitem__, said)) or 1)
    return max(covered, 0.6 + 0.4 * covered if name <= said else 0) ** 0.5 if covered else 0.0


def _stems(text: str) -> set[str]:
    return {word[:4] for word in words(text) if word not in _FILLER}
