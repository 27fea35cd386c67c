"""Reads the probability of each option from the token log-probabilities of a single reply."""

import json
import math
import re
from collections.abc import Sequence
from itertools import accumulate

from branchwise.models import Reply

PLAIN_CONFIDENCE = 0.95  # assumed for the chosen option if the server gives no probabilities
LEAST_PROBABILITY = 0.005
KEY = re.compile(r'"(?:answer|best)"\s*:\s*"')


def option_probabilities(reply: Reply, options: Sequence[str], chosen: str) -> dict[str, float]:
    """Return each option's probability, given a reply that chose `chosen`.

    It follows the chosen option token by token. Each other option gets the probability of the token at which
    it diverges. No option gets less than `LEAST_PROBABILITY` from its tokens.
    """
    written = {option: _written(option) for option in options}
    if not (start := _start_of(reply, written[chosen])):
        rest = (1 - PLAIN_CONFIDENCE) / max(len(options) - 1, 1)
        return {option: PLAIN_CONFIDENCE if option == chosen else rest for option in options}

    shares = dict.fromkeys(options, 0.0)
    together, mass, position = list(options), 1.0, 0
    for token in reply.tokens:
        offset, position = position - start, position + len(token.text)
        if position <= start or len(together) == 1:
            continue
        opening = token.text[: max(-offset, 0)]  # the quotation mark may share the option's first token
        ahead = {option: opening + written[option][max(offset, 0) :] for option in together}
        weights = dict.fromkeys(together, 0.0)
        for text, logprob in token.alternatives.items():
            fitting = [option for option in together if text != opening and _fits(text, ahead[option])]
            for option in fitting:
                weights[option] += math.exp(logprob) / len(fitting)
        total = sum(weights.values()) or 1.0
        staying = [option for option in together if _fits(token.text, ahead[option])]
        shares |= {option: mass * weight / total for option, weight in weights.items()}
        together, mass = staying, sum(shares[option] for option in staying)
    return {option: max(share, LEAST_PROBABILITY) for option, share in shares.items()}


def likelihood(reply: Reply, text: str) -> float:
    """Return the probability of `text`, which the reply gave as its "answer" or "best"."""
    if not (start := _start_of(reply, written := _written(text))):
        return PLAIN_CONFIDENCE
    ends = accumulate(len(token.text) for token in reply.tokens)
    within = (
        token
        for token, end in zip(reply.tokens, ends, strict=True)
        if start < end and end - len(token.text) < start + len(written) - 1
    )
    return max(math.exp(sum(token.alternatives.get(token.text, 0.0) for token in within)), LEAST_PROBABILITY)


def _written(text: str) -> str:
    """Return `text` as a JSON string, without the opening quotation mark."""
    return json.dumps(text, ensure_ascii=False)[1:]


def _start_of(reply: Reply, written: str) -> int:
    """Return the offset of `written` as the value of "answer" or "best" in the tokens, or 0 if absent."""
    text = "".join(token.text for token in reply.tokens)
    # Take the last match, since a model may draft its JSON while thinking.
    return max((key.end() for key in KEY.finditer(text) if text.startswith(written, key.end())), default=0)


def _fits(token: str, ahead: str) -> bool:
    return ahead.startswith(token) or token.startswith(ahead)
