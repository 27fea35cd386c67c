"""A small model names two events, and code compares the dates of the documents that tell of them."""

import re

import pytest
from outage import SMALL, readout, small_reader

import branchwise as bw

VALVE, LEAK = "The valve was replaced", "The tank leaked"
ORDER = "Was the valve replaced before the tank leaked?"
PADDING = {"menu.txt": "Soup is served at noon. " * 60}  # so that not everything is read at once


def reader_of_notes(asked):
    """It can tell nothing from the documents, and reads the order and the interval from a note."""
    if "first" in asked.fields:
        return {"first": f"{VALVE}.", "second": f"{LEAK}?"}
    if "order of two events" in asked.prompt:
        return readout(Yes=0.9, No=0.1)
    if event := re.search("Event: (.*)", asked.prompt):
        return readout(Yes=0.9, No=0.1) if asked.prompt.count(event[1]) > 1 else readout(Yes=0.01, No=0.99)
    if not (days := re.search(r"\d+ days", asked.prompt)):
        return small_reader("Unclear", stated=0.01)(asked)
    order = "Yes" if f'"{VALVE}" was before' in asked.prompt else "No"
    return small_reader(days[0] if "How long" in asked.prompt else order)(asked)


@pytest.fixture
def ask(serve, archive):
    def run(question, valve="2024-02-10", leak=LEAK, script=reader_of_notes, **options):
        folder = archive({f"{valve}.txt": f"{VALVE} today.", "2024-03-05.txt": f"{leak} overnight."})
        return bw.ask(question, folder, model=SMALL, base_url=serve(script).url, **options)

    return run


@pytest.mark.parametrize("effort", ["low", "medium"])
@pytest.mark.parametrize(("valve", "choice"), [("2024-02-10", "Yes"), ("2024-04-01", "No")])
def test_the_order_follows_from_the_dates_and_cites_both_events(ask, valve, choice, effort):
    result = ask(ORDER, valve, effort=effort)
    assert (result.status, result.answer) == ("needs_review", f"{choice}. (inferred) [e1][e2]")
    assert [each.quote for each in result.citations] == [f"{VALVE} today.", f"{LEAK} overnight."]


def test_code_counts_the_days(ask):
    assert ask("How long after the valve was replaced did the tank leak?").choice == "24 days"


@pytest.mark.parametrize("said", ["31 days", "5 days", "24 weeks"])
def test_an_interval_that_the_model_invents_never_appears(ask, said):
    def miscounting(asked):
        return small_reader(said)(asked) if "24 days" in asked.prompt else reader_of_notes(asked)

    result = ask("How long after the valve was replaced did the tank leak?", script=miscounting)
    assert result.choice == "24 days"


def test_an_event_that_the_question_does_not_mention_is_not_dated(ask):
    assert ask("When was the valve replaced?").choice is None


@pytest.mark.parametrize("question", ["Was the valve replaced before it leaked?", "New valve or leak first?"])
def test_the_model_may_put_the_events_in_its_own_words(ask, question):
    assert ask(question).choice == "Yes"


@pytest.mark.parametrize(("plain", "choice"), [(0.9, "Yes"), (0.4, "No")])
def test_an_event_is_dated_by_a_document_that_tells_of_it_far_more_plainly(serve, archive, plain, choice):
    def script(asked):
        if f"Event: {VALVE}" not in asked.prompt:
            return reader_of_notes(asked)
        chance = 0.3 if "asked whether" in asked.prompt else plain
        return readout(Yes=chance, No=1 - chance)

    files = {
        "2024-04-01.txt": "Someone asked whether the valve was replaced.",
        "2024-02-10.txt": "A fitter put in a new valve, and took the old one away to the workshop.",
        "2024-03-05.txt": f"{LEAK} overnight.",
    }
    result = bw.ask(ORDER, archive(files | PADDING), model=SMALL, base_url=serve(script).url)
    assert result.choice == choice
    assert result.usage.calls <= 10


def test_the_order_is_the_answer_if_the_model_makes_nothing_of_it(ask):
    def silent(asked):
        return small_reader("")(asked) if "24 days" in asked.prompt else reader_of_notes(asked)

    assert ask(ORDER, script=silent).choice == f'"{VALVE}" was before "{LEAK}".'


def test_a_retrievers_dates_count(serve):
    found = [{"text": f"{VALVE}.", "date": "2024-04-01"}, {"text": f"{LEAK}.", "date": "2024-03-05"}]
    result = bw.ask(ORDER, retriever=lambda query: found, model=SMALL, base_url=serve(reader_of_notes).url)
    assert result.choice == "No"


def test_a_question_that_is_not_about_time_after_all_still_gets_its_second_reading(serve, archive):
    def script(asked):
        if "first" in asked.fields:
            return {"first": "A cable failed", "second": "The pump stopped"}
        if "order of two events" in asked.prompt:
            return readout(Yes=0.9, No=0.1)
        if "Event: " in asked.prompt:
            return readout(Yes=0.01, No=0.99)
        return small_reader("Mice", lambda read: 0.99 if "Mice" in read else 0.01)(asked)

    files = {"2024-01-01.txt": "The pump stopped at night.", "2024-01-02.txt": "Mice chewed through a cable."}
    result = bw.ask(
        "Why did the pump stop?", archive(files | PADDING), model=SMALL, base_url=serve(script).url
    )
    assert (result.choice, result.details["route"]) == ("Mice", "tree")
    assert result.usage.calls <= 10


@pytest.mark.parametrize("change", [{"leak": "The tank was painted"}, {"valve": "2024-02-31"}])
def test_an_event_that_no_dated_document_tells_of_gives_no_answer(ask, change):
    assert ask(ORDER, **change).status == "no_answer"


@pytest.mark.parametrize("calls", range(1, 8))
def test_a_cap_never_leaves_an_event_as_the_answer(ask, calls):
    result = ask(ORDER, budget=bw.Budget(calls=calls))
    assert result.status != "answered"
    assert sum("limit on" in each for each in result.warnings) == 1
    assert result.choice in (None, "Unclear", "Yes")
