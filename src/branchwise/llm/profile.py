"""How far a model is trusted, and how much it is given to read."""

from dataclasses import dataclass, replace
from typing import Literal

from branchwise.models import Model

Kind = Literal["choice", "fact", "account"]  # one of the user's options, a few words, or an explanation


@dataclass(frozen=True, slots=True)
class Weights:
    """How measurement and opinion add up for one kind of question, and what their sum must reach."""

    opinion: float  # of the logarithm of the probability that the model gives an answer
    evidence: float  # of that answer's measured support, which runs from 0 to 1
    floor: float = 0.0  # support up to here is what chance wording gives, and counts for nothing
    head_start: float = 0.0  # for the answer that the model proposes first
    unproposed: float | None = None  # the logarithm of the strength of all answers that nobody proposed
    prune_below: float = 0.0  # a score; no threshold is safe until it has been calibrated
    clear_lead: float | None = 0.4  # in score, for `answered`; None if no lead has proved enough


@dataclass(frozen=True, slots=True)
class Router:
    """Which questions of one kind go to the tree. The rest are answered by plain RAG's one request."""

    least_promise: float  # from which a question goes straight to the tree
    least_confidence: float  # above which the cheap pass's answer stands
    clear_confidence: float | None = None  # from which it may be `answered`; None if none has proved enough

    def skips_cheap_pass(self, promise: float) -> bool:
        return promise >= self.least_promise

    def escalates(self, confidence: float) -> bool:
        return confidence <= self.least_confidence


ALWAYS_TREE = Router(0.0, 1.0)
# Whoever names candidates or asks why wants the rivals weighed. A fact in one passage has none.
USUAL_ROUTERS: dict[Kind, Router] = {
    "choice": ALWAYS_TREE,
    "fact": Router(0.3, 0.8, 0.9),
    "account": ALWAYS_TREE,
}


@dataclass(frozen=True, slots=True)
class Profile:
    leads: bool  # its word outranks the measurements, and its reasons are worth showing
    reading: int  # characters of evidence to start from
    sentences: int  # that it may write before it starts to ramble
    warmth: float  # the temperature of its proposals
    weights: dict[Kind, Weights]
    routers: dict[Kind, Router]


# With no measurements a model is assumed strong: tuning to a small one must never mute a better one.
STRONG = Profile(
    leads=True,
    reading=12_000,
    sentences=4,
    warmth=0.7,
    weights={kind: Weights(opinion=1.0, evidence=1.0) for kind in USUAL_ROUTERS},
    routers=USUAL_ROUTERS,
)
STRONG_ON_THIS_MACHINE = replace(STRONG, reading=3000, warmth=0.5)
SMALL = Profile(
    leads=False,
    reading=1700,
    sentences=1,
    warmth=0.2,
    weights={
        "choice": Weights(opinion=0.5, evidence=25.0, floor=0.55),
        "fact": Weights(opinion=1.0, evidence=2.0),
        # Among explanations it votes for whichever echoes the question. Its first thought is a better guide.
        "account": Weights(opinion=0.0, evidence=10.0, head_start=1.0),
    },
    routers=USUAL_ROUTERS,
)
NO_MODEL = replace(SMALL, weights=dict.fromkeys(USUAL_ROUTERS, Weights(opinion=0.0, evidence=15.0)))


def profile_of(model: Model | None) -> Profile:
    """What is assumed of a model before any calibration."""
    if model is None:
        return NO_MODEL
    if "smollm2" in model.name.lower():
        return SMALL
    return STRONG_ON_THIS_MACHINE if model.name.startswith("local:") else STRONG
