"""A question that one reading cannot answer is split into steps, and each is looked up in turn."""

import pytest
from outage import small_reader

import branchwise as bw

QUESTION = "Which river runs through the town where the kiln was built?"
STEPS = ("In which town was the kiln built?", "Which river runs through #?")
NOTES = {
    "kiln": "The kiln was built in the town of Sarn.",
    "sarn": "Sarn stands on the Elda.",
    "vans": "Boats from Tolvik come up the river to the town.",
}


def stepping(steps=STEPS, first="Tolvik", last="the Elda", town="Sarn", **more):
    """It finds the river only once the document about Sarn has been looked up."""

    def script(asked):
        if f"Question: {STEPS[0]}" in asked.prompt:
            return small_reader(town)(asked)
        is_found = "Sarn stands" in asked.prompt
        return small_reader(last if is_found else first, stated=0.01, steps=steps, **more)(asked)

    return script


@pytest.mark.parametrize("steps", [STEPS, STEPS[::-1]], ids=["in order", "reversed"])
def test_each_step_is_a_level_and_the_answer_cites_them_all(ask, archive, steps):
    result = ask(stepping(steps), QUESTION, archive(**NOTES))
    assert (result.choice, result.status) == ("the Elda", "needs_review")
    assert [each.quote for each in result.citations][:2] == [NOTES["kiln"], NOTES["sarn"]]
    assert result.details["lookups"][1:] == [
        f'search "{STEPS[0]}"',
        'search "Which river runs through Sarn?"',
    ]
    assert len(result.details["levels"]) == 3
    assert [each.choice for each in result.rivals] == ["Tolvik"]


@pytest.mark.parametrize(
    "script",
    [
        stepping(town="Atlantis"),
        stepping(last="the Styx"),
        stepping(last="Sarn"),
        stepping((STEPS[0], "Which river ran through # in 1987?")),
        stepping(STEPS[:1]),
    ],
    ids=["invented step", "invented answer", "no further", "invented figure", "one step"],
)
def test_steps_that_lead_nowhere_leave_the_question_declined(ask, archive, script):
    result = ask(script, QUESTION, archive(**NOTES))
    assert result.status == "no_answer"
    assert not any(word in result.text for word in ("Atlantis", "Styx", "1987"))


def test_steps_about_something_else_are_not_looked_up(ask, archive):
    result = ask(stepping(("Which service failed on Monday?", "Who owns #?")), QUESTION, archive(**NOTES))
    assert "Monday" not in str(result.details["lookups"])


def test_a_hash_sign_in_a_name_is_no_earlier_answer(ask, archive):
    result = ask(stepping((STEPS[0], "Which river in C# runs through #?")), QUESTION, archive(**NOTES))
    assert 'search "Which river in C# runs through Sarn?"' in result.details["lookups"]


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
def test_four_steps_keep_to_the_depth_and_to_ten_requests(ask, archive, depth):
    steps = (*STEPS, "What flows into #?", "What lives in #?")
    result = ask(stepping(steps), QUESTION, archive(**NOTES), budget=bw.Budget(depth=depth))
    assert len(result.details["levels"]) == depth + 1
    assert result.usage.calls <= 10
