"""What every strategy must do."""

import asyncio
import itertools
import math
import random

import pytest

import branchwise as bw

DIAMOND = {"s": "ab", "a": "c", "b": "cs", "c": "dc"}


def endless(**changes):
    return bw.Problem(**{"start": 1, "propose": lambda n: [2 * n, 2 * n + 1], "score": float, **changes})


def test_backtracks_from_what_scores_best_to_the_solution(strategy, drawn):
    graph = drawn(
        {"s": "ab", "a": "cd", "b": "e", "e": "g"}, {"a": 9, "c": 9, "d": 9, "b": 1, "e": 0}, goals="g"
    )
    result = graph.solve(strategy)
    assert (result.status, result.stop, result.state) == ("answered", "solved", "g")
    assert result.steps == ["b", "e", "g"]
    assert result.warnings == []


def test_a_start_that_is_solved_needs_no_work(strategy, drawn):
    graph = drawn(DIAMOND, goals="s")
    result = graph.solve(strategy)
    assert (result.status, result.state, result.steps, graph.expanded) == ("answered", "s", [], [])


def test_a_start_that_is_invalid_collapses(strategy, drawn):
    graph = drawn(DIAMOND, invalid="s")
    result = graph.solve(strategy)
    assert (result.status, result.stop, graph.expanded) == ("no_answer", "collapsed", [])


def test_a_start_with_no_steps_has_no_answer(strategy, drawn):
    result = drawn({}).solve(strategy)
    assert (result.status, result.stop, result.state) == ("no_answer", "exhausted", None)


def test_merges_and_cycles_cost_nothing_twice(strategy, drawn, stored):
    graph = drawn(DIAMOND, {"a": 1, "b": 2, "c": 5, "d": 3})
    result = graph.solve(strategy)
    assert (result.status, result.stop, result.state) == ("needs_review", "exhausted", "c")
    assert sorted(graph.expanded) == sorted(graph.checked) == list("abcds")
    assert sorted(graph.scored) == list("abcd")
    nodes = stored(result)
    assert sorted(nodes["c"]["parents"]) == [nodes["a"]["id"], nodes["b"]["id"]]


def test_an_invalid_state_is_never_scored_expanded_or_chosen(strategy, drawn):
    graph = drawn({"s": "xa", "x": "g"}, {"x": 99, "a": 1}, goals="g", invalid="x")
    result = graph.solve(strategy)
    assert (result.status, result.state) == ("needs_review", "a")
    assert "x" not in graph.scored + graph.expanded
    assert (result.candidates[-1].status, result.candidates[-1].reason) == ("pruned", "against the rules")


def test_a_tree_that_is_all_pruned_collapses(strategy, drawn):
    result = drawn({"s": "ab", "a": "c"}, {"a": 1}, invalid="bc").solve(strategy)
    assert (result.status, result.stop) == ("needs_review", "collapsed")


def test_the_threshold_prunes_low_scores_and_spares_unknown_ones(strategy, drawn, stored):
    graph = drawn({"s": "abu", "a": "g"}, {"a": 0.1, "b": 0.3}, goals="g")
    result = graph.solve(strategy, prune_below=0.3)
    assert sorted(graph.expanded) == list("bsu")
    assert stored(result)["a"]["reason"] == "scored below 0.3"


@pytest.mark.parametrize("judged", [False, True])
@pytest.mark.parametrize("winner", "gh")
def test_the_best_solution_may_come_from_any_depth(strategy, drawn, judged, winner):
    graph = drawn({"s": "ga", "a": "b", "b": "h"}, {"a": 0, "b": 0, "g": 1, "h": 1} | {winner: 2}, goals="gh")
    result = bw.solve(graph.problem(judged), strategy=strategy, until="best")
    assert (result.status, result.stop, result.state) == ("answered", "solved", winner)


def test_the_first_solution_ends_the_search(strategy, drawn):
    graph = drawn({"s": "ag", "a": "h"}, goals="gh")
    assert graph.solve(strategy).state == "g"
    assert (graph.expanded, graph.scored) == (["s"], [])


@pytest.mark.parametrize("score", [None, -1e300, math.inf, -math.inf, math.nan, 7])
def test_any_score_will_do(strategy, drawn, score):
    graph = drawn(
        {"s": "ab", "a": "cd", "d": "e", "e": "g"}, {"a": score, "b": 0.5, "d": score, "e": -3}, goals="g"
    )
    assert graph.solve(strategy).state == "g"


def test_the_limit_on_nodes_holds_and_keeps_the_best_so_far(strategy, stored):
    result = bw.solve(endless(), strategy=strategy, budget=bw.Budget(nodes=20))
    nodes = stored(result).values()
    assert (result.status, result.stop, len(nodes)) == ("needs_review", "budget", 20)
    assert result.state == max(node["score"] or 0 for node in nodes)


