"""The retrieved documents, each heard by itself: what it is about, and what it states outright."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache

from branchwise.evidence import Passage
from branchwise.problems.ask.chains import document, objection
from branchwise.problems.ask.occasions import Occasion, occasion_of
from branchwise.problems.ask.question import GROUNDED, ON_TOPIC, Question
from branchwise.problems.ask.wording import Terms, passage_terms, sentences_of, terms_of
from branchwise.search.citation import Citation

NEARBY = 0.2  # of the question's terms: enough to bear out what another document states
STRETCH = 2  # sentences
GIST = 5  # terms: of a longer answer, a second document repeats no more than of one this long
PRONOUN = re.compile(r"\b(?:it|its|they|their|them|this|these)\b", re.IGNORECASE)
NOT_THAT = re.compile(r"(?:, (?:and )?not|\brather than|\binstead of) [^,;]*")  # "the pump, not the valve"


@dataclass(frozen=True, eq=False)
class Witness:
    question: Question
    passages: tuple[Passage, ...]

    @cached_property
    def topicality(self) -> float:
        """That of its best passage, since a long document has most words somewhere."""
        return max(self.question.covered_by(passage_terms(each)) for each in self.passages)

    @cached_property
    def terms(self) -> Terms:
        return frozenset().union(*(terms_of(each.text) for each in self.passages))

    @cached_property
    def occasion(self) -> Occasion:
        return _occasion(self.question, "\n".join(f"{each.title}\n{each.text}" for each in self.passages))

    @property
    def doubtful(self) -> bool:
        return all(each.doubtful for each in self.passages)

    @cached_property
    def statements(self) -> dict[Citation, str]:
        """Its sentences that answer the question outright, whatever the answer, each with its context."""
        on_topic, stated = filter(self._is_on_topic, self.passages), self.question.statements
        return {each: _in_context(each.quote, passage) for passage in on_topic for each in stated(passage)}

    @property
    def account(self) -> Citation | None:
        """The cause that its best passage gives. Further in, a report explains much besides its event."""
        opening = self.passages[0]
        stated = (self.question.stated_cause(opening), *self.question.statements(opening))
        return next((each for each in stated if each in self.statements), None)

    def claim(self, answer: str) -> Citation | None:
        """The statement that gives this answer."""
        best = max(self.statements, key=lambda each: self.fit(answer, each), default=None)
        return best if best and any(self.fit(answer, best)) and not self.denial(answer) else None

    def fit(self, answer: str, statement: Citation) -> tuple[float, float]:
        """How much of the answer it holds: alone, and with the sentence to which its "it" may refer."""
        return self._agreement(answer, statement.quote), self._agreement(answer, self.statements[statement])

    def mentions(self, answer: str) -> bool:
        return any(self._agreement(answer, each.text) for each in self.passages) and not self.denial(answer)

    def denial(self, answer: str) -> Citation | None:
        return objection(self.question, answer, self.passages)

    def _agreement(self, answer: str, text: str) -> float:
        """How much of the answer the text holds; 0 if that is too little."""
        answered = self.question.own_terms(answer)
        share = self.question.scale.share(answered, _affirmed(text))
        return share if share * max(len(answered) / GIST, 1) >= GROUNDED else 0.0

    def _is_on_topic(self, passage: Passage) -> bool:
        """A long passage has the question's words by chance, but not close together."""
        question, title = self.question, terms_of(passage.title)
        sentences = list(map(terms_of, sentences_of(passage)))
        stretches = (title.union(*sentences[place : place + STRETCH]) for place in range(len(sentences)))
        lacking = question.names - passage_terms(passage)
        return (
            len(lacking) <= len(question.names) / 2
            and max(map(question.overlap, stretches)) >= ON_TOPIC
            and not question.is_about_another(passage)
        )


def witnesses(question: Question, passages: Iterable[Passage]) -> list[Witness]:
    """The documents that bear on the question, in the order first met."""
    if not question.is_particular:
        return []
    documents: dict[tuple[str, str], list[Passage]] = {}
    for passage in dict.fromkeys(passages):
        documents.setdefault(document(passage), []).append(passage)
    every = (Witness(question, tuple(each)) for each in documents.values())
    asked = _occasion(question, question.text)
    return [each for each in every if each.topicality >= NEARBY and not each.occasion.is_apart_from(asked)]


def _in_context(quote: str, passage: Passage) -> str:
    sentences = list(sentences_of(passage))
    place = sentences.index(quote) if quote in sentences and PRONOUN.search(quote) else 0
    return f"{sentences[place - 1]} {quote}" if place else quote


@lru_cache(maxsize=4096)
def _affirmed(text: str) -> Terms:
    return terms_of(NOT_THAT.sub("", text))


def _occasion(question: Question, text: str) -> Occasion:
    """A cause belongs to its occasion. For other questions a date may be the very thing in dispute."""
    return occasion_of(text) if question.seeks_cause else Occasion()
