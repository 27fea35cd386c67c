"""What an analyser reports, and the wording that analysers share."""

import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

from branchwise.masking import mask
from branchwise.telemetry.kubernetes.objects import KubeObject
from branchwise.telemetry.origins import Location

# How sure it is that the trouble starts at a fault.
SHOWN = 0.95  # the evidence states the mechanism, or two objects contradict each other
LIKELY = 0.8  # the failure is certain, and the mechanism is the one that fits
POSSIBLE = 0.5  # worth a look, and too little for an answer
PASSED_ON = 0.35  # an effect, which leads only if nothing is found behind it


class Located(Protocol):
    @property
    def location(self) -> Location | None: ...


Evidence = Located | Location | None


@dataclass(frozen=True, slots=True)
class Fault:
    """Something wrong in one component. `subject` is what to examine next, if anything may lie behind it."""

    component: str
    kind: str
    statement: str
    evidence: Sequence[Evidence]  # the most telling first
    advice: str = ""
    blame: float = SHOWN
    link: float = 1.0  # how sure it is that this is behind what was being examined
    subject: Hashable = None

    @property
    def locations(self) -> list[Location]:
        found = (
            each if each is None or isinstance(each, Location) else each.location for each in self.evidence
        )
        return list(dict.fromkeys(filter(None, found)))


def excerpt(text: str, most: int = 140, around: str = "") -> str:
    """A message masked, quoted and cut to `most` characters: those up to `around`'s match, or its last."""
    text = " ".join(mask(text).replace('\\"', '"').split()).rstrip(".")
    if len(text) > most:
        found = re.search(around, text) if around else None
        end = len(text) if not found else min(len(text), max(found.end() + most // 4, most))
        words = text[end - most : end].split(" ")
        whole = words[end > most : len(words) - (end < len(text))] or words
        text = "…" * (end > most) + " ".join(whole) + "…" * (end < len(text))
    return f"“{text}”"


def names(objects: Iterable[KubeObject]) -> list[str]:
    return [each.name for each in objects]
