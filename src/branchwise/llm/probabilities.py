"""Reads a model's probabilities from the log-probabilities of a reply's tokens."""

import json
import math
from collections.abc import Sequence
from itertools import accumulate
from statistics import fmean
from typing import NamedTuple

from branchwise.models import Reply

LEAST_PROBABILITY = 1e-4  # of a label that is not among the likeliest tokens


class ShortAnswer(NamedTuple):
    text: str
    likelihood: float | None = None


class Readout(NamedTuple):
    """A model's choice among labels."""

    best: int  # the place of its label
    probabilities: list[float] | None  # of each label; None if the server gives none


def read_choice(reply: Reply, labels: Sequence[str], *, sampled: bool = False) -> Readout | None:
    """Return the choice that a one-token reply made, or None if it names no label.

    That is the likeliest label or, if the reply was `sampled`, the one that it wrote.
    """
    masses = dict.fromkeys(map(_bare, labels), 0.0)
    for token in reply.tokens[:1]:
        for text, logprob in token.alternatives.items():
            if _bare(text) in masses:
                masses[_bare(text)] += math.exp(logprob)
    written = list(masses).index(said) if (said := _bare(reply.text)) in masses else None
    if total := sum(masses.values()):
        shares = [max(mass / total, LEAST_PROBABILITY) for mass in masses.values()]
        return Readout(written if sampled and written is not None else shares.index(max(shares)), shares)
    return None if written is None else Readout(written, None)


def geometric_mean(one: Sequence[float], other: Sequence[float]) -> list[float]:
    """Join two opinions on the same options. The probabilities add up to 1."""
    means = [math.sqrt(a * b) for a, b in zip(one, other, strict=True)]
    return [each / sum(means) for each in means]


def likelihood(reply: Reply, text: str) -> float | None:
    """Return the mean probability of the tokens of a string in the reply's JSON, or None."""
    written = json.dumps(text, ensure_ascii=False)
    if (start := "".join(token.text for token in reply.tokens).find(written) + 1) == 0:
        return None
    ends = accumulate(len(token.text) for token in reply.tokens)
    inside = (
        t
        for t, end in zip(reply.tokens, ends, strict=True)
        if start < end < start + len(written) - 2 + len(t.text)
    )
    return math.exp(fmean([token.alternatives.get(token.text, 0.0) for token in inside] or [0.0]))


def _bare(token: str) -> str:
    return token.strip(' \n"*(.)').casefold()