def test_the_limit_on_depth_holds(strategy, stored):
    result = bw.solve(endless(), strategy=strategy, budget=bw.Budget(depth=3))
    assert (result.stop, result.state, len(stored(result))) == ("budget", 15, 15)
    assert result.warnings == ["Stopped at the limit on depth (3)."]


def test_an_endless_generator_is_read_only_as_far_as_needed(strategy, stored):
    problem = endless(propose=lambda n: itertools.count(10 * n))
    result = bw.solve(problem, strategy=strategy, branches=2, budget=bw.Budget(depth=2))
    assert set(stored(result)) == {"1", "10", "11", "100", "101", "110", "111"}


def test_a_state_met_again_nearer_the_root_is_reopened(strategy, drawn):
    edges = {"s": "az", "a": "b", "b": "c", "z": "c", "c": "d", "d": "e", "e": "g"}
    graph = drawn(edges, {"a": 9, "b": 9, "c": 9, "d": 9, "e": 9, "z": 0}, goals="g")
    assert graph.solve(strategy, budget=bw.Budget(depth=5)).steps == list("zcdeg")
    assert len(graph.expanded) == len(set(graph.expanded))


@pytest.mark.parametrize("key", [{}, {"key": str}], ids=["by state", "by key"])
def test_a_grid_full_of_shortcuts_is_searched_to_the_limit_on_depth(strategy, stored, key):
    def neighbours(cell):
        around = [(cell[0] + x, cell[1] + y) for x, y in ((0, 1), (1, 0), (0, -1), (-1, 0))]
        return [each for each in around if min(each) >= 0 and max(each) < 12]

    problem = bw.Problem((0, 0), neighbours, score=lambda cell: (7 * cell[0] - cell[1]) % 5, **key)
    cells = stored(bw.solve(problem, strategy=strategy, budget=bw.Budget(depth=20)))
    assert set(cells) == {str((x, y)) for x in range(12) for y in range(12) if x + y <= 20}


def test_a_failure_costs_one_branch(strategy, drawn):
    graph = drawn({"s": "ab", "b": "c", "c": "g"}, {"a": 9}, goals="g")
    problem = graph.problem(propose=lambda state: list(graph.edges[state]))
    result = bw.solve(problem, strategy=strategy, until="best")
    assert (result.status, result.warnings) == ("answered", ["`propose` raised KeyError: 'a'"])


def test_timing_does_not_change_a_search(strategy, stored):
    async def score(n):
        for _ in range(random.randrange(5)):
            await asyncio.sleep(0)
        return n % 3

    runs = [bw.solve(endless(score=score), strategy=strategy, budget=bw.Budget(nodes=40)) for _ in range(2)]
    assert stored(runs[0]) == stored(runs[1])


def test_resuming_repeats_nothing_and_ends_as_one_run_would(strategy, stored):
    paid = []

    async def propose(n, ctx):
        return await ctx.once(n, lambda: paid.append(n) or [2 * n, 2 * n + 1])

    problem, whole = endless(propose=propose), bw.Budget(nodes=25)
    first = bw.solve(problem, strategy=strategy, budget=bw.Budget(nodes=9))
    resumed = bw.solve(problem, strategy=strategy, budget=whole, resume=first.run)
    assert len(paid) == len(set(paid))
    assert resumed.run == first.run
    assert stored(resumed) == stored(bw.solve(problem, strategy=strategy, budget=whole))


def test_a_stall_ends_the_search_with_the_best_so_far(strategy):
    problem = endless(propose=lambda n: [n + 1], score=lambda n: -abs(n - 4))
    result = bw.solve(problem, strategy=strategy, controls=bw.Controls(patience=2))
    assert (result.status, result.stop, result.state) == ("needs_review", "stalled", 4)


def test_a_score_may_carry_a_verdict(strategy, drawn):
    verdicts = {"x": bw.Verdict.INVALID, "g": bw.Verdict.SOLVED}
    graph = drawn({"s": "xa", "x": "h", "a": "g"}, goals="h")
    problem = graph.problem(score=lambda state: bw.Score(1, verdict=verdicts.get(state, bw.Verdict.OPEN)))
    assert bw.solve(problem, strategy=strategy).steps == ["a", "g"]


def test_a_lazy_problem_pays_for_no_score_where_there_is_no_choice(strategy, drawn):
    graph = drawn({"s": "a", "a": "b", "b": "g"}, goals="g")
    assert bw.solve(graph.problem(lazy=True), strategy=strategy).state == "g"
    assert graph.scored == []


def test_a_lazy_problem_still_scores_its_best_so_far(strategy, drawn):
    graph = drawn({"s": "a", "a": "bc"}, {"b": 1, "c": 2})
    result = bw.solve(graph.problem(lazy=True), strategy=strategy, budget=bw.Budget(depth=2))
    assert (result.state, sorted(graph.scored)) == ("c", ["b", "c"])
