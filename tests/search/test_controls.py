import time

import pytest

import branchwise as bw

WITH_A_WIDTH = pytest.mark.parametrize("kind", [bw.Beam, bw.DepthFirst, bw.BestFirst])
PLANS = {"restart the server": 9, "restart the server now": 8, "restart that server": 7, "roll back": 6}


def first_tried(drawn, scores, strategy, count, **controls):
    graph = drawn({"s": list(scores)}, scores)
    graph.solve(strategy, controls=bw.Controls(**controls))
    return graph.expanded[1 : 1 + count]


@WITH_A_WIDTH
def test_an_exploration_slot_goes_to_the_unusual(drawn, kind):
    assert first_tried(drawn, PLANS, kind(1), 2, explore=1) == ["restart the server", "roll back"]


@WITH_A_WIDTH
def test_an_exploration_slot_goes_first_to_the_unknown(drawn, kind):
    tried = first_tried(drawn, PLANS | {"restart the server twice": None}, kind(1), 2, explore=1)
    assert tried == ["restart the server", "restart the server twice"]


@pytest.mark.parametrize("chosen", [bw.Beam(2), bw.DepthFirst(), bw.BestFirst()], ids=repr)
def test_diversity_puts_a_different_branch_before_a_near_copy(drawn, chosen):
    assert first_tried(drawn, PLANS, chosen, 2) == ["restart the server", "restart the server now"]
    assert first_tried(drawn, PLANS, chosen, 2, diversity=5) == ["restart the server", "roll back"]


def test_diversity_steers_mcts(drawn):
    greedy = bw.MCTS(exploration=0, rollout=0, seed=1)
    tried = first_tried(drawn, PLANS, greedy, 4, diversity=50)
    assert tried.index("roll back") < tried.index("restart the server now")


def test_diversity_leaves_the_reported_scores_alone(drawn):
    result = drawn({"s": list(PLANS)}, PLANS).solve(bw.Beam(2), controls=bw.Controls(diversity=5))
    assert {each.thought: each.score for each in result.candidates} == PLANS


def test_similarity_needs_no_spaces(drawn):
    plans = {"重启服务器": 9, "立即重启服务器": 8, "回滚版本": 7}
    assert first_tried(drawn, plans, bw.Beam(2), 2, diversity=5) == ["重启服务器", "回滚版本"]


def test_a_similarity_of_ones_own(drawn):
    tried = first_tried(
        drawn, {2: 9, 4: 8, 5: 7}, bw.Beam(2), 2, diversity=5, similarity=lambda a, b: a % 2 == b % 2
    )
    assert tried == [2, 5]


@pytest.mark.parametrize("kind", [bw.Beam, bw.DepthFirst])
@pytest.mark.parametrize(("leader", "tried"), [(9, "au"), (6, "abu")])
def test_the_width_narrows_when_one_branch_clearly_leads(drawn, kind, leader, tried):
    assert first_tried(drawn, {"a": leader, "b": 5, "c": 1, "u": None}, kind(4), 4, margin=2) == list(tried)


def test_best_first_keeps_for_later_what_the_margin_passes_over(drawn):
    graph = drawn({"s": "ab", "a": "c"}, {"a": 9, "b": 1, "c": 9})
    graph.solve(bw.BestFirst(2), controls=bw.Controls(margin=2))
    assert graph.expanded == list("sacb")


@pytest.mark.parametrize(("normalise", "order"), [(False, "sabcde"), (True, "sadbec")])
def test_normalising_lets_a_deep_branch_compete_when_scores_fall_with_depth(drawn, normalise, order):
    graph = drawn({"s": "abc", "a": "de"}, {"a": -1, "b": -2, "c": -3, "d": -11, "e": -12})
    graph.solve(bw.BestFirst(), controls=bw.Controls(normalise=normalise))
    assert "".join(graph.expanded) == order


def climb(scores, **controls):
    problem = bw.Problem(0, lambda n: [n + 1] if n < len(scores) else [], score=lambda n: scores[n - 1])
    result = bw.solve(problem, controls=bw.Controls(**controls))
    return result.stop, result.state


def test_patience_outlasts_a_plateau_no_longer_than_itself():
    scores = [1, 2, 2, 2, 3]
    assert climb(scores, patience=2) == ("stalled", 4)
    assert climb(scores, patience=3) == ("exhausted", 5)


def test_a_search_stops_when_the_gain_falls_below_its_cost():
    scores = [0, 8, 12, 14, 15, 15.5]
    assert climb(scores, step_cost=3) == ("stalled", 4)
    assert climb(scores, step_cost=0.1) == ("exhausted", 6)


