"""A small model reads a few chosen excerpts, and its one-token probabilities say how far to believe it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, filterfalse, zip_longest

from branchwise.documents import Passage
from branchwise.documents.lookups import Lookup
from branchwise.documents.windows import Window, excerpts
from branchwise.investigation.citations import holds
from branchwise.investigation.duplicates import document
from branchwise.investigation.evidence_chains import strongest_chain
from branchwise.investigation.excerpts import Excerpter, quoted_windows
from branchwise.investigation.hypotheses import LINE_OF_INQUIRY, Assessment, Hypothesis, Observation
from branchwise.investigation.inquiry import Inquiry
from branchwise.investigation.judges.small import choices, open_answer, prompts, rivals, steps
from branchwise.investigation.judges.small.reader import SmallReader
from branchwise.investigation.judges.small.timeline import events_to_date, from_timeline
from branchwise.investigation.mentions import adds_nothing, claim_for
from branchwise.investigation.survey import first_observations
from branchwise.investigation.titles import titled_in
from branchwise.llm.profile import Profile, Thresholds
from branchwise.search.citation import Citation

CHOICES_READ = 4
LEVELS_A_READING = 2  # it reads slowly and gains little from reading again, so it goes half as deep
REQUESTS_A_READING = 3  # words to search for, an answer, and whether the evidence states it
UNSURE = 0.35  # a confidence, below which an answer is in doubt
SAMPLE = 300  # characters that show which language the sources are in
UNCONFIRMED = "The model did not confirm that the evidence gives this answer."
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
        readings = 1 + (known.level - 1 + levels_left) // LEVELS_A_READING
        if readings == 1 and self.profile.thinking and not self.final:  # a thought takes a reading's time
            hasty = replace(self, profile=replace(self.profile, thinking=0))
            return await hasty.assess(known, new, levels_left)
        if parts := [each for each in known.hypotheses if each.part]:
            reader, excerpter = self._reader(()), self._excerpter
            if parts[0].id.startswith(steps.STEP):
                known = await steps.after_step(reader, excerpter, known)
                return known if len(known.hypotheses) > 1 else await self._went_on(known, levels_left)
            if joined := await from_timeline(reader, excerpter, known):
                return joined
        if not (latest := await self._read(known, new)):
            return None
        if latest.level == 1 and levels_left and (planned := await self._parts(latest, levels_left)):
            return replace(latest, hypotheses=(*planned, *latest.hypotheses))
        return await self._went_on(latest, levels_left if latest.level < readings else 0)

    async def answer(
        self, known: Assessment, temperature: float = 0.0, thoughts: str = ""
    ) -> Assessment | None:
        evidence = excerpts(await self._excerpter.in_turns(known.observations), self._room(known))
        # Over mere excerpts, a thought often declines an open question that a first reading gets right.
        thinks = self.inquiry.choices or sum(len(each.text) for each in known.passages) <= self._room(known)
        reader = self._reader(evidence).with_profile(thinking=self.profile.thinking if thinks else 0)
        if (said := await reader.best_answer(temperature, thoughts)) is None:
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

    def _reader(self, evidence: Sequence[Passage]) -> SmallReader:
        return SmallReader(self.inquiry, evidence, self.profile, self.final)

    async def _read(self, known: Assessment, new: Sequence[Observation]) -> Assessment | None:
        """Read what the leader rests on, and the best of what is new."""
        known = replace(known, hypotheses=tuple(replace(h, lookups=()) for h in known.hypotheses if h.answer))
        if self.inquiry.choices:
            return await self._read_choices(known, new)
        if known.level > 1:  # the answer is often just past what the first reading had room for
            new = [*_found_by(known, self.inquiry.question), *new]
        read_on = Lookup.around(known.evidence[0]) if known.choice else None
        around = await self._excerpter.of_file(dict(new).get(read_on, ()) if read_on else ())
        fresh = await self._excerpter.in_turns([o for o in new if o.lookup != read_on], known.evidence)
        if not (fresh or around) or (known.choice and not self._reader(()).affords(2)):
            return known
        resting = quoted_windows((quote for each in known.claims for quote in each.quotes), known.passages)
        room = self._room(known) * (2 if around else 1)
        # The best of each kind comes first, as the room cuts the rest off.
        reader = self._reader(excerpts([*around[:1], *fresh[:1], *resting, *around, *fresh], room))
        if not (latest := await open_answer.read_answer(reader, known)):
            return None
        # The answer is tested against every document that was read.
        read = {*map(document, latest.evidence)}
        others = (each for each in known.evidence if known.choice and document(each) not in read)
        return await self._better(known, replace(latest, evidence=(*latest.evidence, *others)))

    async def _read_choices(self, known: Assessment, new: Sequence[Observation]) -> Assessment | None:
        """Read about the question, and the strongest chains. Later, read about each leading choice."""
        chains = [strongest_chain(self.inquiry, choice, known.passages) for choice in self.inquiry.choices]
        strong = sorted((c for c in chains if c.support > self._thresholds.floor), key=lambda c: -c.support)
        facts = (quote for each in strong[:CHOICES_READ] if each.is_of_facts for quote in each.quotes)
        if choices.judged(known):
            own = _found_by(known, *(each.answer for each in known.hypotheses[:CHOICES_READ]))
            fresh = [Window(each, 0, len(each.text)) for each in known.evidence[:1]]
            fresh += (await self._excerpter.in_turns(own))[: len(own)]
            room = 2 * self.profile.reading
        else:  # at first, a sentence on each choice would make them all sound right
            is_whole = known.level > 1 or known.has_tried(Inquiry.EVERYTHING)
            fresh, room = await self._excerpter.in_turns(new if is_whole else new[:1]), self._room(known)
        reader = self._reader(
            excerpts([*fresh[:1], *quoted_windows(facts, known.passages), *fresh[1:]], room)
        )
        return await choices.compare_choices(reader, known, chains, self._thresholds) if fresh else known

    async def _better(self, known: Assessment, latest: Assessment) -> Assessment:
        """The latest open answer, unless an earlier one is better."""
        declines, second = self._thresholds.declines, self._reader(()).second
        before, now = ((not declines(each.stated), each.confidence or 0) for each in (known, latest))
        if known.choice and before >= now:
            return known
        if known.choice and before[0]:
            both = known.choice, latest.choice or ""
            if not adds_nothing(self.inquiry, *both) or await second.are_opposed(*both):
                latest = latest.doubting(open_answer.INCONSISTENT)
        # The model says No to much that two documents answer together, so there its No declines nothing.
        is_comparison = len(titled_in(self.inquiry.question, list(latest.evidence))) > 1
        is_linked = _followed(latest, map(Passage.cite, latest.evidence)) and not latest.claims[0].inferred
        is_spared = declines(latest.stated) and (is_comparison or is_linked)
        return replace(latest, stated=None) if is_spared else latest

    async def _parts(self, known: Assessment, levels_left: int) -> tuple[Hypothesis, ...]:
        """The parts of a question that one reading did not cover: two events to date, or its steps."""
        if self.inquiry.choices:
            return ()
        reader, is_dated = self._reader(known.evidence), any(each.date for each in known.evidence)
        is_unstated = self._thresholds.declines(known.stated) or any(each.inferred for each in known.claims)
        if is_unstated and is_dated and (events := await events_to_date(reader)):
            return events
        is_doubted = known.confidence is not None and known.confidence < UNSURE
        if not is_doubted or known.has_tried(Inquiry.EVERYTHING):
            return ()
        return await steps.planned_steps(reader, levels_left)

    async def _went_on(self, known: Assessment, levels_left: int) -> Assessment:
        """The same with the lookups to make next, if they may settle a doubt, and otherwise closed."""
        is_doubted = self._thresholds.looks_further(known.confidence, known.stated) or not known.choice
        is_unproven = known.level == 1 and self.inquiry.thorough
        has_room = levels_left and self._reader(()).affords(REQUESTS_A_READING)
        if (is_doubted or is_unproven) and has_room and not known.has_tried(Inquiry.EVERYTHING):
            known = await self._with_lookups(known)
        return known if known.has_lookups else await self._closed(known)

    async def _with_lookups(self, known: Assessment) -> Assessment:
        """Code searches with each leading answer, and reads around an open one. The model gives words too."""
        inquiry = self.inquiry
        is_unfounded = not inquiry.choices and any(each.inferred for each in known.claims)
        leading = () if is_unfounded else known.hypotheses[:CHOICES_READ]
        wanted = {each.id: [Lookup("search", f"{inquiry.question} {each.answer}")] for each in leading}
        if not (inquiry.choices and known.choice):
            words = await self._reader(known.evidence or await self._sample()).texts(prompts.SEARCH, "search")
            around = [Lookup.around(each) for each in known.evidence[:1] if each.locator and not each.id]
            wanted[LINE_OF_INQUIRY.id] = [*around, *(Lookup("search", each) for each in words)]
        hypotheses = (
            replace(each, lookups=tuple(filterfalse(known.has_tried, wanted.get(each.id, ()))))
            for each in (*known.hypotheses, LINE_OF_INQUIRY)
        )
        return replace(known, hypotheses=tuple(each for each in hypotheses if each.answer or each.lookups))

    async def _sample(self) -> list[Passage]:
        _, found = await self.inquiry.look_up(Lookup("read"))
        return [replace(p, text=p.text[:SAMPLE]) for p in found if p.source and not p.doubtful][:1]

    async def _closed(self, known: Assessment) -> Assessment:
        """Decline if the evidence states no answer. Otherwise settle, with a reason against each rival."""
        reader = self._reader(known.evidence)
        if known.choice and not self.inquiry.choices:
            known = await open_answer.reconsidered(reader, known, self._thresholds.declines(known.stated))
        if not known.choice or self._thresholds.declines(known.stated):
            kept = known.hypotheses if self.inquiry.choices else ()
            return replace(known, hypotheses=kept, progress="not in the sources", choice=None, claims=())
        if self.inquiry.choices and not _is_chained(known):
            known = await choices.with_doubt_if_unsettled(reader, known)
        leader = replace(known.hypotheses[0], standing="supported", reason=BEST_SUPPORTED)
        known = replace(known, hypotheses=(leader, *known.hypotheses[1:]), progress="settled")
        if any(each.inferred for each in known.claims):
            known = known.doubting("No sentence that was read states the answer.")
        known = await self._tested(reader, known)  # first, since the requests may run out
        if not self.inquiry.choices:
            is_sure = not (known.doubts or known.conflicts) and self._thresholds.is_sure(known.confidence)
            known = await open_answer.with_quotes_checked(reader, known) if is_sure else known
            known = await rivals.with_rivals(reader, known)
        return await rivals.with_reasons(reader, known)

    async def _tested(self, reader: SmallReader, known: Assessment) -> Assessment:
        """Have a sure choice confirmed, and see whether other documents dispute a likely answer."""
        least, confidence = self._thresholds.answered_from, known.confidence
        is_unlikely = confidence is not None and confidence < min(UNSURE, least or 1)
        if is_unlikely or set(known.doubts) - open_answer.SIGNS_OF_CONFLICT:
            return known  # it needs review whatever other documents say
        is_sure = (confidence or 0) >= (least or 0)
        if self.inquiry.choices and is_sure and not await rivals.gives(reader, known.hypotheses[0].answer):
            known = known.doubting(UNCONFIRMED)  # the best choice may still be wrong
        quotes = known.hypotheses[0].quotes
        if not _is_chained(known):
            return await rivals.with_conflict(reader, known, quotes[:1])
        # Half of a chain would answer otherwise, so all of it is set aside. So would any other pair of facts.
        own = _followed(known, map(Passage.cite, known.evidence)) or (quotes if len(quotes) == 1 else ())
        return await rivals.with_conflict(reader, known, own) if is_sure else known


def _found_by(known: Assessment, *queries: str) -> list[Observation]:
    return [each for each in known.observations if each.lookup.target in queries]


def _is_chained(known: Assessment) -> bool:
    """Whether the leading answer rests on two facts, or on a document that another led to."""
    leader = known.hypotheses[0]
    return bool(leader.measures.get("evidence") or _followed(known, leader.quotes))


def _followed(known: Assessment, quotes: Iterable[Citation]) -> list[Citation]:
    """The quotes from documents that were reached by following a name."""
    reached = [each for lookup, found in known.observations if lookup.action == "follow" for each in found]
    return [quote for quote in quotes if any(holds(each, quote) for each in reached)]
