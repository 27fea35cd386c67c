"""Hides credentials and card numbers before text is indexed, stored or sent.

`names.toml` lists the words that name a credential, `places/` the places where one stands, and
`harmless.toml` what may stand in such a place without being one.
"""

from branchwise.environment import MASK, blanked, conceal
from branchwise.masking.scanner import find_secrets

__all__ = ["MASK", "mask"]


def mask(text: str) -> str:
    """Return the text with each credential replaced by "[masked]". Every line keeps its number."""
    text = conceal(text)
    parts: list[str] = []
    done = 0
    for start, end in find_secrets(text):
        parts += text[done:start], blanked(text[start:end])
        done = end
    return "".join(parts) + text[done:]
