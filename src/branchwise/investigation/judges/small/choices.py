"""Has a small model pick among the user's choices, and says what to go by if the evidence settles none."""

from collections.abc import Mapping
from dataclasses import replace

from branchwise.investigation.evidence_chains import EvidenceChain
from branchwise.investigation.hypotheses import Assessment, Claim, Hypothesis, ranked
from branchwise.investigation.inquiry import Inquiry
from branchwise.investigation.judges.small import prompts
from branchwise.investigation.judges.small.reader import LIKELY, UNDECIDED, SmallReader
from branchwise.investigation.judges.small.rivals import LESS_LIKELY
from branchwise.investigation.mentions import claim_for, mention_of
from branchwise.investigation.scoring import choice_scores
from branchwise.llm.multiple_choice import Opinion
from branchwise.llm.probabilities import LEAST_PROBABILITY, geometric_mean
from branchwise.llm.profile import Thresholds, is_answerable

MOST_OPTIONS = 12  # that are put to the model: servers give the probabilities of 20 tokens at most
UNMENTIONED = "The search found nothing that ties it to the question."
UNSETTLED = "The model doubts that the evidence settles the question."

Reading = tuple[Opinion, Assessment]


async def compare_choices(
    reader: SmallReader, known: Assessment, chains: list[EvidenceChain], thresholds: Thresholds
) -> Assessment | None:
    """Compare the choices together, and join both readers' probabilities with what code measured."""
    inquiry, choices, places = reader.inquiry, reader.inquiry.choices, range(len(chains))
    if verdicts := await reader.second.verdicts(choices):
        return _inferred(reader, known, dict(zip(choices, verdicts, strict=True)))
    earlier = judged(known)
    strongest = sorted(places, key=lambda place: -chains[place].support)[:MOST_OPTIONS]
    shown = [place for place in places if (choices[place] in earlier if earlier else place in strongest)]
    # A chain's measure adds to a reading only where it found a link that the model may have missed.
    supports = [
        each.support * (each.is_of_facts and not known.has_tried(Inquiry.EVERYTHING)) for each in chains
    ]
    options = [choices[place] for place in shown]
    if earlier:
        opinion, known = await _later_reading(reader, known, options)
        # The answer is cited from, and tested against, all that was read.
        reader = replace(reader, evidence=[*dict.fromkeys([*known.evidence, *reader.evidence])])
    elif read := await _first_reading(reader, known, options, is_chained=max(supports) > thresholds.floor):
        opinion, known = read
    else:
        return None
    first, last = (dict(zip(shown, each, strict=False)) for each in (opinion.unaided, opinion.final))
    at_first, scores = (choice_scores(thresholds, supports, [*map(by.get, places)]) for by in (first, last))

    def hypothesis(place: int) -> Hypothesis:
        is_strong = chains[place].support > thresholds.floor
        quotes = chains[place].quotes if is_strong else mention_of(inquiry, choices[place], reader.evidence)
        return Hypothesis(
            f"h{place + 1}",
            choices[place],
            probability=scores[place],
            reason=LESS_LIKELY if quotes else UNMENTIONED,
            quotes=quotes,
            measures={"judge": last.get(place), "first": first.get(place), "evidence": supports[place]},
        )

    latest = _led_by_best(reader, known, [hypothesis(place) for place in places])
    # A thought, the second reader and a later reading are sure when wrong too. So they only lower this.
    confidence = min(max(scores), at_first[scores.index(max(scores))])
    return replace(latest, confidence=confidence if first else None)


async def with_doubt_if_unsettled(reader: SmallReader, known: Assessment) -> Assessment:
    """Where the evidence likely gives no answer, a choice that says so leads. Or else plausibility counts."""
    options = [each for each in reader.inquiry.choices if each in judged(known)]
    stated = known.stated or (await reader.check(prompts.ANSWERABLE) if options else None)
    if stated is None or is_answerable(stated):
        return known
    known = known.doubting(UNSETTLED)
    if stated < LIKELY and (option := await reader.abstaining(options)):
        return _inferred(reader, known, {option: None})
    # A few excerpts of many say more about what was found than about what is so.
    return known if known.has_tried(Inquiry.EVERYTHING) else await _with_prior(reader, known, options)


def judged(known: Assessment) -> dict[str, Mapping[str, float | None]]:
    """The measures of each choice that the model has given a probability."""
    return {each.answer: each.measures for each in known.hypotheses if each.measures.get("first")}


async def _first_reading(
    reader: SmallReader, known: Assessment, options: list[str], *, is_chained: bool
) -> Reading | None:
    if not (readout := await reader.among(options).choose()):
        return None
    if readout.probabilities and not is_chained:
        known = replace(known, stated=await reader.check(prompts.ANSWERABLE))
    # Thinking works out what the evidence says. Where that says too little, looking further pays more.
    thinks = is_answerable(known.stated) or known.has_tried(Inquiry.EVERYTHING)
    opinion = await (reader if thinks else reader.with_profile(thinking=0)).among(options).reconsider(readout)
    return opinion, known.doubting(UNDECIDED) if opinion.is_undecided else known


async def _later_reading(reader: SmallReader, known: Assessment, options: list[str]) -> Reading:
    measures = judged(known)
    unaided, final = ([measures[each][key] or 0 for each in options] for key in ("first", "judge"))
    opinion = await reader.among(options).pooled_with(Opinion(unaided, final))
    if known.stated is not None and not is_answerable(known.stated):
        known = replace(known, stated=max(known.stated, await reader.check(prompts.ANSWERABLE) or 0))
    return opinion, known


def _inferred(reader: SmallReader, known: Assessment, chances: Mapping[str, float | None]) -> Assessment:
    """Led by a verdict on the question, such as "unknown". It cites the sentence that is closest to that."""
    inquiry, verdict = reader.inquiry, max(chances, key=lambda each: chances[each] or 0)
    quotes = (inquiry.weights.best_sentence(reader.evidence[0], inquiry.asked),)
    every = {
        each.answer: replace(each, probability=chances.get(each.answer), reason=each.reason or LESS_LIKELY)
        for each in known.hypotheses
    }
    claim = Claim(verdict, quotes, inferred=True)
    leader = replace(every.pop(verdict), quotes=quotes, measures={})
    return replace(known.led_by(claim, reader.evidence, leader, *ranked([*every.values()])), confidence=None)


async def _with_prior(reader: SmallReader, known: Assessment, options: list[str]) -> Assessment:
    """Take the geometric mean of each score and the model's probability when it is shown no evidence."""
    blind = replace(reader, evidence=()).with_profile(second_reader=None, thinking=0).among(options)
    if not (readout := await reader.ctx.unless_limited(blind.choose())):
        return known
    prior = dict(zip(options, (await blind.reconsider(readout)).unaided, strict=False))
    scores = [each.probability or 0 for each in known.hypotheses]
    means = geometric_mean(scores, [prior.get(each.answer, LEAST_PROBABILITY) for each in known.hypotheses])
    pairs = zip(known.hypotheses, means, strict=True)
    return _led_by_best(reader, known, [replace(each, probability=mean) for each, mean in pairs])


def _led_by_best(reader: SmallReader, known: Assessment, hypotheses: list[Hypothesis]) -> Assessment:
    leader, *rivals = ranked(hypotheses)
    quoted = Claim(leader.answer, leader.quotes) if leader.quotes else None
    claim = quoted or claim_for(reader.inquiry, leader.answer, reader.evidence)
    return known.led_by(claim, reader.evidence, leader, *rivals)
