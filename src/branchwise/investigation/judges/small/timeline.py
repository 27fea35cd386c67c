"""Questions about the order of two events, or the time between them, which a small model cannot work out.

The model names the events, each is looked up as a part of the question, and code compares their dates.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from branchwise.documents import Passage
from branchwise.documents.lookups import Lookup, note
from branchwise.documents.windows import excerpts
from branchwise.investigation.excerpts import Excerpter
from branchwise.investigation.hypotheses import Assessment, Claim, Hypothesis
from branchwise.investigation.judges.small import prompts
from branchwise.investigation.judges.small.reader import SmallReader
from branchwise.investigation.mentions import invented_figures
from branchwise.investigation.term_overlap import terms_of

ABOUT_TIME = 0.4  # the least chance, for a question to be taken as one about two events
TOLD, PLAINLY_TOLD = 0.2, 0.8  # a document that does not tell of an event gets far less
MARGIN = 0.2  # by which a passage must beat one that the search put before it
MOST_TRIED = 2  # passages for each event
READING = 500  # characters for each event
UNCHECKED = "The events were dated by their documents, and may have been told of at other times too."
BY_DATES = "It follows from the dates of the documents that tell of the two events."


async def events_to_date(reader: SmallReader) -> tuple[Hypothesis, ...]:
    """A line of inquiry for each event, if the question compares two."""
    question = reader.inquiry.question
    if (await reader.check_alone(prompts.COMPARES_TIMES.format(question=question)) or 0) < ABOUT_TIME:
        return ()
    named = await replace(reader, evidence=()).texts(prompts.EVENTS, "first", "second")
    events = dict.fromkeys(each.rstrip(".?") for each in named)
    return tuple(
        Hypothesis(f"e{number}", part=event, lookups=(Lookup("search", event),))
        for number, event in enumerate(events, 1)
    )


async def from_timeline(reader: SmallReader, excerpter: Excerpter, known: Assessment) -> Assessment | None:
    """The answer that the two events' dates give. None unless documents of different days tell of them."""
    events, told = [each for each in known.hypotheses if each.part], dict[str, list[Passage]]()
    # Asked for two events where there is one, the model makes the other up, or says the same again.
    asked = [terms_of(each.part) & reader.inquiry.asked for each in events]
    if len(events) != 2 or asked[0] <= asked[1] or asked[1] <= asked[0]:
        return None
    for event in events:
        found = dict(known.observations).get(event.lookups[0], ())
        if not (own := await _telling_of(event.part, found, reader, excerpter)):
            return None
        told[event.part] = own
    (first, earlier), (second, later) = sorted(told.items(), key=lambda each: _day(each[1][0]))
    days = _day(later[0]) - _day(earlier[0])
    timeline = note(prompts.TIMELINE.format(first=first, second=second, days=days))
    said = await reader.if_allowed(replace(reader, evidence=[timeline]).answer()) if days else None
    if not said:
        return None
    text = said.text or timeline.text.splitlines()[0]
    # Any interval is code's to state.
    answer = f"{days} day{'s' * (days > 1)}" if invented_figures(reader.inquiry, text, ()) else text
    weights = reader.inquiry.weights
    quotes = tuple(weights.best_sentence(own[0], terms_of(event)) for event, own in told.items())
    return known.worked_out(Claim(answer, quotes, inferred=True), (*earlier, *later), BY_DATES, UNCHECKED)


async def _telling_of(
    event: str, found: Sequence[Passage], reader: SmallReader, excerpter: Excerpter
) -> list[Passage]:
    """Excerpts of the dated passage that, by the model's reading, most plainly tells of the event."""
    windows = await excerpter.ranked(event, [each for each in found if _day(each)])
    best, least = list[Passage](), TOLD
    for passage in list(dict.fromkeys(each.passage for each in windows))[:MOST_TRIED]:
        own = excerpts([each for each in windows if each.passage == passage], READING)
        if (chance := await reader.check_alone(prompts.TELLS_OF.format(event=event), own) or 0) >= least:
            best, least = own, chance + MARGIN
        if chance >= PLAINLY_TOLD:
            break
    return best


def _day(passage: Passage) -> int:
    """The number of its date's day, or 0 if it has no real date."""
    try:
        return date.fromisoformat(passage.date).toordinal()
    except ValueError:
        return 0
