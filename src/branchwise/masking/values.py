"""The checks by which a rule tells a credential from other text in the same place.

Each takes the value and the match that it came from. `harmless.toml` holds the lists that they consult.
"""

import re
from collections.abc import Callable
from itertools import pairwise

from branchwise.masking.data import regex

_WORD_OR_COUNT = re.compile(r"(?:[^\W\d_]{1,20}(?:-[a-z]{1,20})?|\d{1,3})[.!?:)*]*")
_END_OF_SETTING = re.compile(r"[ \t\r]*(?:$|#)|[;}]", re.MULTILINE)
_SYMBOL = re.compile(r"[!#$%&*@^?~+]")
_HEX_OR_GROUPS = re.compile(
    r"(?:[A-Za-z]{1,12}[_-]){0,2}(?:0x)?[0-9a-fA-F-]{20,}|[A-Z\d]{10,}|\w{4,5}(?:-(?=\w*\d)\w{4,5}){3,}"
)
_WORDS_WITH_DIGITS = re.compile(
    r"(?:[a-z]{4,}[-_.]){2,}[1-9]\d{1,3}|[a-z]{5,}\d{2,6}|[a-z]{4}\d{4,6}|(?=.*[g-z])(?=.{8})[a-z]+\d+[a-z][a-z\d]*"
)
_NUMBERED = re.compile(r"[A-Za-z]+(?:[-_][A-Za-z]+)*[-_]?\d")
_PRONOUNCEABLE = re.compile(
    r"(?:[A-Z]|(?<![A-Za-z])[a-z])(?=[a-z]?[aeiouy])(?![a-z]*[b-df-hj-np-tv-xz]{4})[a-z]{4,}"
)
_RUNS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+")


def _is(harmless: str, value: str) -> bool:
    return regex(harmless).fullmatch(value) is not None


def _mixes_letters_and_digits(value: str) -> bool:
    return any(map(str.isdigit, value)) and any(map(str.isalpha, value))


def _mixes_cases(value: str) -> bool:
    return value != value.lower() and value != value.upper()


def _is_word(value: str) -> bool:
    return bool(_WORD_OR_COUNT.fullmatch(value)) and value[1:] == value[1:].lower()


def literal(value: str, match: re.Match[str]) -> bool:
    """Anything but a placeholder, a variable or, outside quotes, a call."""
    return not _is("<<placeholder>> | <<call>>" if match.lastgroup == "bare" else "<<placeholder>>", value)


def not_a_description(value: str, match: re.Match[str]) -> bool:
    """A literal, unless it is a word that would go on a sentence, as in "the --password option"."""
    is_prose = _is_word(value) and _is(r"(?: .{,4} | <<description>> | <<label>> s? ) \W*", value)
    return literal(value, match) and not is_prose


def not_a_remark(value: str, match: re.Match[str]) -> bool:
    """One or more words that say nothing about a password, as "too short" does."""
    return literal(value, match) and not regex(r"\b<<remark>>\b | [.?,]\Z").search(value)


def assigned(value: str, match: re.Match[str]) -> bool:
    """An unquoted value: `password: swordfish`, but not "the secret: nobody knew" or `token = fetch()`."""
    if not literal(value.rstrip("):"), match) or _is(r"(?![^/\d]*+\d[^/]*+/) <<file>>", value):
        return False
    before = match.string[max(match.start() - 80, 0) : match.end("sign")]
    if regex(r"<<failure>> \Z").search(before):
        return key_like(value, match)
    if regex(r"<<variable>> \Z").search(before) and _is(r"[a-z]{1,11} (?:_[a-z]+)*", value):
        return False
    is_argument = ")" in value or value.endswith(("(", "[")) or match.string.startswith(",", match.end())
    if (is_argument or match["sign"] != "=") and _is("<<expression>>", value):
        return False
    if match["sign"] == "=" or not _is_word(value):
        return True
    return value.isalpha() and _END_OF_SETTING.match(match.string, match.end()) is not None


def password_like(value: str, match: re.Match[str]) -> bool:
    """Letters with digits or symbols, or several joined words, but not a date, an address or the like."""
    is_mixed = _mixes_letters_and_digits(value) or _SYMBOL.search(value.rstrip("!?*")) or value.count("-") > 1
    return (
        len(value) >= 6
        and bool(is_mixed or _is_scrambled(value))
        and literal(value, match)
        and not _is("<<ordinary>> | <<file>>", value)
        and not (value.isidentifier() and match.string.startswith(("()", " = "), match.end()))  # code
    )


def chosen(value: str, match: re.Match[str]) -> bool:
    """Password-like, and unlike the name of a host, a pod, a product or a class."""
    return password_like(value, match) and not _is_name(value)


def strong(value: str, match: re.Match[str]) -> bool:
    """Chosen, and odd enough to be told from the words of a sentence: `Tr0ub4dor`, but not `boto3`."""
    is_marked = _mixes_cases(value) or _SYMBOL.search(value) or _WORDS_WITH_DIGITS.fullmatch(value)
    return len(value) >= 7 and bool(is_marked) and not _NUMBERED.fullmatch(value) and chosen(value, match)


def key_like(value: str, match: re.Match[str]) -> bool:
    """Strong, or a long run of hexadecimal or scrambled characters."""
    if _mixes_letters_and_digits(value) and _HEX_OR_GROUPS.fullmatch(value):
        return True
    if random(value, match) and not _is("<<digest>>", value):
        return True
    return strong(value, match) or (_is_scrambled(value) and chosen(value, match))


def random(value: str, match: re.Match[str]) -> bool:
    """Scrambled letters of both cases, with digits."""
    is_mixed = _mixes_cases(value) and _mixes_letters_and_digits(value)
    return is_mixed and _is_scrambled(value) and not _is("<<file>> | <<placeholder>> | .*://.*", value)


def luhn(value: str, match: re.Match[str]) -> bool:
    """Digits that end in the check digit of a payment card."""
    digits = [int(digit) for digit in reversed(value) if digit.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0


def _is_name(value: str) -> bool:
    """Return whether the value has the form of a name, or is built from technical words alone."""
    if _is("<<name>>", value):
        return True
    words = [run for run in _RUNS.findall(value) if run.isalpha()]
    return not _is(r".*(?:[!$%&*@^]|\D123).*", value) and all(_is("<<technical>> s?", word) for word in words)


def _is_scrambled(value: str) -> bool:
    """Return whether letters, cases and digits take turns more often than in words and names."""
    if len(_PRONOUNCEABLE.findall(value)) > 2:
        return False
    longest = max(re.split(r"[-_.:]", value), key=len)
    runs = _RUNS.findall(value)
    short_pairs = sum(len(one) < 4 and len(other) < 4 for one, other in pairwise(runs))
    return len(longest) >= 12 and short_pairs >= max(3, len(runs) // 3)


CHECKS: dict[str, Callable[[str, re.Match[str]], bool]] = {
    "none": lambda value, match: True,
    "literal": literal,
    "not_a_description": not_a_description,
    "not_a_remark": not_a_remark,
    "assigned": assigned,
    "password_like": password_like,
    "chosen": chosen,
    "strong": strong,
    "key_like": key_like,
    "random": random,
    "luhn": luhn,
}
