import itertools
import json
import math
import random
import re
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

import branchwise as bw
from branchwise.cli import main
from branchwise.problems.routes import Day, audit, draw, learn_scorer, routes
from branchwise.problems.routes.ortools_model import RoutingModel

EXAMPLES = Path(__file__).parents[2] / "examples" / "plans"
TUESDAY = json.loads((EXAMPLES / "day.json").read_text())
TUESDAYS_OPTIMUM = 112.552
SOLVED = [json.loads(line) for line in (EXAMPLES / "solved-days.jsonl").read_text().splitlines()]


def stop(name, at, window=(0, 200), pallets=1, service=0, cold=False):
    return {"id": name, "at": at, "window": window, "service": service, "pallets": pallets, "cold": cold}


def day(*stops, capacity=3, shifts=((0, 200), (0, 200))):
    vans = [
        {"id": name, "capacity": capacity, "shift": hours} for name, hours in zip("AB", shifts, strict=False)
    ]
    return {"depot": [0, 0], "minutes_per_km": 2, "cold_minutes": 30, "vans": vans, "stops": stops}


def small_day(seed):
    draws = random.Random(seed)

    def any_stop(name):
        at, opens = [draws.randint(-9, 9) for _ in "xy"], draws.randrange(0, 90, 10)
        cold = opens < 30 and draws.random() < 0.5
        return stop(name, at, (opens, opens + 40), draws.randint(1, 2), draws.randint(0, 15), cold)

    return Day.read(day(*map(any_stop, "pqrs"), capacity=3, shifts=((0, 120), (20, 150))))


def every_plan(given):
    for order in itertools.permutations(each.id for each in given.stops):
        yield from ({"A": order[:cut], "B": order[cut:]} for cut in range(len(order) + 1))


def solve(given, **options):
    return bw.solve(routes(given), **{"model": "none", **options})


def test_the_example_is_solved_to_its_optimum_and_confirmed():
    result = bw.solve(routes(TUESDAY, confirm=True), model="none")
    assert (result.status, result.stop, result.warnings) == ("answered", "solved", [])
    assert (result.state["km"], result.state["confirmed"]) == (TUESDAYS_OPTIMUM, True)
    assert not audit(TUESDAY, result.state["routes"]).faults
    assert ["more" in rival.reason for rival in result.candidates] == [False, True, True, True]


@pytest.mark.parametrize("strategy", [bw.Beam(2), bw.DepthFirst(), bw.BestFirst(), bw.MCTS()], ids=repr)
def test_every_strategy_finds_a_legal_plan(strategy):
    result = solve(TUESDAY, strategy=strategy, branches=3, budget=bw.Budget(nodes=1500))
    assert (result.status, audit(TUESDAY, result.state["routes"]).faults) == ("answered", [])


def test_a_full_search_agrees_with_trying_every_plan():
    statuses = set()
    for given in map(small_day, range(40)):
        legal = [found.km for plan in every_plan(given) if not (found := audit(given, plan)).faults]
        result = solve(given, strategy=bw.Beam(), branches=100)
        statuses.add(result.status)
        assert result.status == ("answered" if legal else "needs_review")
        assert not legal or math.isclose(result.state["km"], min(legal), abs_tol=0.001)
        unserved = [f"{name} is not served" for name in result.state["unserved"]]
        assert audit(given, result.state["routes"]).faults == unserved
    assert len(statuses) == 2


def test_ortools_agrees_with_the_audit():
    verdicts = [
        (RoutingModel(given).accepts(plan), not audit(given, plan).faults)
        for given in map(small_day, range(6))
        for plan in list(every_plan(given))[::3]
    ]
    assert set(verdicts) == {(True, True), (False, False)}


def test_confirming_without_ortools_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "ortools.constraint_solver", None)
    with pytest.raises(bw.InputError, match=r"pip install .*\[ortools\]"):
        routes(TUESDAY, confirm=True)


