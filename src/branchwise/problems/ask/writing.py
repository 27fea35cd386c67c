"""Turns a model's sentences into a cited answer. Code picks each quote, and drops what has none."""

import re
from collections.abc import Iterable
from typing import Any

from branchwise.evidence import Passage
from branchwise.problems.ask import prompts
from branchwise.problems.ask.chains import own_terms
from branchwise.problems.ask.exhibits import shown, tidy
from branchwise.problems.ask.research import Research
from branchwise.problems.ask.wording import passage_terms, terms_of
from branchwise.search.budget import LimitReached
from branchwise.search.citation import Citation, Footnotes
from branchwise.thinking import Context

Claim = tuple[str, list[Citation]]

ANSWER_TOKENS = 400
RESTATED = 0.7  # of an answer's terms
BORNE_OUT = 0.4  # of a sentence's terms, found in the passage that it cites
WORTH_QUOTING = 0.25  # of a sentence's terms, for a second quote
OWN_MARKS = re.compile(r"\s*[\[(][ep]\d+(?:, ?[ep]\d+)*[\])]")  # they would pass for ours
FIGURE = re.compile(r"\d+")


async def ask_writer(prompt: prompts.Prompt, exhibits: dict[str, Passage], ctx: Context) -> Any:
    """None if there is no model to write, no room to ask it, or no usable reply."""
    if not (ctx.answer_model and exhibits):
        return None
    try:
        return await ctx.ask(
            *prompt, evidence=shown(exhibits), system=prompts.SYSTEM, max_tokens=ANSWER_TOKENS, final=True
        )
    except LimitReached:
        return None


def verified(
    sentences: Iterable[Any], exhibits: dict[str, Passage], research: Research, ctx: Context
) -> list[Claim]:
    claims: dict[str, list[Citation]] = {}
    for sentence in sentences:
        text = tidy(OWN_MARKS.sub("", sentence.text))
        # The passage that the model named comes first, and so wins a tie.
        if quotes := support_for(text, [exhibits[sentence.evidence], *exhibits.values()], research):
            claims.setdefault(text, quotes)
        elif text:
            ctx.warn("A sentence was left out of the answer, because no evidence bears it out.")
    return list(claims.items())


def support_for(text: str, passages: list[Passage], research: Research) -> list[Citation]:
    scale, said = research.scale, terms_of(text)
    known = " ".join([research.question, *(f"{each.title} {each.text}" for each in passages)])
    if not passages or not _figures(text) <= _figures(known):
        return []
    passage = max(passages, key=lambda each: scale.share(said, passage_terms(each)))
    if scale.share(said, passage_terms(passage)) < BORNE_OUT:
        return []
    quotes = [scale.quote(passage, said - research.asked, said)]
    rest = said - terms_of(quotes[0].quote)
    second = max(
        (scale.quote(each, rest) for each in passages), key=lambda q: scale.weight(rest & terms_of(q.quote))
    )
    return [*quotes, second] if scale.share(said, rest & terms_of(second.quote)) >= WORTH_QUOTING else quotes


def cited(claims: Iterable[Claim], notes: Footnotes) -> str:
    return " ".join(
        " ".join([text, "".join(f"[{each}]" for each in notes.add(quotes))]).rstrip()
        for text, quotes in claims
    )


def quoted(citations: Iterable[Citation]) -> list[Claim]:
    """The sources' own words, for when no model can write."""
    return [(f'"{tidy(citation.quote)}"', [citation]) for citation in citations]


def with_answer(answer: str, claims: list[Claim], passages: list[Passage], research: Research) -> list[Claim]:
    """The claims, led by the answer itself unless the first of them already says it."""
    if claims and research.scale.share(own_terms(answer, research.asked), terms_of(claims[0][0])) >= RESTATED:
        return claims
    ending = "" if answer.endswith((".", "!", "?", "\N{IDEOGRAPHIC FULL STOP}")) else "."
    return [(answer + ending, support_for(answer, passages, research)), *claims]


def _figures(text: str) -> set[str]:
    return {figure.lstrip("0") for figure in FIGURE.findall(text)}
