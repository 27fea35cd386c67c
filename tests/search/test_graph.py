import pytest
from hypothesis import given
from hypothesis import strategies as st
from scripted import anything

import branchwise as bw

# A state is (what to add up, the sum or None).


def halves(task):
    numbers, _ = task
    middle = len(numbers) // 2
    return [(numbers[:middle], None), (numbers[middle:], None)] if middle else []


def add(states):
    (numbers, _), *parts = states
    return [(numbers, sum(total for _, total in parts))]


def adding(numbers, calls=None, **fields):
    def propose(state):
        if calls is not None:
            calls.append(state)
        return [(state[0], sum(state[0]))]

    def score(state):
        return -abs(state[1] - sum(state[0]))

    return bw.Problem(**{"start": (tuple(numbers), None), "propose": propose, "score": score} | fields)


GRAPH = bw.Graph(halves, add, enough=0)


@given(st.lists(st.integers(0, 3), min_size=1, max_size=12))
def test_the_answer_is_the_whole_and_no_part_is_solved_twice(numbers):
    calls = []
    result = bw.solve(adding(numbers, calls), strategy=GRAPH, model="none")
    assert (result.state, result.stop) == ((tuple(numbers), sum(numbers)), "exhausted")
    assert len(calls) == len(set(numbers))


def test_a_combination_is_stored_with_all_its_parents():
    result = bw.solve(adding([1, 2]), strategy=GRAPH, model="none")
    nodes = bw.read_run(result.run).nodes
    (combined,) = (node for node in nodes.values() if node["thought"] == "((1, 2), 3)")
    parents = {nodes[parent]["thought"] for parent in combined["parents"]}
    assert parents == {"((1, 2), None)", "((1,), 1)", "((2,), 2)"}


def test_a_part_that_is_needed_at_two_levels_is_solved_first_and_once():
    combined = []

    def combine(states):
        combined.append(n := states[0][0])
        return [(n, states[1][1] + states[2][1])]

    graph = bw.Graph(lambda task: [(task[0] - k, None) for k in (1, 2) if task[0] > 2], combine, enough=0)
    problem = bw.Problem((30, None), lambda task: [(task[0], 1)], score=lambda state: 0)
    assert bw.solve(problem, strategy=graph, model="none").state == (30, 832040)
    assert sorted(combined) == list(range(3, 31))


def test_refining_keeps_the_best_and_stops_when_it_is_enough():
    offers, seen = iter([5, 1, 8, 9, 99]), []

    def propose(state):
        seen.append(state)
        return [next(offers)]

    graph = bw.Graph(lambda task: [], add, rounds=10, enough=9)
    assert bw.solve(bw.Problem(0, propose, score=float), strategy=graph, model="none").state == 9
    assert seen == [0, 5, 5, 8]


def test_a_judge_compares_each_tasks_attempts_apart_and_a_later_loser_does_not_win():
    def judge(rivals):
        assert len({numbers for numbers, _ in rivals}) == 1
        return [-abs(total - sum(numbers)) for numbers, total in rivals]

    def propose(state):
        return [(state[0], sum(state[0]) + slip) for slip in ((1, 0) if state[1] is None else (7,))]

    result = bw.solve(
        adding([1, 2, 3], propose=propose, score=None, judge=judge), strategy=bw.Graph(halves, add)
    )
    assert (result.state, result.warnings) == (((1, 2, 3), 6), [])


@pytest.mark.parametrize(
    ("budget", "state"), [(bw.Budget(nodes=9), None), (bw.Budget(depth=3), ((1, 2, 3, 4), 10))]
)
def test_at_a_limit_a_part_is_not_passed_off_as_the_answer(budget, state):
    result = bw.solve(adding([1, 2, 3, 4]), strategy=GRAPH, budget=budget, model="none")
    assert (result.state, result.stop) == (state, "budget")


def test_its_steps_are_metered_and_resumed(serve):
    async def combine(states, ctx):
        await ctx.ask(f"Add {states}")
        return add(states)

    server, graph = serve(anything), bw.Graph(halves, combine, enough=0)
    first = bw.solve(adding(range(8)), strategy=graph, budget=bw.Budget(calls=5), **server.options)
    assert (first.stop, len(server.asked)) == ("budget", 5)
    second = bw.solve(adding(range(8)), strategy=graph, resume=first.run, **server.options)
    assert (second.state[1], second.usage.calls, len(server.asked)) == (28, 7, 7)


def test_a_task_whose_combining_fails_is_tried_whole():
    def broken(states):
        raise KeyError("oops")

    result = bw.solve(adding([1, 2]), strategy=bw.Graph(halves, broken), model="none")
    assert result.state == ((1, 2), 3)
    assert "`broken` raised KeyError" in result.warnings[0]


def test_splitting_for_ever_is_refused():
    with pytest.raises(bw.InputError, match="smaller"):
        bw.solve(adding([1]), strategy=bw.Graph(lambda task: [task], add), model="none")


@pytest.mark.parametrize("bad", [{"rounds": 0}, {"split": None}, {"split_again": 3}, {"enough": "high"}])
def test_bad_settings_are_refused(bad):
    with pytest.raises(bw.InputError):
        bw.Graph(**{"split": halves, "combine": add} | bad)
