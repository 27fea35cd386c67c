"""Turns a model's sentences into a cited answer. Code picks each quote, and drops what has none."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from branchwise.documents import Passage
from branchwise.llm import Context
from branchwise.llm.profile import Profile, profile_of
from branchwise.llm.prompt_fitting import RequestDraft
from branchwise.models import Reply
from branchwise.questions import prompts
from branchwise.questions.exhibits import shown, tidy
from branchwise.questions.question import Question
from branchwise.questions.wording import passage_terms, terms_of
from branchwise.search.budget import LimitReached
from branchwise.search.citation import Citation, Footnotes

Claim = tuple[str, list[Citation]]

ANSWER_TOKENS = 400
RESTATED = 0.7  # of an answer's terms
MOSTLY_SAID = 0.5  # of a quote's terms, for it to add nothing
BORNE_OUT = 0.4  # of a sentence's terms, found in the passage that it cites
WORTH_QUOTING = 0.25  # of a sentence's terms, for a second quote
OWN_MARKS = re.compile(r"\s*[\[(][ep]\d+(?:, ?[ep]\d+)*[\])]")  # they would pass for ours
ENDINGS = (".", "!", "?", '"', "\N{IDEOGRAPHIC FULL STOP}")
FIGURE = re.compile(r"\d+")


class Writer:
    def __init__(self, question: Question, exhibits: dict[str, Passage], ctx: Context) -> None:
        self._question = question
        self._exhibits = exhibits
        self._ctx = ctx
        self._profile = profile_of(ctx.answer_model)
        self.borne_out = False  # whether any claim has a quote that was found for it

    async def ask(
        self, prompt_for: Callable[[list[str], Profile], prompts.Prompt], *, logprobs: bool = False
    ) -> tuple[Any, Reply | None]:
        """What was said, and the reply. None if there is no model, no room to ask it, or no usable reply."""
        if not (self._ctx.answer_model and self._exhibits):
            return None, None
        text, form = prompt_for(list(self._exhibits), self._profile)
        draft = RequestDraft(
            text, shown(self._exhibits), prompts.SYSTEM, max_tokens=ANSWER_TOKENS, logprobs=logprobs
        )
        try:
            return await self._ctx.ask_with_reply(draft, form, final=True)
        except LimitReached:
            return None, None

    def claims(self, answer: str, sentences: Iterable[Any], fallback: Iterable[Citation]) -> list[Claim]:
        """The sentences that are borne out, led by the answer unless the first of them already says it."""
        question, passages = self._question, list(self._exhibits.values())
        claims = self._verified(sentences)
        support = self._support(answer, passages)
        self.borne_out = bool(claims or support)
        answered = question.own_terms(answer)
        if not claims or question.scale.share(answered, terms_of(claims[0][0])) < RESTATED:
            known = terms_of(answer) | question.asked
            added = [claim for claim in claims if not (support and terms_of(claim[0]) <= known)]
            claims = [(answer, support or list(fallback)), *added]
        account = question.account_in(passages[0]) if passages and not self._profile.leads else None
        if account:  # a small model stops at one link of a chain of causes, so the source has a say too
            said = terms_of(" ".join(text for text, _ in claims))
            if question.scale.share(terms_of(account.quote) - question.asked, said) < MOSTLY_SAID:
                claims.append(quoted(account))
        return claims

    def _verified(self, sentences: Iterable[Any]) -> list[Claim]:
        claims: dict[str, list[Citation]] = {}
        for sentence in sentences:
            text = tidy(OWN_MARKS.sub("", sentence.text))
            # The passage that the model named comes first, and so wins a tie.
            if quotes := self._support(text, [self._exhibits[sentence.evidence], *self._exhibits.values()]):
                claims.setdefault(text, quotes)
            elif text:
                self._ctx.warn("A sentence was left out of the answer, because no evidence bears it out.")
        return list(claims.items())

    def _support(self, text: str, passages: list[Passage]) -> list[Citation]:
        question, scale, said = self._question, self._question.scale, terms_of(text)
        known = " ".join([question.text, *(f"{each.title} {each.text}" for each in passages)])
        if not passages or not _figures(text) <= _figures(known):
            return []
        passage = max(passages, key=lambda each: scale.share(said, passage_terms(each)))
        if scale.share(said, passage_terms(passage)) < BORNE_OUT:
            return []
        quote = scale.quote(passage, said - question.asked, said)
        rest = said - terms_of(quote.quote)
        others = (scale.quote(each, rest) for each in passages)
        second = max(others, key=lambda other: scale.weight(rest & terms_of(other.quote)))
        return (
            [quote, second] if scale.share(said, rest & terms_of(second.quote)) >= WORTH_QUOTING else [quote]
        )


def cited(claims: Iterable[Claim], notes: Footnotes) -> str:
    def sentence(text: str, quotes: list[Citation]) -> str:
        return f"{text}{'' if text.endswith(ENDINGS) else '.'} {notes.marks(quotes)}".rstrip()

    return " ".join(sentence(*claim) for claim in claims)


def quoted(citation: Citation) -> Claim:
    return f'"{tidy(citation.quote)}"', [citation]


def _figures(text: str) -> set[str]:
    return {figure.lstrip("0") for figure in FIGURE.findall(text)}
