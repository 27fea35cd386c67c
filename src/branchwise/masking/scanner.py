"""Looks for all rules' triggers at once, and runs each rule only where one of its own stands."""

import string
from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from ahocorasick_rs import BytesAhoCorasick, Implementation

from branchwise.masking.names import name_classes, read_name, starts_word
from branchwise.masking.rules import MaskingRule, Span, all_rules
from branchwise.masking.tables import credential_cells

_SHAPES = {string.ascii_uppercase: "A", string.ascii_lowercase: "a", string.digits: "0", "!#$@^": "!"}
_SHAPES |= {mark: mark for mark in ".:-"}
_SHAPE_OF_BYTE = bytes(
    ord(next((shape for group, shape in _SHAPES.items() if chr(byte) in group), " ")) for byte in range(256)
)


def find_secrets(text: str) -> list[Span]:
    """Return the start and end of each credential, in order and with no overlap."""
    spans: list[Span] = []
    for start, end in sorted(_scanner().scan(text)):
        if spans and start <= spans[-1][1]:
            spans[-1] = spans[-1][0], max(end, spans[-1][1])
        elif start < end:
            spans.append((start, end))
    return spans


class _Scanner:
    def __init__(self, rules: list[MaskingRule]) -> None:
        self._by_name: dict[str, list[MaskingRule]] = defaultdict(list)
        by_keyword: dict[str, list[MaskingRule]] = defaultdict(list)
        by_shape: dict[bytes, list[MaskingRule]] = defaultdict(list)
        for rule in rules:
            for name_class in rule.names:
                self._by_name[name_class].append(rule)
            for keyword in rule.keywords:
                by_keyword[keyword.lower()].append(rule)
            for shape in rule.shapes:
                by_shape[shape.encode()].append(rule)
        classes = name_classes()
        words = list({*classes, *by_keyword})
        self._words = BytesAhoCorasick([word.encode() for word in words], implementation=Implementation.DFA)
        self._word_triggers = [(len(word), classes.get(word), by_keyword[word]) for word in words]
        self._shapes = BytesAhoCorasick(list(by_shape), implementation=Implementation.DFA)
        self._shape_triggers = list(by_shape.values())

    def scan(self, text: str) -> Iterator[Span]:
        """Yield what each rule finds, in no order."""
        triggers: dict[MaskingRule, list[int]] = defaultdict(list)
        names: dict[int, tuple[int, str]] = {}
        for word, end in self._find_words(text):
            length, name_class, rules = self._word_triggers[word]
            start = end - length
            if name_class == "other" and not starts_word(text, start):
                name_class = None
            if name_class and (end not in names or start < names[end][0]):  # "first pass" overrules "pass"
                names[end] = start, name_class
            for rule in rules:
                triggers[rule].append(start)
        headings = []
        for end, (start, name_class) in names.items():
            if name := read_name(text, start, end, name_class):
                for rule in self._by_name.get(name[0], ()):
                    triggers[rule].append(name[1])
                if name[0] in ("password", "secret", "abbreviation", "pin"):
                    headings.append(start)
        outline = f" {text}".encode("ascii", "replace").translate(_SHAPE_OF_BYTE)
        for shape, start, _ in self._shapes.find_matches_as_indexes(outline):
            for rule in self._shape_triggers[shape]:
                triggers[rule].append(start)
        for rule, positions in triggers.items():
            yield from rule.find(text, sorted(positions))
        if headings:
            yield from credential_cells(text, headings)

    def _find_words(self, text: str) -> Iterator[tuple[int, int]]:
        """Yield the index and the end of each name and keyword. Bytes are searched twice as fast as text."""
        # This one capital would become two characters, and move all that follow.
        lowered = text.replace("\N{LATIN CAPITAL LETTER I WITH DOT ABOVE}", "i").lower()
        data = lowered.encode(errors="replace")
        offset = position = 0
        for word, _, end in self._words.find_matches_as_indexes(data, overlapping=True):
            position += len(data[offset:end].decode())
            offset = end
            yield word, position


@cache
def _scanner() -> _Scanner:
    return _Scanner(all_rules())
