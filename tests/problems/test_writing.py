import re

import pytest

import branchwise as bw
from branchwise.problems.writing import writing

ENDINGS = ["Dr. Lee didn't wait.", 'He said "stop."', "Was it J. Smith?", "It rained."]


def author(faithful):
    """Numbers its texts by request, keeps the endings where `faithful(number)`, and likes the latest."""

    def script(asked):
        if "best" in asked.fields:
            drafts = re.findall(r"Candidate (\w+):\n\w+ (\d+)", asked.prompt)
            return {"reason": "", "best": max(drafts, key=lambda draft: int(draft[1]))[0]}
        if not asked.schema:
            return f"Plan {asked.number}"
        endings = ENDINGS if faithful(asked.number) else [*ENDINGS[:3], "The end."]
        paragraphs = ({"opening": f"Draft {asked.number}. {end}", "ending": end} for end in endings)
        return dict(zip(asked.fields, paragraphs, strict=True))

    return script


def test_five_plans_a_vote_five_passages_and_a_vote_among_those_that_pass(serve):
    server = serve(author(lambda number: number < 14))
    result = bw.solve(writing(ENDINGS), **server.options)
    kinds = [next(iter(asked.fields), "plan") for asked in server.asked]
    assert kinds == ["plan"] * 5 + ["reason"] * 5 + ["paragraph_1"] * 5 + ["reason"] * 3
    assert all("Plan 5" in asked.prompt for asked in server.asked[10:15])
    assert (result.status, result.answer) == ("answered", "\n\n".join(f"Draft 13. {end}" for end in ENDINGS))
    assert [candidate.status for candidate in result.candidates] == ["final"] * 3 + ["pruned"] * 2


def test_a_passage_with_a_wrong_ending_is_never_the_answer(serve):
    result = bw.solve(writing(ENDINGS), effort="low", **serve(author(lambda number: False)).options)
    assert (result.status, result.answer) == ("no_answer", None)
    assert result.candidates[0].reason == "paragraph 4 does not end with: It rained."


def test_a_plan_is_not_an_answer(serve):
    result = bw.solve(writing(ENDINGS), budget=bw.Budget(calls=5), **serve(author(bool)).options)
    assert (result.status, result.stop, result.answer) == ("no_answer", "budget", None)


@pytest.mark.parametrize(
    ("story", "passes"),
    [
        ("\n\n".join(f"So. {end}" for end in ENDINGS).replace("'", "\N{RIGHT SINGLE QUOTATION MARK}"), True),
        ("\n\n".join(f"{end} So." for end in ENDINGS), False),
        (" ".join(ENDINGS), False),
        ("\n\n".join(ENDINGS), False),
    ],
)
def test_a_whole_story_is_checked(story, passes):
    assert (writing(ENDINGS).task.check(story)[0] is bw.Verdict.SOLVED) == passes


@pytest.mark.parametrize("separator", [" ", "\n", "\r\n\r\n"])
def test_sentences_are_found_in_lines_or_running_text(separator):
    assert writing(separator.join(ENDINGS)).task.question == writing(ENDINGS).task.question


@pytest.mark.parametrize("given", ["", "One. Two. Three.", "One.\nTwo.\nThree.\n..."])
def test_anything_but_four_sentences_is_refused(given):
    with pytest.raises(bw.InputError, match="four sentences"):
        writing(given)
