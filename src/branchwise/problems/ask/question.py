"""What a question's wording asks for, and which of a passage's sentences speak to it."""

import re
from collections.abc import Iterable

from branchwise.evidence import Passage
from branchwise.problems.ask.wording import (
    ASKS_FOR_A_CAUSE,
    NAMES_A_CAUSE,
    POINTS_BACK,
    Scale,
    Terms,
    seeks_fact,
    sentences_of,
    terms_of,
)
from branchwise.search.citation import Citation

HOW_MANY = re.compile(r"\bhow (many|much)\b", re.IGNORECASE)
NAMES_ALTERNATIVES = re.compile(r"\b(or|between|among|versus|vs|which of|out of)\b", re.IGNORECASE)
SINGLES_OUT = re.compile(
    r"\bthe (\w+)(?= (?!(?:of|in|on|at|to|for|that|which|who)\b)\w)|(?<=\w )([A-Z\d]\w*)"
)


class Question:
    def __init__(self, text: str, scale: Scale) -> None:
        self.text = text
        self.scale = scale
        self.asked = terms_of(HOW_MANY.sub(" ", ASKS_FOR_A_CAUSE.sub(" ", text))) or terms_of(text)
        self.seeks_cause = bool(ASKS_FOR_A_CAUSE.search(text))
        self.seeks_fact = seeks_fact(text)

    def own_terms(self, answer: str) -> Terms:
        """An answer earns nothing by repeating the question, unless it is one of its alternatives."""
        return terms_of(answer) - self.asked or terms_of(answer)

    def is_repeated_by(self, answer: str) -> bool:
        said = terms_of(answer)
        return bool(said) and said <= self.asked and not NAMES_ALTERNATIVES.search(self.text)

    def strangers(self, known: Terms) -> list[str]:
        """What it singles out ("Oslo", "rack 17", "the payroll service") in words that are not known."""
        singled_out = (found[1] or found[2] for found in SINGLES_OUT.finditer(self.text))
        return [word for word in singled_out if (said := terms_of(word) & self.asked) and not said & known]

    def telling_sentence(self, passage: Passage) -> Citation:
        return self.stated_cause(passage) or self.scale.quote(passage, self.asked)

    def stated_cause(self, passage: Passage) -> Citation | None:
        """For a question that asks for a cause, the first sentence that names one."""
        spans = passage.sentences() if self.seeks_cause else []
        for place, (start, end) in enumerate(spans):
            if NAMES_A_CAUSE.search(passage.text, start, end):
                # "This caused the outage" says nothing without the sentence before it.
                points_back = place and POINTS_BACK.match(passage.text, start)
                return passage.cite(spans[place - 1][0] if points_back else start, end)
        return None

    def excerpt(self, passage: Passage, characters: int, also: Iterable[str] = ()) -> str:
        """The opening sentence and those that bear most on the question or on `also`, in their order."""
        opening, *rest = sentences = list(sentences_of(passage))
        wanted = self.asked.union(also) - terms_of(passage.title)
        kept = [opening]
        for sentence in sorted(rest, key=lambda each: -self.scale.weight(wanted & terms_of(each))):
            if len(kept) > 1 and sum(map(len, kept)) >= characters:
                break
            kept.append(sentence)
        return " ".join(each for each in sentences if each in kept)
