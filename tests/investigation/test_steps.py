"""What a question describes without naming it is looked up, and its name is put into the question."""

import re

import pytest
from outage import small_reader

import branchwise as bw

TOWN = "the town where the kiln was built"
QUESTION = f"Which river runs through {TOWN}?"
NOTES = {
    "kiln": "The kiln was built in the town of Sarn.",
    "sarn": "Sarn stands on the Elda.",
    "vans": "Boats from Tolvik come up the river to the town.",
}


def stepping(descriptions=(TOWN,), first="Tolvik", last="the Elda", town="Sarn", names=(), **more):
    """It finds the river only once the document about Sarn has been looked up."""
    answers = {f"What is {TOWN}?": town, **dict(names)}

    def script(asked):
        question = re.search("^Question: (.*)", asked.prompt, re.MULTILINE)
        if question and question[1] in answers:
            return small_reader(answers[question[1]])(asked)
        answer = last if "Sarn stands" in asked.prompt else first
        return small_reader(answer, stated=0.01, descriptions=descriptions, **more)(asked)

    return script


@pytest.mark.parametrize("copied", [TOWN, TOWN.upper(), f" {TOWN} "])
def test_each_step_is_a_level_and_the_answer_cites_them_all(ask, archive, copied):
    result = ask(stepping([copied]), QUESTION, archive(**NOTES))
    assert (result.choice, result.status) == ("the Elda", "needs_review")
    assert [each.quote for each in result.citations][:2] == [NOTES["kiln"], NOTES["sarn"]]
    assert result.details["lookups"][1:] == [f'search "{TOWN}"', 'search "Which river runs through Sarn?"']
    assert len(result.details["levels"]) == 3
    assert [each.choice for each in result.rivals] == ["Tolvik"]


NESTED = "the town where the oven that cracked was built"
CRACKED = {"What is the oven that cracked?": "the kiln"}


def overlooking(asked):
    """It sees the inner description only when it is asked about the outer one alone."""
    inner = asked.prompt.endswith(f'"What is {NESTED}?"')
    return stepping(["the oven that cracked" if inner else NESTED], names=CRACKED)(asked)


@pytest.mark.parametrize("script", [stepping([NESTED, "the oven that cracked"], names=CRACKED), overlooking])
def test_a_description_inside_another_is_looked_up_first(ask, archive, script):
    folder = archive(**NOTES, crack="One oven cracked: the kiln.")
    result = ask(script, f"Which river runs through {NESTED}?", folder)
    assert result.choice == "the Elda"
    assert result.details["lookups"][1:3] == ['search "the oven that cracked"', f'search "{TOWN}"']
    assert result.usage.calls <= 10


@pytest.mark.parametrize(
    "script",
    [stepping(town="Atlantis"), stepping(last="the Styx"), stepping(last="Sarn"), stepping([])],
    ids=["invented name", "invented answer", "no further", "no description"],
)
def test_steps_that_lead_nowhere_leave_the_question_declined(ask, archive, script):
    result = ask(script, QUESTION, archive(**NOTES))
    assert result.status == "no_answer"
    assert not any(word in result.text for word in ("Atlantis", "Styx"))


@pytest.mark.parametrize(
    "copied", ["the service which failed on Monday", "Old Kiln", "river runs past Old Kiln"]
)
def test_other_words_a_name_or_the_whole_question_are_no_step(ask, archive, copied):
    result = ask(stepping([copied]), "Which river runs past Old Kiln?", archive(**NOTES))
    assert f'search "{copied}"' not in result.details["lookups"]


def test_a_common_noun_alone_is_no_step(ask, archive):
    result = ask(stepping(["the old town"]), "Which river runs through the old town?", archive(**NOTES))
    assert 'search "the old town"' not in result.details["lookups"]


