"""Every strategy against exhaustive search, on small random graphs with cycles."""

from itertools import pairwise

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import branchwise as bw

NAMES = "sabcdefghij"
names = st.sampled_from(NAMES)
graphs = st.fixed_dictionaries(
    {
        "edges": st.fixed_dictionaries({name: st.lists(names, min_size=1, max_size=3) for name in NAMES}),
        "scores": st.fixed_dictionaries({name: st.integers(-9, 9) for name in NAMES}),
        "goals": st.sets(st.sampled_from(NAMES[1:]), max_size=3),
        "invalid": st.sets(st.sampled_from(NAMES[1:]), max_size=2),
    }
)
depths = st.integers(1, 6)
# Examples share their fixtures, which is harmless: each makes a run of its own.
examples = settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])


def distances(graph, depth):
    """The fewest steps to each state within `depth` of the start, by trying every path."""
    found = {}

    def walk(state, steps):
        found[state] = min(steps, found.get(state, steps))
        if steps < depth and state not in graph.goals | graph.invalid:
            for child in graph.edges[state]:
                walk(child, steps + 1)

    walk("s", 0)
    return found


def solutions(graph, depth):
    return (distances(graph, depth).keys() & graph.goals) - graph.invalid


def is_legal(graph, path, depth):
    return len(path) <= depth + 1 and all(child in graph.edges[parent] for parent, child in pairwise(path))


@examples
@given(graphs, depths, st.booleans(), st.booleans())
def test_finds_a_solution_whenever_there_is_one(strategy, drawn, parts, depth, judged, lazy):
    graph = drawn(**parts)
    result = bw.solve(graph.problem(judged, lazy=lazy), strategy=strategy, budget=bw.Budget(depth=depth))
    assert (result.status == "answered") == bool(solutions(graph, depth))
    assert result.status != "answered" or result.state in solutions(graph, depth)
    assert is_legal(graph, ["s", *result.steps], depth)


@examples
@given(graphs, depths)
def test_visits_each_state_in_reach_once_and_picks_the_best(strategy, drawn, parts, depth):
    graph = drawn(**parts)
    result = graph.solve(strategy, until="best", budget=bw.Budget(depth=depth))
    reachable = distances(graph, depth)
    assert sorted(graph.checked) == sorted(reachable)
    assert len(set(graph.expanded)) == len(graph.expanded)
    assert len(set(graph.scored)) == len(graph.scored)
    rivals = solutions(graph, depth) or reachable.keys() - graph.invalid - {"s"}
    assert graph.scores.get(result.state) == max(map(graph.scores.get, rivals), default=None)


@examples
@given(graphs, depths)
def test_a_state_that_holds_its_path_never_outgrows_the_depth(strategy, drawn, stored, parts, depth):
    graph = drawn(**parts)
    problem = graph.problem(
        propose=lambda path: [path + step for step in graph.propose(path[-1])],
        check=lambda path: graph.check(path[-1]),
        score=lambda path: graph.score(path[-1]),
        key=lambda path: path[-1],
    )
    result = bw.solve(problem, strategy=strategy, until="best", budget=bw.Budget(depth=depth))
    nodes = stored(result)
    assert sorted(path[-1] for path in nodes) == sorted(distances(graph, depth))
    assert all(is_legal(graph, path, depth) for path in nodes)
    assert all(len(set(node["parents"])) == len(node["parents"]) for node in nodes.values())


@examples
@given(graphs)
def test_breadth_first_finds_a_shortest_solution(drawn, parts):
    graph = drawn(**parts)
    result = graph.solve(bw.Beam(), budget=bw.Budget(depth=6))
    lengths = [distances(graph, 6)[goal] for goal in solutions(graph, 6)]
    assert (len(result.steps) if result.status == "answered" else None) == min(lengths, default=None)


@pytest.mark.parametrize("across", [bw.BestFirst(), bw.BestFirst(2), bw.MCTS()], ids=repr)
@examples
@given(graphs)
def test_an_anchored_judge_searches_as_its_true_scores_would(drawn, across, parts):
    by_score, by_judge = (drawn(**parts | {"goals": ()}) for _ in range(2))
    results = by_score.solve(across), bw.solve(by_judge.problem(judged=True), strategy=across)
    assert by_judge.expanded == by_score.expanded
    assert results[0].state == results[1].state
