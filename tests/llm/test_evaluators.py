import re

import pytest

import branchwise as bw


def assessed(states, server=None, *, options=(), **roles):
    """The nodes of a one-level search, by state."""
    nodes = {}

    def conclude(outcome):
        nodes.update({node.state: node for node in outcome.tree.nodes[1:]})
        return outcome.draft

    problem = bw.Problem(
        "start", lambda state: states if state == "start" else [], conclude=conclude, **roles
    )
    bw.solve(problem, **(server.options if server else {"model": "none"}), **dict(options))
    return nodes


def voting_for(favourite):
    def script(asked):
        return {"reason": "", "best": re.search(rf"Candidate (\w+):\n{favourite}\n", asked.prompt)[1]}

    return script


def test_each_state_gets_its_own_cold_mark(serve):
    server = serve(lambda asked: {"reason": "so it is", "verdict": 9 if "good" in asked.prompt else 2})
    nodes = assessed(["poor", "good"], server, score=bw.value("Rate {state}"))
    assert (nodes["poor"].score, nodes["good"].score) == (0.2, 0.9)
    assert nodes["good"].reason == "9/10: so it is"
    assert {asked.body["temperature"] for asked in server.asked} == {0}


def test_labels_are_averaged_over_the_samples_that_can_be_read(serve):
    verdicts = {1: "sure", 2: "likely"}
    server = serve(lambda asked: {"reason": "", "verdict": verdicts.get(asked.number, "perhaps")})
    assert assessed(["a"], server, score=bw.value("{state}", bw.LIKELIHOOD, samples=3))["a"].score == 0.75


@pytest.mark.parametrize("reply", ["no idea", {"reason": "", "verdict": 11, "best": "c9"}])
@pytest.mark.parametrize(
    "role", [{"score": bw.value("?")}, {"score": bw.dimensions("?")}, {"judge": bw.vote("?")}]
)
def test_an_unreadable_judgement_is_unknown_and_prunes_nothing(serve, role, reply):
    nodes = assessed(["a", "b"], serve(lambda asked: reply), options={"prune_below": 0.5}, **role)
    assert [(node.score, node.alive) for node in nodes.values()] == [(None, True)] * 2


def test_a_rubric_shows_its_anchors(serve):
    rubric = [bw.Level("vivid", 3, "a concrete image", "rust on the gate"), bw.Level("flat", 1, "abstract")]
    server = serve(lambda asked: {"reason": "", "verdict": "vivid"})
    assert assessed(["a"], server, score=bw.value("{state}", rubric))["a"].score == 3
    assert "vivid: a concrete image. For example: rust on the gate" in server.asked[0].prompt


def test_a_value_reads_and_cites_its_evidence(serve, tmp_path):
    (tmp_path / "notes.txt").write_text("The boiler was replaced in March.")
    server = serve(lambda asked: {"reason": "", "verdict": 10 * ("replaced in March" in asked.prompt)})
    score = bw.value("Is it the {state}?", query="{state}")
    node = assessed(["boiler"], server, options={"sources": tmp_path}, score=score)["boiler"]
    assert (node.score, node.evidence[0].quote) == (1, "The boiler was replaced in March.")


def test_dimensions_stay_visible_and_feasibility_is_not_traded(serve):
    server = serve(lambda asked: {"reason": "why", "evidence": 8, "benefit": 10, "risk": 4, "cost": 0})
    nodes = assessed(
        ["restart", "rewind time"],
        server,
        score=bw.dimensions("{state}"),
        check=lambda state: bw.Verdict.INVALID if "time" in state else bw.Verdict.OPEN,
    )
    assert nodes["restart"].parts == {"evidence": 0.8, "benefit": 1, "risk": 0.4, "cost": 0}
    assert nodes["restart"].score == pytest.approx((0.8 + 1 + 0.6 + 1) / 4)
    assert "risk 0.4" in nodes["restart"].reason
    assert (nodes["rewind time"].status, len(server.asked)) == ("pruned", 1)


@pytest.mark.parametrize("favourite", "abcd")
def test_votes_land_on_the_rival_that_was_named(serve, favourite):
    nodes = assessed(list("abcd"), serve(voting_for(favourite)), judge=bw.vote("Which?"))
    assert {state: node.score for state, node in nodes.items()} == {
        each: each == favourite for each in "abcd"
    }


def test_a_liking_for_the_first_place_cancels_out(serve):
    server = serve(lambda asked: {"reason": "", "best": "c1"})
    nodes = assessed(["a", "b"], server, judge=bw.vote("Which?", samples=5))
    assert ([node.score for node in nodes.values()], len(server.asked)) == ([0.5, 0.5], 2)


def test_an_ensemble_weighs_those_who_know(serve):
    server = serve(lambda asked: {"reason": "", "verdict": 10})
    members = {"model": bw.value("{state}"), "code": lambda state: 0.2, "shy": lambda state: None}
    node = assessed(["a"], server, score=bw.ensemble(members, {"model": 3}))["a"]
    assert (node.score, node.parts) == (0.8, {"model": 1, "code": 0.2, "shy": None})


def test_no_mean_overrules_what_code_settled():
    members = {
        "fan": lambda state: 1,
        "test": lambda state: bw.Score(0, "it crashed", verdict=bw.Verdict.INVALID),
    }
    node = assessed(["a"], score=bw.ensemble(members))["a"]
    assert (node.status, node.reason) == ("pruned", "it crashed")


def test_a_panel_may_seat_two_models(serve):
    small, large = serve(voting_for("a")), serve(voting_for("b"))
    judge = bw.panel({"small": bw.vote("Which?"), "large": bw.vote("Which?", final=True)}, {"large": 3})
    options = {"answer_model": "large", "answer_base_url": large.url}
    nodes = assessed(["a", "b"], small, options=options, judge=judge)
    assert [node.score for node in nodes.values()] == [0.25, 0.75]


def test_a_resumed_run_does_not_pay_an_own_scorer_twice():
    seen = []

    def reward_model(state):
        seen.append(state)
        return len(state), "by length"

    score = bw.own_scorer("length", reward_model)
    first = assessed(["a", "bb"], score=score)
    again = assessed(["a", "bb"], score=score, options={"resume": "last"})
    assert (first["bb"].score, again["bb"].score, again["bb"].reason) == (2, 2, "by length")
    assert sorted(seen) == ["a", "bb"]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: bw.value("?", samples=0), "samples"),
        (lambda: bw.value("?", bw.LIKELIHOOD[:1]), "two levels"),
        (lambda: bw.dimensions("?", {}), "at least one dimension"),
        (lambda: bw.ensemble([len]), "dict of functions"),
        (lambda: bw.ensemble({"a": len}, {"b": 1}), "weight for 'b'"),
        (lambda: bw.panel({"a": len}, {"a": -1}), "0 or more"),
    ],
)
def test_bad_arguments_are_named(make, cause):
    with pytest.raises(bw.InputError, match=cause):
        make()
