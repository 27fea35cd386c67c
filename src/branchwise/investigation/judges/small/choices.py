"""Has a small model pick among the user's choices, and says what to go by if the evidence settles none."""

from collections.abc import Mapping
from dataclasses import replace

from branchwise.investigation.evidence_chains import EvidenceChain
from branchwise.investigation.hypotheses import Assessment, Claim, Hypothesis, ranked
from branchwise.investigation.inquiry import Inquiry
from branchwise.investigation.judges.small import prompts
from branchwise.investigation.judges.small.reader import SmallReader
from branchwise.investigation.judges.small.rivals import LESS_LIKELY, LIKELY
from branchwise.investigation.mentions import claim_for, mention_of
from branchwise.investigation.scoring import choice_scores
from branchwise.llm.probabilities import geometric_mean
from branchwise.llm.profile import Thresholds

MOST_OPTIONS = 12  # that are put to the model: servers give the probabilities of 20 tokens at most
SETTLED = 0.9  # below this chance that the evidence answers, the likeliest choice is only a guess
UNMENTIONED = "The search found nothing that ties it to the question."
UNSETTLED = "The model doubts that the evidence settles the question."


async def compare_choices(
    reader: SmallReader, known: Assessment, chains: list[EvidenceChain], thresholds: Thresholds
) -> Assessment | None:
    """Compare the choices together, and join both readers' probabilities with what code measured."""
    inquiry, choices = reader.inquiry, reader.inquiry.choices
    if verdicts := await reader.second.verdicts(choices):
        return _inferred(reader, known, dict(zip(choices, verdicts, strict=True)))
    shown = sorted(sorted(range(len(choices)), key=lambda place: -chains[place].support)[:MOST_OPTIONS])
    # A chain's measure adds to a reading only where it found a link that the model may have missed.
    supports = [
        each.support * (each.is_of_facts and not known.has_tried(Inquiry.EVERYTHING)) for each in chains
    ]
    reader = replace(reader, thinking=0) if max(supports) > thresholds.floor else reader
    if not (readout := await reader.compare(options := [choices[place] for place in shown])):
        return None
    joint = (own := readout.probabilities or []) and await reader.revised(own, options)
    first, last = (dict(zip(shown, each, strict=False)) for each in (own, joint))

    def scored(chances: Mapping[int, float]) -> list[float]:
        chances = chances or {shown[readout.best]: 1.0}
        return choice_scores(thresholds, supports, [chances.get(place) for place in range(len(choices))])

    scores = scored(last)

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

    latest = _led_by_best(reader, known, [hypothesis(place) for place in range(len(choices))])
    # The second reader, and the model once it has thought, are sure when wrong too. So they only lower this.
    at_first = scored(first)[scores.index(max(scores))]
    return replace(latest, confidence=min(max(scores), at_first) if own else None)


async def with_doubt_if_unsettled(reader: SmallReader, known: Assessment) -> Assessment:
    """Where the evidence likely gives no answer, a choice that says so leads. Or else plausibility counts."""
    stated = await reader.check(prompts.ANSWERABLE)
    if stated is None or stated >= SETTLED:
        return known
    known = replace(known, doubts=(UNSETTLED,))
    shown = {each.answer for each in known.hypotheses if each.measures.get("judge") is not None}
    options = [each for each in reader.inquiry.choices if each in shown]
    if stated < LIKELY and (option := await reader.abstaining(options)):
        return _inferred(reader, known, {option: None})
    # A few excerpts of many say more about what was found than about what is so.
    return known if known.has_tried(Inquiry.EVERYTHING) else await _with_prior(reader, known, options)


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
    prior = await reader.unless_limited(replace(reader, evidence=()).compare(options))
    if not (prior and prior.probabilities):
        return known
    chances = dict(zip(options, prior.probabilities, strict=True))
    scores, priors = zip(
        *((h.probability or 0, chances.get(h.answer, 0)) for h in known.hypotheses), strict=True
    )
    pairs = zip(known.hypotheses, geometric_mean(scores, priors), strict=True)
    return _led_by_best(reader, known, [replace(each, probability=mean) for each, mean in pairs])


def _led_by_best(reader: SmallReader, known: Assessment, hypotheses: list[Hypothesis]) -> Assessment:
    leader, *rivals = ranked(hypotheses)
    quoted = Claim(leader.answer, leader.quotes) if leader.quotes else None
    claim = quoted or claim_for(reader.inquiry, leader.answer, reader.evidence)
    return known.led_by(claim, reader.evidence, leader, *rivals)
