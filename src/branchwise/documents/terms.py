"""Text to terms: the one analysis behind the index, its queries, and anything that compares wording."""

import re
import string
import unicodedata
from collections.abc import Callable, Iterator
from functools import cache

from branchwise.documents.dates import ISO_DATE, date_words, with_iso_dates

_STOP_LIST = """
    a about also am an and any are as at be because been being both but by can could d did didn do does doesn
    doing don during each for from had has have having he her here hers him his how i if in into is isn it its
    itself just ll m me might my no nor not of on onto or our ours re s shall she should so some such t than
    that the their theirs them then there these they this those to too ve very was wasn we were what when
    where whether which while who whom whose why will with would you your yours
"""
STOP_WORDS = frozenset(_STOP_LIST.split())
LONGEST_WORD = 64
MOST_CHUNKS_KEPT = 1 << 18

_HAN = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
# Han, kana, Hangul (whose particles attach to words), Thai, Lao, Burmese and Khmer.
_UNSPACED = f"{_HAN}\u3005\u3041-\u30fa\u30fc\uac00-\ud7af\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
# Hebrew, Arabic and Indic vowel signs, which \w leaves out.
_MARKS = "\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0981-\u0dff"
_TOKEN = rf"(?P<date>{ISO_DATE})|(?P<unspaced>[{_UNSPACED}]+)|(?:[^\W{_UNSPACED}]|[{_MARKS}])+"
_IDENTIFIER_JOINT = re.compile(r"_+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[A-Za-z]{3})(?=\d+$)")
# Terminal colours and JSON's escapes would otherwise stick to the next word.
_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\x1b\[[0-9;]{0,20}m")
# Punctuation that is no part of a date, an identifier or an escape.
_SEPARATORS = string.punctuation.encode().translate(None, b"-/_\\[;")
_AS_SPACES = bytes.maketrans(_SEPARATORS, b" " * len(_SEPARATORS))


def terms(text: str) -> list[str]:
    """The text's stemmed terms in order, without stop words. Identifiers and dates also give their parts."""
    return spaced_terms(text).split()


def spaced_terms(text: str) -> str:
    """`terms` as one text, with any number of spaces between them."""
    chunks = with_iso_dates(text).encode(errors="replace").translate(_AS_SPACES).split()
    return " ".join(map(_KNOWN_CHUNKS.__getitem__, chunks))


def normalised(text: str) -> str:
    """Equal for two texts that differ only in case, spacing or a full stop."""
    return " ".join(text.casefold().split()).rstrip(".")


class _KnownChunks(dict[bytes, str]):
    """Every word of every source passes through here, and `lru_cache` is slower to find one."""

    def __missing__(self, chunk: bytes) -> str:
        found = _word_terms(chunk.decode()) if chunk.isalnum() else _mixed_terms(chunk.decode())
        if len(self) >= MOST_CHUNKS_KEPT:
            self.clear()
        if len(chunk) <= LONGEST_WORD:
            self[chunk] = found
        return found


_KNOWN_CHUNKS = _KnownChunks()


def _mixed_terms(chunk: str) -> str:
    chunk = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)) if escape[1] else " ", chunk)
    found: list[str] = []
    for token in _token().finditer(unicodedata.normalize("NFKC", chunk)):
        if token.lastgroup == "date":
            found += _stemmer()(" ".join(date_words(token[0])))
        elif token.lastgroup == "unspaced":
            found += _character_pairs(token[0])
        elif (word := token[0].encode()).isalnum():
            found.append(_KNOWN_CHUNKS[word])
        else:
            found.append(_word_terms(token[0]))
    return " ".join(found)


def _word_terms(word: str) -> str:
    word = word[:LONGEST_WORD]
    if not (word.isalpha() and word[1:].islower()):
        parts = [part for part in _IDENTIFIER_JOINT.split(word) if part]
        word = " ".join(["".join(parts), *parts] if len(parts) > 1 else parts)
    return " ".join(_stemmer()(word.casefold()))


def _character_pairs(run: str) -> Iterator[str]:
    """Without spaces, overlapping pairs stand in for words. One Han character can be a word by itself."""
    for position, character in enumerate(run):
        if len(run) == 1 or re.match(f"[{_HAN}]", character):
            yield character
        if position + 1 < len(run):
            yield run[position : position + 2]


@cache
def _token() -> re.Pattern[str]:
    return re.compile(_TOKEN)  # Its ranges are slow to compile.


@cache
def _stemmer() -> Callable[[str], list[str]]:
    from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

    builder = TextAnalyzerBuilder(Tokenizer.whitespace()).filter(Filter.custom_stopword([*STOP_WORDS]))
    return builder.filter(Filter.ascii_fold()).filter(Filter.stemmer("english")).build().analyze
