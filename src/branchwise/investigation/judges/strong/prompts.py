"""What a strong model is asked, and the forms of its replies."""

from collections.abc import Iterable
from typing import Literal

from typing_extensions import TypedDict

from branchwise.documents.lookups import Action
from branchwise.investigation.hypotheses import Assessment, Standing
from branchwise.investigation.inquiry import Inquiry

LOOKUPS_A_BRANCH = 2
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
- "id": h1, h2 and so on. Keep an id to revise its hypothesis, and take a new one to add one. \
One that you leave out loses its support
- "part": "" unless the question has several parts, asks for a list or compares things; then the part or \
item that this answers. Hypotheses of one part are rivals
- "answer": in one short phrase or sentence
- "reason": one sentence, as you would tell a colleague, on why it holds or why not. A symptom, a \
coincidence or another event is not a cause
- "quotes": up to two that show this
- "standing": supported, open or ruled out
- "probability": from 0 to 1, that it is right
"conflicts": where two different documents flatly contradict each other on the answer, a quote from \
"one" and from the "other". Copies count once.
{next_step}
{answer}

{quotes}"""
RIVALS = "the likeliest answer and up to {others} rivals that someone might believe, if there are any."
CHOICES = "each option, under its id. Add a hypothesis only if the sources show that no option is right."
NEXT_STEP = """"progress": "settled" if the evidence establishes all that the sources can tell; \
"not in the sources" if enough has been looked at to tell that they give no answer; otherwise \
"look further". {sight} Before you settle a list, a count or a claim that something is absent, check \
that nothing is missed.
"lookups": if you look further, up to {most} to make now, all at once; you have {rounds} more rounds. \
Give each "for": the id of the hypothesis that it tests, or "". {lookups}
If you look further, leave the next three keys empty."""
LAST_STEP = """"progress": "settled" if the evidence establishes the whole answer, "not in the sources" if \
it gives none, and "look further" if doubt remains. {sight} No more lookups can be made, so give your best \
answer now.
"lookups": []."""
SEEN_ALL = "The evidence is the whole of the sources."
SEEN_PART = "The evidence is only a part of the sources."
BE_THOROUGH = " Test each rival with a lookup of its own before you settle."


class Quote(TypedDict):
    passage: str
    text: str


class Sentence(TypedDict):
    text: str
    quotes: list[Quote]
    inferred: bool


class JudgedHypothesis(TypedDict):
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
    hypotheses: list[JudgedHypothesis]
    conflicts: list[Conflict]
    progress: Literal["settled", "look further", "not in the sources"]
    lookups: list[BranchLookup]
    answer: str
    sentences: list[Sentence]
    gap: str


def posed(question: str, choices: Iterable[str]) -> str:
    return "\n".join([f"Question: {question}", *(f"- {choice}" for choice in choices)])


def most_lookups(inquiry: Inquiry) -> int:
    return LOOKUPS_A_BRANCH * inquiry.branches


def investigate(inquiry: Inquiry, known: Assessment, rounds: int) -> str:
    """The prompt for one level, after which so many `rounds` of lookups may follow."""
    sight = SEEN_ALL if known.has_tried(Inquiry.EVERYTHING) else SEEN_PART
    sight += BE_THOROUGH if inquiry.thorough and known.level == 1 and rounds else ""
    next_step = NEXT_STEP if rounds else LAST_STEP
    lookups = [f"{each}: {sum(bool(p.source) for p in found)} passages" for each, found in known.observations]
    hypotheses = [
        f"{h.id} ({h.standing}): {h.label}" + f" ({h.reason})" * bool(h.reason)
        for h in known.hypotheses
        if h.answer
    ]
    return INVESTIGATE.format(
        question=inquiry.question,
        so_far=_section("Lookups so far:", lookups) + _section("Hypotheses so far:", hypotheses),
        rivals=CHOICES if inquiry.choices else RIVALS.format(others=inquiry.branches - 1),
        next_step=next_step.format(sight=sight, most=most_lookups(inquiry), rounds=rounds, lookups=LOOKUPS),
        answer=_answer_keys(inquiry),
        quotes=QUOTES,
    )


def plain(inquiry: Inquiry) -> str:
    """The prompt for an answer with no rivals."""
    question = posed(inquiry.question, inquiry.choices)
    return f"{question}\n\nReply in JSON, from the evidence alone.\n{_answer_keys(inquiry)}\n\n{QUOTES}"


def _answer_keys(inquiry: Inquiry) -> str:
    wanted = "the right option, word for word" if inquiry.choices else "in as few words as will do"
    return ANSWER.format(wanted=wanted)


def _section(heading: str, items: list[str]) -> str:
    return "".join([heading, *(f"\n- {each}" for each in items), "\n\n"]) if items else ""