@pytest.mark.parametrize(
    ("stops", "plan", "fault"),
    [
        ([stop("p", (5, 0), (0, 9))], {"A": ["p"]}, "p is reached at 00:10, after its window"),
        ([stop("p", (5, 0), (31, 90), cold=True)], {"A": ["p"]}, "p is no longer cold at 00:31"),
        ([stop("p", (5, 0), service=181)], {"A": ["p"]}, "van A is back at 03:21, after its shift"),
        ([stop("p", (5, 0), pallets=4)], {"A": ["p"]}, "van A carries 4 pallets, with room for 3"),
        ([stop("p", (5, 0))], {"A": ["p"], "B": ["p"]}, "p is served 2 times"),
        ([stop("p", (5, 0))], {"A": ["p", "x"]}, "there is no stop x"),
        ([stop("p", (5, 0))], {"C": ["p"]}, "there is no van C"),
    ],
)
def test_the_audit_names_each_broken_rule(stops, plan, fault):
    assert audit(day(*stops), plan).faults == [fault]


def test_the_cold_limit_runs_from_each_vans_own_start():
    given = day(stop("p", (5, 0), (90, 90), cold=True), shifts=((0, 200), (60, 100)))
    assert solve(given).state["routes"] == {"A": [], "B": ["p"]}


def test_a_tie_goes_to_the_less_used_van():
    given = day(stop("p", (9, 0), (20, 20), pallets=2), stop("q", (-9, 0), (20, 20)), stop("r", (0, 0)))
    [with_r] = [stops for stops in solve(given).state["routes"].values() if "r" in stops]
    assert "q" in with_r


def test_an_impossible_day_gets_the_best_partial_plan_and_the_reasons():
    hopeless = [stop("far", (90, 0)), stop("big", (1, 0), pallets=9), stop("icy", (20, 0), cold=True)]
    result = solve(day(*hopeless, stop("p", (1, 1)), stop("q", (2, 2)), shifts=[(0, 200)]))
    assert (result.status, sorted(result.state["routes"]["A"])) == ("needs_review", ["p", "q"])
    assert result.state["unserved"] == {
        "far": "van A has no time for it",
        "big": "van A has no room for it",
        "icy": "van A cannot bring it while it is cold",
    }


def test_a_limit_leaves_a_partial_plan():
    result = solve(TUESDAY, budget=bw.Budget(depth=3))
    assert (result.status, result.stop, len(result.state["unserved"])) == ("needs_review", "budget", 9)


def test_a_models_bad_moves_are_rejected_and_its_good_ones_kept(serve):
    def model(asked):
        waiting = re.search(r"Still to assign: (\w+)", asked.prompt)[1]
        moves = [("ghost", "A"), (waiting, "Z"), ("p", "A"), (waiting, "B")]
        return {key: {"stop": name, "van": van} for key, (name, van) in zip(asked.fields, moves, strict=True)}

    given = day(stop("p", (5, 0), (10, 10)), stop("q", (-5, 0), (10, 10)))
    result = solve(given, branches=4, **serve(model).options)
    assert (result.status, result.state["routes"]) == ("answered", {"A": ["p"], "B": ["q"]})
    told = str(bw.read_run(result.run).nodes)
    for reason in ("no such stop", "no such van", "has a van already", "van B has no time for it"):
        assert reason in told


def test_a_model_that_only_invents_gets_no_answer_confirmed(serve):
    server = serve(lambda asked: {key: {"stop": "s99", "van": "A"} for key in asked.fields})
    result = solve(TUESDAY, **server.options)
    assert (result.status, result.state["routes"]) == ("needs_review", {"A": [], "B": []})
    assert "--model none" in result.answer


@pytest.mark.parametrize(
    ("answer", "status"),
    [("Van A: p, q; B:", "answered"), ("A: p", "no_answer"), ("A: p, q, x", "no_answer")],
)
def test_a_one_pass_plan_faces_the_same_audit(serve, answer, status):
    task = routes(day(stop("p", (1, 0)), stop("q", (2, 0)))).task
    assert (
        bw.solve(bw.baseline("direct", task), **serve(lambda _: {"answer": answer}).options).status == status
    )


