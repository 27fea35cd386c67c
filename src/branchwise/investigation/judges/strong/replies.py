"""Reads a strong model's reply, keeping only what the evidence bears out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from branchwise.documents import Passage
from branchwise.documents.lookups import Lookup
from branchwise.documents.terms import normalised
from branchwise.investigation.citations import (
    are_counts,
    figures_in,
    figures_of,
    find_quote,
    follow_from,
    holds,
    tidy,
)
from branchwise.investigation.hypotheses import (
    LINE_OF_INQUIRY,
    Assessment,
    Claim,
    Hypothesis,
    leaders,
    ranked,
)
from branchwise.investigation.inquiry import Inquiry
from branchwise.investigation.judges.strong import prompts
from branchwise.investigation.presentation import labelled
from branchwise.search.citation import Citation

MOST_HYPOTHESES = 60
LEFT_OUT = "A sentence was left out of the answer, because no evidence bears it out."
SOME_GAP = "The sources do not cover all that was asked."


@dataclass
class ReplyReader:
    """Checks the parts of one reply against the evidence that the model was shown."""

    inquiry: Inquiry
    evidence: list[Passage]
    doubts: list[str] = field(default_factory=list)  # about the parts that have been read

    def judgement(
        self, known: Assessment, reply: prompts.Judgement, wanted: Sequence[prompts.BranchLookup]
    ) -> Assessment:
        """What the reply makes of the hypotheses, with the `wanted` lookups given to them."""
        hypotheses = _with_lookups(self._hypotheses(reply["hypotheses"], known), wanted, known)
        sides = [(self._quotes([each["one"]]), self._quotes([each["other"]])) for each in reply["conflicts"]]
        if not all(map(all, sides)):
            self.doubts.append("The model saw a conflict, and did not quote both sides.")
        best = leaders(hypotheses)
        is_supported = best and all(each.standing == "supported" for each in best)
        judged = replace(
            known,
            hypotheses=hypotheses,
            progress=reply["progress"],
            conflicts=tuple((one[0], other[0]) for one, other in sides if one and other and one != other),
            confidence=min(each.probability or 0.0 for each in best) if is_supported else None,
        )
        return self.answer(judged, reply)

    def answer(self, known: Assessment, reply: prompts.PlainAnswer) -> Assessment:
        """The reply's answer, its sentences, and what it says is missing."""
        claims = tuple(filter(None, map(self._claim, reply["sentences"])))
        said, gap = tidy(reply["answer"]), tidy(reply["gap"])
        choice = self._choice(said, claims, known.hypotheses) if said else None
        if choice and not claims:
            self.doubts.append("No sentence of the answer has a quote.")
        if normalised(said) in {normalised(h.answer) for h in known.hypotheses if h.standing == "ruled out"}:
            self.doubts.append("The model also ruled its answer out.")
        read = replace(known, evidence=tuple(self.evidence), doubts=tuple(self.doubts))
        return replace(read, choice=choice, claims=claims, gap=gap if self._is_backed(gap) else SOME_GAP)

    def _quotes(self, said: Iterable[prompts.Quote]) -> tuple[Citation, ...]:
        """Those that are in the evidence. Each is sought first in the passage that it names."""
        by_label = labelled(self.evidence)
        named = ((each["text"], by_label.get(each["passage"].strip("[] "))) for each in said)
        found = (find_quote(text, filter(None, [passage, *self.evidence])) for text, passage in named)
        return tuple(dict.fromkeys(filter(None, found)))

    def _hypotheses(
        self, findings: list[prompts.JudgedHypothesis], known: Assessment
    ) -> dict[str, Hypothesis]:
        """The earlier hypotheses as the findings revise them, and the new ones, by id."""
        # One that the model no longer lists has lost its support.
        reopen = partial(replace, standing="open", probability=None, lookups=())
        earlier = {h.id: h if h.standing == "ruled out" else reopen(h) for h in known.hypotheses if h.answer}
        judged: dict[str, Hypothesis] = {}
        for finding in findings[:MOST_HYPOTHESES]:
            hypothesis = self._hypothesis(finding, earlier)
            if hypothesis.answer:
                name = f"{hypothesis.id}-{len(judged)}" if hypothesis.id in judged else hypothesis.id
                judged[name] = replace(hypothesis, id=name)
            elif hypothesis.part:
                self.doubts.append("A part of the question has no answer.")
        return judged | {name: each for name, each in earlier.items() if name not in judged}

    def _hypothesis(self, finding: prompts.JudgedHypothesis, earlier: dict[str, Hypothesis]) -> Hypothesis:
        name, answer, reason = map(tidy, (finding["id"], finding["answer"], finding["reason"]))
        part = "" if self.inquiry.choices else tidy(finding["part"])
        if name in earlier and earlier[name].answer in self.inquiry.choices:
            answer = earlier[name].answer
        # The model may give a known answer a new id.
        twins = (h for h in earlier.values() if (h.part, normalised(h.answer)) == (part, normalised(answer)))
        name, answer = next(((h.id, h.answer) for h in twins), (name, answer))
        probability, quotes = min(max(finding["probability"], 0.0), 1.0), self._quotes(finding["quotes"])
        return Hypothesis(
            name,
            answer,
            part,
            finding["standing"],
            probability,
            reason if self._is_backed(reason, quotes) else "See its quotes." * bool(quotes),
            quotes if self._is_backed(answer, quotes) else (),
            measures={"judge": probability},
        )

    def _choice(self, said: str, claims: tuple[Claim, ...], hypotheses: Sequence[Hypothesis]) -> str | None:
        """The answer as it was said, if that is a choice or claims back it. Otherwise what has quotes."""
        choices = self.inquiry.choices
        supported = [h.answer for h in leaders(hypotheses) if h.standing == "supported" and h.quotes]
        if choices:
            fallback = next((each for each in supported if each in choices), None)
            return {normalised(each): each for each in choices}.get(normalised(said), fallback)
        if not claims:
            return next(iter(supported), None)
        stated = self._stated_figures([quote for each in claims for quote in each.quotes])
        is_backed = are_counts(figures_in(said) - stated - figures_in(" ".join(each.text for each in claims)))
        return said if is_backed else claims[0].text

    def _claim(self, sentence: prompts.Sentence) -> Claim | None:
        """None, with a warning, unless it has real quotes and its figures are theirs or were worked out."""
        text, quotes = tidy(sentence["text"]), self._quotes(sentence["quotes"])
        unstated = figures_in(text) - self._stated_figures(quotes)
        if not text:
            return None
        if quotes and follow_from(unstated, quotes):
            return Claim(text, quotes, sentence["inferred"] or bool(unstated))
        if quotes and (sentence["inferred"] or are_counts(unstated)):
            self.doubts.append("A figure in the answer could not be checked.")
            return Claim(text, quotes, inferred=True)
        self.inquiry.ctx.warn(LEFT_OUT)
        self.doubts.append(LEFT_OUT)
        return None

    def _stated_figures(self, quotes: Sequence[Citation]) -> set[float]:
        """The figures of the question, and of what was read of the quoted files."""
        sources = {each.source for each in quotes}
        read = (
            p for p in self.evidence if p.source in sources and (not p.id or any(holds(p, q) for q in quotes))
        )
        return figures_in(self.inquiry.question) | figures_of(read)

    def _is_backed(self, text: str, quotes: Sequence[Citation] = ()) -> bool:
        """Whether a remark's figures are somewhere in what the model was shown, or follow from its quotes."""
        unstated = figures_in(text) - self._shown_figures
        return are_counts(unstated) or follow_from(unstated, quotes)

    @cached_property
    def _shown_figures(self) -> set[float]:
        posed = " ".join([self.inquiry.question, *self.inquiry.choices])
        return figures_of(self.evidence) | figures_in(posed)


def _with_lookups(
    by_id: dict[str, Hypothesis], wanted: Sequence[prompts.BranchLookup], known: Assessment
) -> tuple[Hypothesis, ...]:
    """The hypotheses, best first. A lookup for none that stands goes to a line of inquiry."""
    for each in wanted:
        if not known.has_tried(lookup := Lookup(each["action"], each["target"], each["file"])):
            owner = by_id.get(each["for"])
            if not owner or owner.standing == "ruled out":
                owner = by_id.get(LINE_OF_INQUIRY.id, LINE_OF_INQUIRY)
            by_id = by_id | {owner.id: replace(owner, lookups=(*owner.lookups, lookup))}
    return ranked(list(by_id.values()))