def test_unknown_scores_are_no_stall():
    assert climb([None] * 4, patience=1)[0] == "exhausted"


def test_a_stall_is_measured_against_an_anchor_when_there_is_a_judge(drawn):
    graph = drawn({"s": "a", "a": "b", "b": "c", "c": "d"}, {"a": 1, "b": 2, "c": 0, "d": 9})
    result = bw.solve(graph.problem(judged=True), controls=bw.Controls(patience=1))
    assert graph.judged == [["a"], ["b", "a"], ["c", "b"]]
    assert (result.stop, result.state) == ("stalled", "b")


def test_a_stall_keeps_a_solution(drawn):
    graph = drawn({"s": "ga", "a": "b", "b": "c"}, {"g": 5, "a": 1, "b": 1}, goals="g")
    result = graph.solve(until="best", controls=bw.Controls(patience=1))
    assert (result.status, result.stop, result.state) == ("answered", "stalled", "g")


@pytest.mark.parametrize(
    ("chosen", "control"),
    [
        (bw.MCTS(), "explore"),
        (bw.MCTS(), "margin"),
        (bw.Beam(2), "normalise"),
        (bw.DepthFirst(order="proposals"), "diversity"),
    ],
)
def test_a_control_that_can_do_nothing_is_named(drawn, chosen, control):
    result = drawn({"s": "a"}).solve(chosen, controls=bw.Controls(**{control: 1}))
    assert result.warnings == [f"`{control}` has no effect on this search."]


def test_a_threshold_without_scores_is_named():
    result = bw.solve(bw.Problem(0, lambda _: []), prune_below=0.5)
    assert result.warnings == ["`prune_below` has no effect on this search."]


@pytest.mark.parametrize(
    "bad", [{"explore": -1}, {"diversity": -1}, {"margin": "2"}, {"patience": 0}, {"similarity": 1}]
)
def test_bad_controls_are_refused(bad):
    with pytest.raises(bw.InputError):
        bw.Controls(**bad)


@pytest.fixture
def short_of_time(monkeypatch):
    """A budget whose time counts as short from the start, so that no test waits for it."""
    monkeypatch.setattr("branchwise.search.deadline.DeadlineWatch.is_short", lambda *_: True)
    return bw.Budget(seconds=60)


def test_when_time_is_short_one_linear_pass_goes_first(strategy, drawn, short_of_time):
    graph = drawn({"s": "ab", "a": "cd", "b": "ef", "f": "g"}, {"a": 1, "b": 2, "e": 1, "f": 2}, goals="g")
    result = graph.solve(strategy, budget=short_of_time)
    assert (result.state, graph.expanded) == ("g", list("sbf"))
    assert result.warnings == ["Time ran short, so the search fell back to one linear pass."]


def test_time_left_after_a_linear_pass_that_failed_is_not_wasted(strategy, drawn, short_of_time):
    graph = drawn(
        {"s": "ab", "b": "cd", "c": "e", "d": "f", "f": "g"}, {"a": 1, "b": 2, "c": 2, "d": 1}, goals="g"
    )
    assert graph.solve(strategy, budget=short_of_time).state == "g"
    assert len(graph.expanded) == len(set(graph.expanded))


@pytest.fixture
def one_second_a_step(monkeypatch):
    """Moves the clock on instead of waiting, as if one model answered one request at a time."""
    real, skipped = time.monotonic, []
    monkeypatch.setattr(time, "monotonic", lambda: real() + len(skipped))

    async def propose(word):
        skipped.append(word)
        return [word + "0", word + "1"]

    return propose


@pytest.mark.parametrize("seconds", [60, 100, 130, 500])
def test_a_linear_pass_reaches_a_depth_that_the_search_could_not(one_second_a_step, seconds):
    problem = bw.Problem("", one_second_a_step, lambda word: bw.Verdict("solved" if word[13:] else "open"))
    result = bw.solve(problem, budget=bw.Budget(seconds=seconds))
    assert result.status == "answered"
    assert "linear pass" in result.warnings[0]


def test_a_search_that_will_just_finish_is_left_alone(one_second_a_step):
    problem = bw.Problem("", one_second_a_step, score=len)
    result = bw.solve(problem, strategy=bw.Beam(1), budget=bw.Budget(seconds=25, depth=20))
    assert result.warnings == ["Stopped at the limit on depth (20)."]


def test_ample_time_changes_nothing(drawn):
    assert drawn({"s": "a", "a": "g"}, goals="g").solve(budget=bw.Budget(seconds=600)).warnings == []
