"""How far a model is trusted, and how much it is given to read."""

from dataclasses import dataclass, replace

from branchwise.models import Model


@dataclass(frozen=True, slots=True)
class Profile:
    opinion_weight: float  # of the logarithm of the probability that it gives an answer
    evidence_weight: float  # of that answer's measured support, which runs from 0 to 1
    head_start: float  # for the answer that it proposes first
    leads: bool  # its word outranks the measurements, and its reasons are worth showing
    reading: int  # characters of evidence to start from
    sentences: int  # that it may write before it starts to ramble
    warmth: float  # the temperature of its proposals


# With no measurements a model is assumed strong: tuning to a small one must never mute a better one.
UNPROFILED = Profile(
    opinion_weight=1.0,
    evidence_weight=1.0,
    head_start=0.0,
    leads=True,
    reading=12_000,
    sentences=4,
    warmth=0.7,
)
UNPROFILED_ON_THIS_MACHINE = replace(UNPROFILED, reading=3000, warmth=0.5)
SMOLLM2 = Profile(
    opinion_weight=0.6,
    evidence_weight=8.0,
    head_start=1.0,
    leads=False,
    reading=1700,
    sentences=1,
    warmth=0.2,
)


def profile_of(model: Model | None) -> Profile:
    if model is None or "smollm2" in model.name.lower():
        return SMOLLM2
    return UNPROFILED_ON_THIS_MACHINE if model.name.startswith("local:") else UNPROFILED