def test_a_learned_scorer_beats_distance_alone_on_days_that_it_has_not_seen():
    def total_km(score):
        problems = (routes(case, score=score) for case in SOLVED[8:])
        results = [bw.solve(each, model="none", strategy=bw.Beam(2), branches=3) for each in problems]
        return sum(result.state["km"] + 100 * len(result.state["unserved"]) for result in results)

    learned = learn_scorer((case["scenario"], case["routes"]) for case in SOLVED[:8])
    assert total_km(learned) < total_km(lambda plan: -plan.km)


@pytest.mark.parametrize(
    ("solved", "cause"), [([], "nothing to learn"), ([(TUESDAY, {})], "s1 is not served")]
)
def test_a_scorer_learns_only_from_solved_days(solved, cause):
    with pytest.raises(bw.InputError, match=cause):
        learn_scorer(solved)


def test_the_drawing_has_every_leg_and_keeps_names_as_text():
    given = day(stop("<script>&", (3, 4)), stop("bell\a", (5, 0)))
    page = ElementTree.fromstring(draw(given, {"A": ["<script>&"], "B": []}))
    assert len(page.findall("{*}polyline")) == 2
    assert "<script>& 00:10" in [text.text for text in page.findall("{*}text")]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"stops": [stop("p", (1, 1)), stop("p", (2, 2))]}, "two stops are both called 'p'"),
        ({"stops": [stop("p", (1, 1), (600, 500))]}, "stops, number 1, window: it ends at 08:20, before"),
        ({"stops": [stop("p", (math.nan, 1))]}, "stops, number 1, at, number 1: Input should be a finite"),
        ({"stops": [stop("p", (1, 1), ("9am", 600))]}, "'9am' is neither a time"),
        ({"stops": [stop("p", (1, 1), cold=None) | {"colds": True}]}, "'colds' is not a key here; 'cold' is"),
        ({"stops": [stop(str(number), (1, 1)) for number in range(201)]}, "at most 200"),
        ({"cold_minutes": None}, "cold_minutes is missing"),
        ({"depot": None}, "depot is missing"),
    ],
)
def test_bad_input_is_named(change, cause):
    with pytest.raises(bw.InputError, match=cause):
        routes(json.dumps(TUESDAY | change))


@pytest.mark.parametrize("text", ["{}\n{}", '{"a":' * 100_000, "id,x,y", "[1, 2]", ""], ids=range(5))
def test_what_is_no_day_is_refused(text):
    with pytest.raises(bw.InputError, match="The day"):
        routes(text)


def test_a_day_may_be_written_in_other_ways():
    stops = [{key.title(): value for key, value in each.items()} | {"Phone": 1} for each in TUESDAY["stops"]]
    vans = [TUESDAY["vans"][0] | {"shift": ["8:00", "14:00"]}, TUESDAY["vans"][1]]
    other = Day.read({"scenario": TUESDAY | {"stops": stops, "vans": vans}})
    assert other.model_dump(exclude={"stops": {"__all__": {"phone"}}}) == Day.read(TUESDAY).model_dump()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_command_reads_a_day_and_draws_it(tmp_path, capsys, encoding):
    (saved := tmp_path / "my day.json").write_text(json.dumps(TUESDAY), encoding)
    assert main(["solve", "routes", str(saved), "--model", "none", "--width", "2", "--branches", "3"]) == 0
    assert "@ depot, . van A, + van B" in capsys.readouterr().out


def test_the_command_saves_the_drawing_and_has_the_plan_confirmed(tmp_path, capsys):
    command = ["solve", "routes", str(EXAMPLES / "day.json"), "--model", "none", "--effort", "low"]
    assert main([*command, "--confirm", "--draw", str(tmp_path / "map.svg")]) == 0
    assert "OR-Tools confirms" in capsys.readouterr().out
    assert "Tuesday" in "".join(ElementTree.parse(tmp_path / "map.svg").getroot().itertext())
    (tmp_path / "folder.svg").mkdir()
    assert main([*command, "--draw", str(tmp_path / "folder.svg")]) == 0
    assert "Cannot write" in capsys.readouterr().err


def test_a_rule_that_is_not_known_is_pointed_out():
    (warning,) = solve(day(stop("p", (1, 1)) | {"refrigerated": True}) | {"breaks": 1}).warnings
    assert "had no effect: 'breaks', 'refrigerated'" in warning