def test_a_name_is_read_only_from_what_tells_of_the_thing_described(ask, archive):
    described = "the town where Brenn was born"

    def script(asked):
        if f"Question: What is {described}?" in asked.prompt:
            return small_reader("Tolvik" if "Tolvik" in asked.prompt else "Sarn")(asked)
        return stepping([described])(asked)

    folder = archive(**NOTES, brenn="Brenn hails from Sarn.", ulf="The town where Ulf was born is Tolvik.")
    assert ask(script, f"Which river runs through {described}?", folder).choice == "the Elda"


def test_a_conflict_that_a_second_reading_of_dated_documents_finds_keeps_to_ten_requests(ask, archive):
    def answer(read):
        return "Mice" if "Mice" in read else "Frost" if "Frost" in read else "Unclear"

    def stated(read):
        return 0.01 if answer(read) == "Unclear" else 0.99

    notes = ["The pump stopped at night.", "Mice chewed a cable.", "Frost split the cable in the yard."]
    notes += ["A fitter says that Frost ruined one cable."]
    folder = archive(**{f"2024-01-0{day}": text for day, text in enumerate(notes, 1)})
    result = ask(small_reader(answer, stated, search="cable"), "Why did the pump stop?", folder)
    assert result.details["conflicts"]
    assert result.usage.calls <= 10


def test_dated_documents_are_taken_in_steps_too(ask, archive):
    folder = archive(**{f"2024-01-0{day} {name}": text for day, (name, text) in enumerate(NOTES.items(), 1)})
    assert ask(stepping(), QUESTION, folder).choice == "the Elda"


def test_a_name_that_no_source_has_leads_to_no_answer(ask, archive):
    described = "the town where Brenn was born"
    script = stepping([described], names={f"What is {described}?": "Sarn"})
    assert ask(script, f"Which river runs through {described}?", archive(**NOTES)).status == "no_answer"


@pytest.mark.parametrize("other", [TOWN.removeprefix("the "), "runs through the town", "the"])
def test_what_repeats_or_overlaps_a_description_does_not_garble_the_question(ask, archive, other):
    result = ask(stepping([TOWN, other]), QUESTION, archive(**NOTES))
    assert result.details["lookups"][1:] == [f'search "{TOWN}"', 'search "Which river runs through Sarn?"']


def test_a_description_is_found_after_a_letter_whose_case_changes_its_length(ask, archive):
    result = ask(stepping(), f"İzmir asks: which river runs through {TOWN}?", archive(**NOTES))
    assert result.details["lookups"][1] == f'search "{TOWN}"'


@pytest.mark.parametrize("nodes", [2, 3])
def test_a_cap_does_not_leave_a_guess_that_would_be_declined(ask, archive, nodes):
    result = ask(stepping(), QUESTION, archive(**NOTES), budget=bw.Budget(nodes=nodes))
    assert result.choice != "Tolvik"
    assert "Tolvik" not in result.text


def test_an_answer_that_the_steps_find_again_is_not_declined(ask, archive):
    result = ask(stepping(first="Tolvik", last="Tolvik"), QUESTION, archive(**NOTES))
    assert (result.choice, result.status) == ("Tolvik", "needs_review")


def test_other_words_are_tried_after_steps_that_fail(ask, archive):
    def script(asked):
        if "Mill race" in asked.prompt:
            return small_reader("the Elda")(asked)
        return stepping(town="Atlantis", search="mill race")(asked)

    result = ask(script, QUESTION, archive(**NOTES, mill="Mill race: it is fed by the Elda."))
    assert result.choice == "the Elda"
    assert result.usage.calls <= 10


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_many_descriptions_keep_to_the_depth_and_to_ten_requests(ask, archive, depth):
    question = (
        f"Which river runs through {TOWN}, between the mill that burned down and the old northern bridge?"
    )
    script = stepping([TOWN, "the mill that burned down", "the old northern bridge"])
    result = ask(script, question, archive(**NOTES), budget=bw.Budget(depth=depth))
    assert len(result.details["levels"]) <= depth + 1
    assert result.usage.calls <= 10
