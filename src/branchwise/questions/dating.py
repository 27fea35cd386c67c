"""Which of two things came first. A small model guesses at that, even with both years before it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from branchwise.documents import Passage
from branchwise.questions.spans import YEAR
from branchwise.questions.titles import mention

EARLIER = re.compile(r"\b(first|earlier|earliest|older|oldest)\b", re.IGNORECASE)
LATER = re.compile(r"\b(last|later|latest|younger|youngest|newer|newest|recent(ly)?)\b", re.IGNORECASE)
OF_A_BEGINNING = re.compile(
    r"\b(born|came|come|released|published|founded|formed|established|built|opened|started|created"
    r"|older|oldest|younger|youngest|newer|newest)\b",
    re.IGNORECASE,
)
OF_A_DEATH = re.compile(r"\b(die|died)\b", re.IGNORECASE)
OF_A_RELATION = re.compile(r"\b(whose|has the|has a)\b", re.IGNORECASE)
LIFESPAN = re.compile(rf"\([^()]{{0,200}}?{YEAR}[^()]{{0,100}}?(?P<end>{YEAR})[^()]{{0,100}}\)")


class Dated(NamedTuple):
    answer: str
    year: int
    passage: Passage


def in_order(question: str, answers: Sequence[str], trail: Sequence[Passage]) -> list[Dated]:
    """Two answers, the one that the question wants first. Empty unless their years settle it."""
    wording = re.sub("|".join(map(re.escape, answers)), "", question)
    earlier, later = EARLIER.search(wording), LATER.search(wording)
    if bool(earlier) == bool(later) or not (OF_A_BEGINNING.search(wording) or OF_A_DEATH.search(wording)):
        return []
    dated = list(filter(None, (_dated(answer, answers, wording, trail) for answer in answers)))
    return (
        sorted(dated, key=lambda each: each.year, reverse=bool(later))
        if len({d.year for d in dated}) == 2
        else []
    )


def _dated(answer: str, answers: Sequence[str], wording: str, trail: Sequence[Passage]) -> Dated | None:
    """A document opens with the year that its subject began, or with a lifespan."""
    own = next((place for place, each in enumerate(trail) if mention(each, answer)), len(trail))
    place = own + bool(OF_A_RELATION.search(wording))  # on a trail, what a document leads to comes next
    if place >= len(trail) or (place != own and any(mention(trail[place], each) for each in answers)):
        return None
    passage = trail[place]
    if OF_A_DEATH.search(wording):
        year = (lifespan := LIFESPAN.search(passage.text)) and lifespan["end"]
    else:
        year = (first := re.search(YEAR, passage.text)) and first[0]
    return Dated(answer, int(year), passage) if year else None
