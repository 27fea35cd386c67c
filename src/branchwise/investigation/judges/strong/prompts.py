"""What a strong model is asked, and the forms of its replies."""

from collections.abc import Iterable
from typing import Literal

from typing_extensions import TypedDict

from branchwise.documents.lookups import Action
from branchwise.investigation.hypotheses import Hypothesis, Observation, Standing

QUOTES = 'A quote has the "passage" label, such as p2, and "text" copied exactly from it.'
LOOKUPS = """Each has an "action", a "target" and a "file" ("" for all files):
- search: ranks passages by the words in target. It knows no synonyms: use the sources' words and language
- match, regex: counts and shows the passages that hold the exact string, or match the regular expression
- read: reads file from its start or, if target is a line number or some exact text, around that
- follow: opens the link in target, which stands in file
- list: names the files whose names contain target"""
ANSWER = """"answer": {wanted}, or "" if there is none.
"sentences": the whole answer, briefly, in the question's language. Each has "text", the "quotes" that \
bear it out, and "inferred": true if they do not state it outright.
"gap": a sentence on what is asked and the sources do not say, or ""."""
INVESTIGATE = """Question: {question}

{so_far}Weigh the possible answers against each other, from the evidence alone. Reply in JSON.
"hypotheses": {rivals} Each has:
- "id": h1, h2 and so on. Keep an id to revise its hypothesis, and take a new one to add one
- "part": "" unless the question has several parts, asks for a list or compares things; then the part or \
item that this answers. Hypotheses of one part are rivals
- "answer": in one short phrase or sentence
- "reason": one sentence, as you would tell a colleague, on why it holds or why not. A symptom, a \
coincidence or another event is not a cause
- "quotes": up to two that show this
- "standing": supported, open or ruled out
- "probability": from 0 to 1, that it is right
"conflicts": where two sources flatly contradict each other on the answer, "one" and "other" quote. \
Copies count once.
{next_step}
{answer}

{quotes}"""
RIVALS = "the likeliest answer and up to {others} rivals that someone might believe, if there are any."
CHOICES = "each option, under its id. Add a hypothesis only if the sources show that no option is right."
NEXT_STEP = """"progress": "settled" if the evidence establishes the whole answer; "not in the sources" if \
enough has been looked at to tell that they do not give one; otherwise "look further". {sight} Before you \
settle a list, a count or a claim that something is absent, check that nothing is missed.
"lookups": if you look further, up to {most} to make now, all at once; you have {rounds} more rounds. \
Give each "for": the id of the hypothesis that it tests, or "". {lookups}
If you look further, leave the next three keys empty."""
LAST_STEP = """"progress": "settled" if the evidence establishes the whole answer, "not in the sources" if \
it gives none, and "look further" if doubt remains. {sight} No more lookups can be made, so give your best \
answer now.
"lookups": []."""
SEEN_ALL, SEEN_PART = (
    "The evidence is the whole of the sources.",
    "The evidence is only a part of the sources.",
)
BE_THOROUGH = " Test each rival with a lookup of its own before you settle."


class Quote(TypedDict):
    passage: str
    text: str


class Sentence(TypedDict):
    text: str
    quotes: list[Quote]
    inferred: bool


class Finding(TypedDict):
    id: str
    part: str
    answer: str
    reason: str
    quotes: list[Quote]
    standing: Standing
    probability: float


class Conflict(TypedDict):
    one: Quote
    other: Quote


class WantedLookup(TypedDict):
    action: Action
    target: str
    file: str


BranchLookup = TypedDict("BranchLookup", {"for": str, "action": Action, "target": str, "file": str})


class PlainAnswer(TypedDict):
    answer: str
    sentences: list[Sentence]
    gap: str


class Judgement(TypedDict):
    hypotheses: list[Finding]
    conflicts: list[Conflict]
    progress: Literal["settled", "look further", "not in the sources"]
    lookups: list[BranchLookup]
    answer: str
    sentences: list[Sentence]
    gap: str


def posed(question: str, choices: Iterable[str]) -> str:
    return "\n".join([f"Question: {question}", *(f"- {choice}" for choice in choices)])


def answer_keys(has_choices: bool) -> str:
    wanted = "the right option, word for word" if has_choices else "in as few words as will do"
    return ANSWER.format(wanted=wanted)


def lookups_so_far(observations: Iterable[Observation]) -> str:
    """Each lookup that was made, and how much it found."""
    lines = [
        f"- {lookup}: {sum(bool(each.source) for each in found)} passages" for lookup, found in observations
    ]
    return "\n".join(["Lookups so far:", *lines, "", ""]) if lines else ""


def hypotheses_so_far(hypotheses: Iterable[Hypothesis]) -> str:
    lines = [
        f"- {h.id} ({h.standing}): {h.label} {h.reason and f'({h.reason})'}".rstrip()
        for h in hypotheses
        if h.answer
    ]
    return "\n".join(["Hypotheses so far:", *lines, "", ""]) if lines else ""
