import re
from itertools import count

import pytest

import branchwise as bw
from branchwise.problems.think import think


def reasoner(finishes_after):
    """One in three steps from each state is sound, and it votes for the line with the most sound steps."""
    tries = {}

    def script(asked):
        if "step" in asked.fields:
            taken = len(re.findall(r"(?m)^\d\. ", asked.prompt))
            quality = "shaky" if next(tries.setdefault(asked.prompt, count(1))) % 3 else "sound"
            return {"step": f"{quality} {asked.number}", "finished": taken + 1 == finishes_after}
        if "best" in asked.fields:
            lines = re.findall(r"(?s)Candidate (\w+):\n(.*?)\n\n", asked.prompt)
            return {"reason": "", "best": max(lines, key=lambda line: line[1].count("sound"))[0]}
        return {"explanation": "It follows.", "answer": "42"}

    return script


@pytest.mark.parametrize(("finishes_after", "steps"), [(2, 2), (None, 4)])
def test_the_soundest_line_is_answered_and_called_unconfirmed(serve, finishes_after, steps):
    server = serve(reasoner(finishes_after))
    result = bw.solve(think("What is {6} times 7?"), **server.options)
    assert (result.status, result.choice) == ("needs_review", "42")
    assert result.warnings == ["Nothing outside the model has confirmed this answer."]
    assert [step.split()[0] for step in result.steps] == ["sound"] * steps
    assert all(step in server.asked[-1].prompt for step in result.steps)


@pytest.mark.parametrize("calls", [1, 2, 5, 9])
def test_any_budget_ends_with_an_answer(serve, calls):
    server = serve(reasoner(None))
    result = bw.solve(think("Why?"), budget=bw.Budget(calls=calls), **server.options)
    assert (result.status, result.choice, len(server.asked)) == ("needs_review", "42", calls)


def test_a_model_that_says_nothing_readable_gives_no_answer(serve):
    assert bw.solve(think("Why?"), **serve(lambda asked: "...").options).status == "no_answer"
