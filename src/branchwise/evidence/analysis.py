"""Text to terms: the one analysis behind the index, its queries, and anything that compares wording."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from itertools import chain

from branchwise.evidence.dates import ISO_DATE, date_words, with_iso_dates

_STOP_LIST = """
    a about also am an and any are as at be because been being both but by can could d did didn do does doesn
    doing don during each for from had has have having he her here hers him his how i if in into is isn it its
    itself just ll m me might my no nor not of on onto or our ours re s shall she should so some such t than
    that the their theirs them then there these they this those to too ve very was wasn we were what when
    where whether which while who whom whose why will with would you your yours
"""
STOP_WORDS = frozenset(_STOP_LIST.split())
LONGEST_WORD = 64

_HAN = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
# Han, kana, Hangul (whose particles attach to words), Thai, Lao, Burmese and Khmer.
_UNSPACED = f"{_HAN}\u3005\u3041-\u30fa\u30fc\uac00-\ud7af\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
# Hebrew, Arabic and Indic vowel signs, which \w leaves out.
_MARKS = "\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0981-\u0dff"
_TOKEN = rf"(?P<date>{ISO_DATE})|(?P<unspaced>[{_UNSPACED}]+)|(?:[^\W{_UNSPACED}]|[{_MARKS}])+"
_IDENTIFIER_JOINT = re.compile(r"_+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[A-Za-z]{3})(?=\d+$)")
# Terminal colours and JSON's escapes would otherwise stick to the next word.
_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\x1b\[[0-9;]{0,20}m")


def terms(text: str) -> list[str]:
    """The text's stemmed terms in order, without stop words. Identifiers and dates also give their parts."""
    return list(chain.from_iterable(map(_chunk_terms, with_iso_dates(text).split())))


@lru_cache(maxsize=1 << 17)
def _chunk_terms(chunk: str) -> tuple[str, ...]:
    if chunk.isascii() and chunk.isalnum():
        return _word_terms(chunk)
    chunk = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)) if escape[1] else " ", chunk)
    found: list[str] = []
    for token in re.finditer(_TOKEN, unicodedata.normalize("NFKC", chunk)):
        if token.lastgroup == "date":
            found += chain.from_iterable(map(_stemmer(), date_words(token[0])))
        elif token.lastgroup == "unspaced":
            found += _character_pairs(token[0])
        else:
            found += _word_terms(token[0])
    return tuple(found)


@lru_cache(maxsize=1 << 16)
def _word_terms(word: str) -> tuple[str, ...]:
    word = word[:LONGEST_WORD]
    parts = [part for part in _IDENTIFIER_JOINT.split(word) if part]
    forms = ["".join(parts), *parts] if len(parts) > 1 else parts
    return tuple(_stemmer()(" ".join(form for form in map(str.casefold, forms) if form not in STOP_WORDS)))


def _character_pairs(run: str) -> Iterator[str]:
    """Without spaces, overlapping pairs stand in for words. One Han character can be a word by itself."""
    for position, character in enumerate(run):
        if len(run) == 1 or re.match(f"[{_HAN}]", character):
            yield character
        if position + 1 < len(run):
            yield run[position : position + 2]


@cache
def _stemmer() -> Callable[[str], list[str]]:
    from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

    builder = TextAnalyzerBuilder(Tokenizer.whitespace()).filter(Filter.ascii_fold())
    return builder.filter(Filter.stemmer("english")).build().analyze
