"""Compares short texts, such as two answers, in what their search terms do not show."""

import re

from branchwise.documents.terms import terms

# Search drops these as stop words, so that "approved" and "not approved" have the same terms.
NEGATION = re.compile(r"\b(?:no|not|nor|never|cannot)\b(?!-)|n['\u2019]t\b", re.IGNORECASE)


def normalised(text: str) -> str:
    """Equal for two texts that differ only in case, spacing or a full stop."""
    return " ".join(text.casefold().split()).rstrip(".")


def are_opposed(one: str, other: str) -> bool:
    """Whether a term that both have comes straight after a negation in only one of them."""
    return bool((_negated(one) ^ _negated(other)) & {*terms(one)} & {*terms(other)})


def _negated(text: str) -> set[str]:
    return {term for after in NEGATION.split(text)[1:] for term in terms(after)[:1]}
