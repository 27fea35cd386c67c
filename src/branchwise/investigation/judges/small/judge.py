"""A small model reads a few chosen excerpts, and its one-token probabilities say how far to believe it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest

from branchwise.documents import Passage
from branchwise.documents.lookups import Lookup
from branchwise.investigation.citations import holds, tidy
from branchwise.investigation.evidence_chains import strongest_chain
from branchwise.investigation.excerpts import Excerpter, Window, excerpts, window_of
from branchwise.investigation.hypotheses import LINE_OF_INQUIRY, Assessment, Claim, Hypothesis, Observation
from branchwise.investigation.inquiry import Inquiry
from branchwise.investigation.judges.small import choices, full_answer, prompts, rivals, steps
from branchwise.investigation.judges.small.reader import SmallReader
from branchwise.investigation.judges.small.timeline import events_to_date, from_timeline
from branchwise.investigation.mentions import claim_for
from branchwise.investigation.scoring import open_scores
from branchwise.investigation.survey import first_observations
from branchwise.investigation.titles import titled_in
from branchwise.llm.probabilities import ShortAnswer
from branchwise.llm.profile import Profile, Thresholds
from branchwise.search.citation import Citation

CHOICES_READ = 4
LEVELS_A_READING = 2  # it reads slowly and gains little from reading again, so it goes half as deep
UNSURE = 0.35  # a confidence, below which an answer is in doubt
SAMPLE = 300  # characters that show which language the sources are in
UNJOINED = "The question seemed to have two parts, which could not both be looked up."
REVISED = "The first reading gave another answer."
SIGNS_OF_CONFLICT = {full_answer.NOT_ENTAILED, full_answer.INCONSISTENT, choices.UNDECIDED}
BEST_SUPPORTED = "The evidence bears it out best."


@dataclass(frozen=True)
class SmallModelJudge:
    inquiry: Inquiry
    profile: Profile
    final: bool = False  # whether it is the answer model

    async def first_look(self) -> list[Observation]:
        observations = await first_observations(self.inquiry)
        if options := self.inquiry.choices:
            (lookup, found), *rest = observations
            together = await self.inquiry.search(" ".join([self.inquiry.question, *options]), len(found) or 1)
            merged = dict.fromkeys(filter(None, chain(*zip_longest(together, found))))
            observations = [Observation(lookup, tuple(merged)), *rest]
        whole = await self.inquiry.everything(self.profile.reading)
        return [*observations, *filter(None, [whole])]

    async def assess(
        self, known: Assessment, new: Sequence[Observation], levels_left: int
    ) -> Assessment | None:
        if parts := [each for each in known.hypotheses if each.part]:
            reader, excerpter = self._reader(()), self._excerpter
            if parts[0].id.startswith(steps.STEP):
                known = await steps.after_step(reader, excerpter, known)
                return known if len(known.hypotheses) > 1 else await self._after_steps(known, levels_left)
            if joined := await from_timeline(reader, excerpter, known):
                return joined
            known = replace(known, doubts=(UNJOINED,))  # a doubt also saves the requests that test an answer
        has_room = levels_left >= LEVELS_A_READING
        if not (latest := await self._read(known, new, thinks=has_room)):
            return None
        deeper = await self._deeper(latest, levels_left) if levels_left else latest
        if latest.level == 1 and not deeper.has_lookups:  # later on, asking again would pass ten requests
            latest = await self._in_full(latest)
            if has_room and full_answer.is_revisable(latest):
                deeper = await self._with_lookups(latest)
        return deeper if deeper.has_lookups else await self._closed(latest)

    async def answer(
        self, known: Assessment, temperature: float = 0.0, thoughts: str = ""
    ) -> Assessment | None:
        evidence = excerpts(await self._excerpter.in_turns(known.observations), self._room(known))
        if not (said := await self._reader(evidence, thinks=True).best_answer(temperature, thoughts)):
            return None
        claims = tuple(filter(None, [claim_for(self.inquiry, said, evidence)]))
        return replace(known, evidence=tuple(evidence), choice=said if claims else None, claims=claims)

    @property
    def _thresholds(self) -> Thresholds:
        return self.profile.thresholds[self.inquiry.kind]

    @property
    def _excerpter(self) -> Excerpter:
        return Excerpter(self.inquiry, self.profile.reranker)

    def _room(self, known: Assessment) -> int:
        """The characters of evidence for one reading. Long choices take up to half, unless all of it fits."""
        listed = 0 if known.has_tried(Inquiry.EVERYTHING) else sum(map(len, self.inquiry.choices))
        return max(self.profile.reading - listed, self.profile.reading // 2)

    def _reader(self, evidence: Sequence[Passage], *, thinks: bool = False) -> SmallReader:
        auxiliary = self.profile.second_reader, self.profile.reranker
        return SmallReader(self.inquiry, evidence, self.final, *auxiliary, self.profile.thinking * thinks)

    async def _read(self, known: Assessment, new: Sequence[Observation], thinks: bool) -> Assessment | None:
        """Read what the leader rests on, and the best of what is new."""
        known = replace(known, hypotheses=tuple(replace(h, lookups=()) for h in known.hypotheses if h.answer))
        if self.inquiry.choices:
            return await self._read_choices(known, new, thinks)
        if known.level > 1:  # the answer is often just past what the first reading had room for
            new = [*_found_by(known, self.inquiry.question), *new]
        if not (fresh := await self._excerpter.in_turns(new, known.evidence)):
            return known
        resting = _windows([quote for each in known.claims for quote in each.quotes], known)
        evidence = excerpts([fresh[0], *resting, *fresh[1:]], self._room(known))
        return await self._answer_openly(self._reader(evidence), known)

    async def _read_choices(
        self, known: Assessment, new: Sequence[Observation], thinks: bool
    ) -> Assessment | None:
        """Read about the question, and the strongest chains. Later, read about each leading choice."""
        chains = [strongest_chain(self.inquiry, choice, known.passages) for choice in self.inquiry.choices]
        strong = sorted((c for c in chains if c.support > self._thresholds.floor), key=lambda c: -c.support)
        linked = _windows([q for c in strong[:CHOICES_READ] if c.is_of_facts for q in c.quotes], known)
        if choices.judged(known):
            own = _found_by(known, *(each.answer for each in known.hypotheses[:CHOICES_READ]))
            fresh = [Window(each, 0, len(each.text)) for each in known.evidence[:1]]
            fresh += (await self._excerpter.in_turns(own))[: len(own)]
            room = 2 * self.profile.reading
        else:  # at first, a sentence on each choice would make them all sound right
            is_whole = known.level > 1 or known.has_tried(Inquiry.EVERYTHING)
            fresh, room = await self._excerpter.in_turns(new if is_whole else new[:1]), self._room(known)
        reader = self._reader(excerpts([*fresh[:1], *linked, *fresh[1:]], room), thinks=thinks)
        return await choices.compare_choices(reader, known, chains, self._thresholds) if fresh else known

    async def _answer_openly(self, reader: SmallReader, known: Assessment) -> Assessment | None:
        """Read an answer, and ask whether the evidence states one. A better earlier answer stands."""
        if not (said := await reader.answer()):
            return None
        if not (claim := claim_for(self.inquiry, said.text, reader.evidence)):
            # Its words cannot be shown, but the evidence may still hold the answer.
            quote = self.inquiry.weights.best_sentence(reader.evidence[0], self.inquiry.asked)
            claim, said = Claim(f'"{tidy(quote.quote)}"', (quote,)), ShortAnswer("")
        stated = await reader.check(prompts.STATED)
        second = await reader.backing(said.text)
        measures = {"judge": said.likelihood, "stated": stated, "second": second}
        stated, confidence = open_scores(said.likelihood, stated, second)
        declines = self._thresholds.declines
        before = not declines(known.stated), known.confidence or 0
        if full_answer.is_revisable(known):  # the model is sure when wrong too, so the second reader decides
            is_new = not rivals.is_same(self.inquiry, claim.text, known.hypotheses[0].answer)
            if not is_new or (second or 0) <= (known.hypotheses[0].measures.get("second") or 0):
                return known
            known, stated = replace(known, doubts=(REVISED,)), None
        elif known.choice and before >= (not declines(stated), confidence or 0):
            return known
        # It says No to much that two documents answer together, so there its No is no ground to decline.
        is_comparison = len(titled_in(self.inquiry.question, list(reader.evidence))) > 1
        is_linked = _was_followed([each.cite() for each in reader.evidence], known) and not claim.inferred
        stated = None if (is_comparison or is_linked) and declines(stated) else stated
        found = Hypothesis("h1", claim.text, probability=confidence, quotes=claim.quotes, measures=measures)
        return replace(known.led_by(claim, reader.evidence, found), stated=stated)

    async def _deeper(self, known: Assessment, levels_left: int) -> Assessment:
        """The same, with the lookups to make next if the reading left a doubt that they may settle."""
        is_first = known.level == 1
        if is_first and not self.inquiry.choices and (parts := await self._parts(known, levels_left)):
            return replace(known, hypotheses=(*parts, *known.hypotheses))
        is_doubted = self._thresholds.looks_further(known.confidence, known.stated)
        wants_more = is_doubted or not known.choice or (self.inquiry.thorough and is_first)
        readings_allowed = 1 + (known.level - 1 + levels_left) // LEVELS_A_READING
        if wants_more and known.level < readings_allowed and not known.has_tried(Inquiry.EVERYTHING):
            return await self._with_lookups(known)
        return known

    async def _parts(self, known: Assessment, levels_left: int) -> tuple[Hypothesis, ...]:
        """The parts of a question that one reading did not cover: two events to date, or its steps."""
        reader, is_dated = self._reader(known.evidence), any(each.date for each in known.evidence)
        is_unstated = self._thresholds.declines(known.stated) or any(each.inferred for each in known.claims)
        if is_unstated and is_dated and (events := await events_to_date(reader)):
            return events
        is_doubted = known.confidence is not None and known.confidence < UNSURE
        if not is_doubted or known.has_tried(Inquiry.EVERYTHING):
            return ()
        return await steps.planned_steps(reader, levels_left)

    async def _after_steps(self, known: Assessment, levels_left: int) -> Assessment:
        """The steps left the first answer standing. Before it is declined, other words are tried."""
        if levels_left and self._thresholds.declines(known.stated):
            deeper = await self._with_lookups(replace(known, doubts=(UNJOINED,)))
            if deeper.has_lookups:
                return deeper
        return await self._closed(await self._in_full(known))

    async def _with_lookups(self, known: Assessment) -> Assessment:
        """Code searches with each leading answer, and the model gives other words to search for."""
        inquiry = self.inquiry

        def searching(hypothesis: Hypothesis, *queries: str) -> Hypothesis:
            lookups = (Lookup("search", query) for query in queries if query)
            return replace(hypothesis, lookups=tuple(each for each in lookups if not known.has_tried(each)))

        is_unfounded = not inquiry.choices and any(each.inferred for each in known.claims)
        leading = 0 if is_unfounded else CHOICES_READ
        hypotheses = [
            searching(each, f"{inquiry.question} {each.answer}") if place < leading else each
            for place, each in enumerate(known.hypotheses)
        ]
        if not (inquiry.choices and known.choice):
            words = await self._reader(known.evidence or await self._sample()).texts(prompts.SEARCH, "search")
            hypotheses += [each for each in [searching(LINE_OF_INQUIRY, *words)] if each.lookups]
        return replace(known, hypotheses=tuple(hypotheses))

    async def _sample(self) -> list[Passage]:
        _, found = await self.inquiry.look_up(Lookup("read"))
        return [replace(p, text=p.text[:SAMPLE]) for p in found if p.source and not p.doubtful][:1]

    async def _in_full(self, known: Assessment) -> Assessment:
        """The same, once an open answer that the evidence states has been asked for as a sentence."""
        if self.inquiry.choices or not known.stated or self._thresholds.declines(known.stated):
            return known
        return await full_answer.with_full_answer(self._reader(known.evidence), known)

    async def _closed(self, known: Assessment) -> Assessment:
        """Decline if the evidence states no answer. Otherwise settle, with a reason against each rival."""
        if not known.choice or self._thresholds.declines(known.stated):
            kept = known.hypotheses if self.inquiry.choices else ()
            return replace(known, hypotheses=kept, progress="not in the sources", choice=None, claims=())
        reader = self._reader(known.evidence)
        if self.inquiry.choices and not _is_chained(known):
            known = await choices.with_doubt_if_unsettled(reader, known)
        leader = replace(known.hypotheses[0], standing="supported", reason=BEST_SUPPORTED)
        known = replace(known, hypotheses=(leader, *known.hypotheses[1:]), progress="settled")
        if any(each.inferred for each in known.claims):
            known = known.doubting("No sentence that was read states the answer.")
        if not self.inquiry.choices:
            return await self._tested(reader, await rivals.with_rivals(reader, known))
        known = await self._tested(reader, known)  # a conflict leaves no requests for reasons
        return known if known.conflicts else await rivals.with_reasons(reader, known)

    async def _tested(self, reader: SmallReader, known: Assessment) -> Assessment:
        """Have a sure choice confirmed, and see whether other documents dispute a likely answer."""
        least, confidence = self._thresholds.answered_from, known.confidence
        is_unlikely = confidence is not None and confidence < min(UNSURE, least or 1)
        if is_unlikely or set(known.doubts) - SIGNS_OF_CONFLICT:
            return known  # it needs review whatever other documents say
        is_sure = (confidence or 0) >= (least or 0)
        if self.inquiry.choices and is_sure:
            known = await rivals.with_confirmation(reader, known)
        quotes = known.hypotheses[0].quotes
        if not _is_chained(known):
            return await rivals.with_conflict(reader, known, quotes[:1])
        # Half of a chain would answer otherwise, so all of it is set aside. So would any other pair of facts.
        followed = [each.cite() for each in known.evidence if _was_followed([each.cite()], known)]
        own = followed or (quotes if len(quotes) == 1 else ())
        return await rivals.with_conflict(reader, known, own) if is_sure else known


def _found_by(known: Assessment, *queries: str) -> list[Observation]:
    return [each for each in known.observations if each.lookup.target in queries]


def _windows(quotes: Sequence[Citation], known: Assessment) -> list[Window]:
    return list(filter(None, (window_of(quote, known.passages) for quote in quotes)))


def _is_chained(known: Assessment) -> bool:
    """Whether the leading answer rests on two facts, or on a document that another led to."""
    leader = known.hypotheses[0]
    return bool(leader.measures.get("evidence")) or _was_followed(leader.quotes, known)


def _was_followed(quotes: Sequence[Citation], known: Assessment) -> bool:
    """Whether a quote is from a document that was reached by following a name."""
    followed = (each for lookup, found in known.observations if lookup.action == "follow" for each in found)
    return any(holds(passage, quote) for passage in followed for quote in quotes)
