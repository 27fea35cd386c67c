"""Short answers that a question offers, or that the evidence holds word for word."""

import re
from collections.abc import Iterable, Sequence

from branchwise.documents import Passage
from branchwise.questions.titles import bare_title, mention, names_in
from branchwise.questions.wording import gist, terms_of

MONTH = r"\b(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)(?:uary|ruary|ch|il|e|y|ust|t?ember|ober|\.)?"
YEAR = r"\b[12]\d{3}\b"
DATE = "|".join(
    (
        r"\b\d{4}-\d\d-\d\d\b|\b\d\d?:\d\d\b|\b[A-Z][a-z]{2,5}day\b",
        rf"\b\d\d? {MONTH}\b(?:,? \d{{3,4}})?",
        rf"{MONTH} \d\d?\b(?:, \d{{3,4}})?",
        rf"{MONTH}\b(?: \d{{4}})?",
        YEAR,
    )
)
NUMBER = r"\b\d+(?:[.,]\d+)*\b"
COUNT = rf"{NUMBER}|(?i:\b(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve)\b)"
VERB = r"(is|are|was|were|do|does|did|has|have|had|can|could|will|would|should)\b"
FORMS = {  # by the words that ask for each
    r"\b(what|which) year\b": YEAR,
    rf"^\W*when {VERB}|\bwhen\W*$|\b(what|which) (is the |was the )?date\b": DATE,
    r"\bhow many\b": COUNT,
    r"\b(what|which) (version|release)\b": NUMBER,
}
OPENS_WITH_A_VERB = re.compile(rf"\W*{VERB}", re.IGNORECASE)
ASKS_FOR_MORE = re.compile(r"\b(or|what|which|who|whom|where|when|how|you|someone|anyone)\b", re.IGNORECASE)
BETWEEN_ALTERNATIVES = re.compile(r"\W{0,9}(\([^()]*\))?\W{0,9}or (the )?\W{0,9}", re.IGNORECASE)


def offered_by(question: str, subjects: Sequence[Passage]) -> list[str]:
    """Yes and no, or the two names that it joins with "or". Empty if it leaves the answer open."""
    if OPENS_WITH_A_VERB.match(question) and not ASKS_FOR_MORE.search(question):
        return ["yes", "no"]
    named = sorted(filter(None, (mention(each, question) for each in subjects)), key=lambda at: at.start())
    if len(named) == 2 and BETWEEN_ALTERNATIVES.fullmatch(question, named[0].end(), named[1].start()):
        return [at[0] for at in named]
    return []


def is_yes_or_no(answer: str) -> bool:
    return gist(answer) in ("yes", "no")


def form_of_answer(question: str) -> re.Pattern[str] | None:
    """What a date, a year or a count looks like, if the question asks for one."""
    cued = (form for cue, form in FORMS.items() if re.search(cue, question, re.IGNORECASE))
    return next(map(re.compile, cued), None)


def spans_in(texts: Iterable[str], question: str) -> list[str]:
    """Those of the form asked for, or else the names, less what the question itself says."""
    form = form_of_answer(question)
    found = (span for text in texts for span in (form.findall(text) if form else names_in(text)))
    return [span for span in dict.fromkeys(found) if not terms_of(span) <= terms_of(question)]


def spelled_out(answer: str, question: str, passages: Sequence[Passage]) -> str:
    """As the sources have it. Told to be brief, a small model drops a first name, a year or a comma."""
    texts, said = [each.text for each in passages], terms_of(answer)
    if said and form_of_answer(question):
        fuller = [span for span in spans_in(texts, question) if said <= terms_of(span)]
    else:
        titles = (bare_title(each) for each in passages)
        fuller = [title for title in titles if title.endswith(f" {answer}") and _is_personal(title)]
    figures = (each for text in texts for each in re.findall(NUMBER, text) if each.replace(",", "") == answer)
    return next(iter(fuller), None) or next(figures, answer)


def _is_personal(title: str) -> bool:
    """Not "University of Oslo" for "Oslo", nor "Portland, Oregon" for "Oregon"."""
    return all(word[0].isupper() and not word.endswith(",") for word in title.split())
