"""Reads a strong model's reply, keeping only what the evidence bears out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from branchwise.documents import Passage
from branchwise.documents.lookups import Lookup
from branchwise.investigation.citations import figures_in, figures_of, find_quote, follow_from, holds, tidy
from branchwise.investigation.hypotheses import Assessment, Claim, Hypothesis, ranked
from branchwise.investigation.inquiry import Inquiry
from branchwise.investigation.judges.strong import prompts
from branchwise.investigation.presentation import labelled
from branchwise.investigation.term_overlap import normalised
from branchwise.search.citation import Citation

MOST_HYPOTHESES = 60


@dataclass(frozen=True)
class ReplyReader:
    """Checks the parts of one reply against the evidence that the model was shown."""

    inquiry: Inquiry
    evidence: list[Passage]

    def quotes(self, said: Iterable[prompts.Quote]) -> tuple[Citation, ...]:
        """Those that are in the evidence. Each is sought first in the passage that it names."""
        by_label = labelled(self.evidence)
        named = ((each["text"], by_label.get(each["passage"].strip("[] "))) for each in said)
        found = (find_quote(text, filter(None, [passage, *self.evidence])) for text, passage in named)
        return tuple(dict.fromkeys(filter(None, found)))

    def hypotheses(
        self, findings: list[prompts.Finding], wanted: list[prompts.BranchLookup], known: Assessment
    ) -> tuple[Hypothesis, ...]:
        """The earlier hypotheses as the findings revise them, and the new ones, each with its lookups."""
        by_id = {each.id: replace(each, lookups=()) for each in known.hypotheses if each.answer}
        fixed = {each.id: each.answer for each in by_id.values() if each.answer in self.inquiry.choices}
        for finding in findings[:MOST_HYPOTHESES]:
            name = tidy(finding["id"])
            if answer := fixed.get(name) or tidy(finding["answer"]):
                # The model may give a known answer a new id.
                part = "" if self.inquiry.choices else tidy(finding["part"])
                twins = (
                    h for h in by_id.values() if (h.part, normalised(h.answer)) == (part, normalised(answer))
                )
                name, answer = next(((h.id, h.answer) for h in twins), (name, answer))
                probability = min(max(finding["probability"], 0.0), 1.0)
                quotes, reason = self.quotes(finding["quotes"]), tidy(finding["reason"])
                by_id[name] = Hypothesis(
                    name,
                    answer,
                    part,
                    finding["standing"],
                    probability,
                    reason,
                    quotes,
                    (),
                    {"judge": probability},
                )
        for each in wanted:
            if not known.has_tried(lookup := Lookup(each["action"], each["target"], each["file"])):
                owner = by_id.get(each["for"])
                if not owner or owner.standing == "ruled out":
                    owner = by_id.get("?") or Hypothesis("?")
                by_id[owner.id] = replace(owner, lookups=(*owner.lookups, lookup))
        return ranked(list(by_id.values()))

    def answered(
        self, known: Assessment, reply: prompts.PlainAnswer, hypotheses: tuple[Hypothesis, ...]
    ) -> Assessment:
        claims = tuple(filter(None, map(self._claim, reply["sentences"])))
        choice = self._choice(tidy(reply["answer"]), claims, hypotheses)
        return replace(
            known,
            hypotheses=hypotheses,
            evidence=tuple(self.evidence),
            choice=choice,
            claims=claims,
            gap=tidy(reply["gap"]),
        )

    def _choice(self, said: str, claims: tuple[Claim, ...], hypotheses: tuple[Hypothesis, ...]) -> str | None:
        """One of the user's choices, or else an answer that a claim or a quoted hypothesis backs."""
        if choices := self.inquiry.choices:
            named = {normalised(h.id): h.answer for h in hypotheses if h.answer in choices}
            return (named | {normalised(each): each for each in choices}).get(normalised(said))
        quotes = [quote for each in claims for quote in each.quotes]
        quotes += [quote for each in hypotheses if each.standing == "supported" for quote in each.quotes]
        if not (said and quotes):
            return None
        backed = self._stated_figures(quotes) | figures_in(" ".join(each.text for each in claims))
        return said if figures_in(said) <= backed else next((each.text for each in claims), None)

    def _claim(self, sentence: prompts.Sentence) -> Claim | None:
        """None, with a warning, unless its quotes are real and its figures are theirs or follow from them."""
        text, quotes = tidy(sentence["text"]), self.quotes(sentence["quotes"])
        unstated = figures_in(text) - self._stated_figures(quotes)
        if text and quotes and (sentence["inferred"] or follow_from(unstated, quotes)):
            return Claim(text, quotes, sentence["inferred"] or bool(unstated))
        if text:
            self.inquiry.ctx.warn("A sentence was left out of the answer, because no evidence bears it out.")
        return None

    def _stated_figures(self, quotes: Sequence[Citation]) -> set[float]:
        """The figures of the question, and of what was read of the quoted files."""
        sources = {each.source for each in quotes}
        read = (
            p for p in self.evidence if p.source in sources and (not p.id or any(holds(p, q) for q in quotes))
        )
        return figures_in(self.inquiry.question) | figures_of(read)
