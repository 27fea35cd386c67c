"""What a model can be trusted with, how much it is given to read, and the thresholds on its judgements."""

import tomllib
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any, Literal, get_args

from branchwise.models import Model

Kind = Literal["choice", "open"]  # whether the user named the candidates

SHIPPED = Path(__file__).with_name("profiles.toml")
ANSWERABLE = 0.9


@dataclass(frozen=True, slots=True)
class Thresholds:
    """How one kind of question is scored and settled. `branchwise calibrate` fits these."""

    opinion: float = 1.0  # the weight of the logarithm of the model's probability, in a choice's score
    evidence: float = 0.0  # the weight of its strongest chain's support
    floor: float = 0.0  # support up to here is what chance wording gives, and counts for nothing
    prune_below: float = 0.0  # a score
    look_further_below: float = 0.0  # a confidence
    decline_below: float = 0.0  # the probability that the evidence states an answer
    answered_from: float | None = None  # a confidence; None if none has proved enough

    def declines(self, stated: float | None) -> bool:
        return stated is not None and stated < self.decline_below

    def is_sure(self, confidence: float | None) -> bool:
        """Whether the confidence is known, and enough for `answered`."""
        return self.answered_from is not None and confidence is not None and confidence >= self.answered_from

    def looks_further(self, confidence: float | None, stated: float | None) -> bool:
        """Whether a reading calls for another: nothing is declined on the first evidence alone."""
        is_unsure = confidence is not None and confidence < self.look_further_below
        return self.declines(stated) or (is_unsure and not is_answerable(stated))


def is_answerable(stated: float | None) -> bool:
    """Whether the evidence that was read surely holds the answer, so that more would not help."""
    return (stated or 0) >= ANSWERABLE


@dataclass(frozen=True, slots=True)
class Profile:
    """The defaults assume a strong model, so that tuning to a small one never mutes a better one."""

    trusted: bool = True  # it chooses its own lookups, and its verdicts and reasons stand
    reading: int = 12_000  # characters of evidence to start from
    reranker: str | None = None  # the cross-encoder that picks the sentences for a model that is not trusted
    second_reader: str | None = None  # the T5 model that reads those sentences too
    thinking: int = 0  # the tokens for which it thinks before it answers again. The embedded model's alone
    thresholds: dict[Kind, Thresholds] = field(
        default_factory=lambda: dict.fromkeys(get_args(Kind), Thresholds(answered_from=0.75))
    )


def profile_of(model: Model | None) -> Profile:
    """Return the profile that ships for the model: every section of profiles.toml that names it, in order."""
    return shipped_profile(model.name if model else "none")


@cache
def shipped_profile(name: str) -> Profile:
    profile = Profile()
    for section in tomllib.loads(SHIPPED.read_text("utf-8"))["profile"]:
        if any(fnmatchcase(name.casefold(), pattern) for pattern in section.pop("models")):
            fitted: dict[Kind, Any] = section.pop("thresholds", {})
            thresholds = profile.thresholds | {kind: Thresholds(**each) for kind, each in fitted.items()}
            profile = replace(profile, **section, thresholds=thresholds)
    return profile
