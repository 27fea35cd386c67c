"""Finds the names of credentials in a text, such as `DB_PASSWORD`, `apiKey` or "mot de passe"."""

import re
from collections.abc import Iterator
from functools import cache

from branchwise.masking.data import load, regex

_WORD_START = re.compile(r"(?<![A-Za-z])|(?<=[a-z])(?=[A-Z])|(?![A-Za-z])")
# The end of a word, in any letter case, and what follows it in the same identifier.
_REST_OF_NAME = re.compile(
    r"(?:(?<![A-Za-z])|(?P<plural>s|(?<=[A-Z])S)?(?![a-z]|(?<=[A-Z])[A-Z](?![a-z])))"
    r"(?P<suffix>(?:[_.-]{0,2}[A-Za-z0-9]){0,40}+)"
)
_LONGEST_SHORT_WORD = 5
# A short word inside a longer one, as in USERPWD, may be there by chance. So may any word in a longer name.
_CLASS_WHEN_JOINED = {
    "password": "abbreviation",
    "secret": "abbreviation",
    "abbreviation": "abbreviation",
    "key": "key",
}


@cache
def name_classes() -> dict[str, str]:
    """Return each spelling of each word in `names.toml`, with its class."""
    return {
        word.replace(" ", joint): name_class
        for name_class, words in load("names").items()
        for word in re.split(r",\s*", words.strip())
        for joint in (" ", "_", "-", ".", "")
    }


def starts_word(text: str, position: int) -> bool:
    """Return whether a word, or a part of a camel-case name, starts at the position."""
    return _WORD_START.match(text, position) is not None


def read_name(text: str, start: int, end: int, name_class: str) -> tuple[str, int] | None:
    """Return the class and the end of the name that holds the word `text[start:end]`.

    The result is None for a part of another word ("secretary"), or a fact about a credential (`secretName`).
    """
    if not (rest := _REST_OF_NAME.match(text, end)):
        # Many languages add endings to a word: "şifreniz" is "your password".
        is_inflected = name_class == "password" and end - start > 4 and text[start:end].lower() != "passw"
        return ("login", end) if is_inflected else None
    if end - start <= _LONGEST_SHORT_WORD and not starts_word(text, start):
        name_class = _CLASS_WHEN_JOINED.get(name_class, "other")
    if not text[end - 1].isascii():
        return name_class, end
    if rest["suffix"] and regex("<<label>> s? $").search(rest["suffix"]):
        return None
    if rest["suffix"] or rest["plural"]:
        name_class = _CLASS_WHEN_JOINED.get(name_class, name_class)
    return name_class, rest.end()


def classes_of_heading(heading: str) -> Iterator[str]:
    """Yield the class of each word of `names.toml` that ends a heading, longest first."""
    classes = name_classes()
    for start in range(len(heading)):
        word = heading[start:].lower()
        if word in classes and (starts_word(heading, start) or _may_be_joined(word, classes[word])):
            yield classes[word]


def _may_be_joined(word: str, name_class: str) -> bool:
    return len(word) > _LONGEST_SHORT_WORD and name_class != "other"
