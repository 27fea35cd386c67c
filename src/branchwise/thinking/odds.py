"""How likely a model found each option, read from the one reply in which it chose among them."""

import json
import math
from collections.abc import Sequence

from branchwise.models import Reply

PLAIN_CONFIDENCE = 0.95  # in the option chosen, where the server gives no probabilities
LEAST_ODDS = 0.005


def odds(reply: Reply, options: Sequence[str], chosen: str) -> dict[str, float]:
    """Follows the chosen option token by token, crediting each rival at the token where it parts ways."""
    written = {option: json.dumps(option, ensure_ascii=False)[1:] for option in options}
    start = "".join(token.text for token in reply.tokens).rfind(f'"{written[chosen]}') + 1
    if not start:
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
    return {option: max(share, LEAST_ODDS) for option, share in shares.items()}


def _fits(token: str, ahead: str) -> bool:
    return ahead.startswith(token) or token.startswith(ahead)
