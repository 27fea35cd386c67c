import pytest
from scripted import anything

import branchwise as bw


@pytest.mark.parametrize("steps", [bw.sample_steps, bw.list_steps])
def test_the_reasons_that_check_gives_reach_the_next_proposal(serve, steps):
    ask = steps("Improve {state}.")

    async def propose(state, ctx):
        return ["long", "rude"] if state == "start" else await ask(state, ctx)

    verdicts = {"long": (bw.Verdict.OPEN, "It is 9 words over."), "rude": (bw.Verdict.INVALID, "It swears.")}
    problem = bw.Problem(
        "start",
        propose,
        check=lambda state: verdicts.get(state, bw.Verdict.OPEN),
        score=lambda _: (1, "Fine."),
    )
    server = serve(lambda asked: anything(asked) if asked.fields else "short")
    bw.solve(problem, budget=bw.Budget(depth=2), **server.options)
    assert "It is 9 words over." in server.asked[0].prompt
    assert "rejected rude: It swears." in server.asked[0].prompt
