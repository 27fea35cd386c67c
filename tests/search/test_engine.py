"""The functions and states that a problem may use, and what becomes of bad ones."""

import asyncio
import json
import threading
from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest

import branchwise as bw

HANG_GUARD = 20


def three(n):
    return bw.Verdict.SOLVED if n == 3 else bw.Verdict.OPEN


def plain(n):
    return [n + 1]


def generator(n):
    yield n + 1


async def coroutine(n):
    return [n + 1]


async def async_generator(n):
    yield n + 1


def with_context(n, ctx):
    return ctx.once(n, lambda: [n + 1])


def generator_with_context(n, ctx):
    yield ctx.once(n, lambda: n + 1)


async def coroutine_with_context(n, ctx):
    return await ctx.once(n, lambda: [n + 1])


async def async_generator_with_context(n, ctx):
    yield await ctx.once(n, lambda: n + 1)


class Stepper:
    async def __call__(self, n):
        return {n + 1}


@pytest.mark.parametrize("seconds", [None, 600])
@pytest.mark.parametrize(
    "propose",
    [
        plain,
        generator,
        coroutine,
        async_generator,
        with_context,
        generator_with_context,
        coroutine_with_context,
        async_generator_with_context,
        Stepper(),
        partial(coroutine),
        lambda n: coroutine(n),
        lambda n, step=1: range(n + step, n + step + 1),
    ],
)
def test_every_form_of_function_proposes(propose, seconds):
    result = bw.solve(bw.Problem(0, propose, three), budget=bw.Budget(seconds=seconds))
    assert (result.status, result.steps, result.warnings) == ("answered", ["1", "2", "3"], [])


@pytest.mark.parametrize("role", ["propose", "check", "score"])
@pytest.mark.parametrize("threaded", [False, True])
def test_the_work_of_a_level_is_concurrent(drawn, role, threaded):
    graph = drawn({"s": "abc"})
    work, tasks, threads = getattr(graph, role), asyncio.Barrier(3), threading.Barrier(3)

    async def meet_as_tasks(state):
        if state != "s":
            await asyncio.wait_for(tasks.wait(), HANG_GUARD)
        return work(state)

    def meet_as_threads(state, ctx):
        if state != "s":
            threads.wait(HANG_GUARD)
        return work(state)

    result = bw.solve(graph.problem(**{role: meet_as_threads if threaded else meet_as_tasks}))
    assert (result.stop, result.warnings) == ("exhausted", [])


@dataclass
class Board:
    cells: list


@pytest.mark.parametrize(
    "make",
    [
        lambda n: [n],
        lambda n: {"n": [n]},
        lambda n: {n},
        lambda n: ([n],),
        lambda n: Board([n]),
        np.atleast_1d,
    ],
)
@pytest.mark.parametrize("keyed", [False, True])
def test_unhashable_states_and_keys_merge(make, keyed):
    key = {"key": lambda state: state} if keyed else {}
    result = bw.solve(bw.Problem(make(0), lambda _: [make(1), make(1), make(0)], **key))
    assert (result.stop, len(bw.read_run(result.run).nodes)) == ("exhausted", 2)
    assert json.loads(json.dumps(result.to_json()))["state"] is not None


def test_the_result_holds_the_state_itself():
    goal = Board([1])
    assert bw.solve(bw.Problem(Board([]), lambda _: [goal])).state is goal


def test_a_state_that_json_cannot_hold_costs_no_result():
    loop = Board([])
    loop.cells.append(loop)
    result = bw.solve(bw.Problem(Board([]), lambda _: [loop], key=id))
    assert result.state is loop
    assert bw.read_run(result.run).result.state == "Board(cells=[...])"


def test_a_key_says_which_states_are_one(stored):
    result = bw.solve(bw.Problem("", lambda _: ["ab", "ba", "c"], key=sorted))
    assert set(stored(result)) == {"", "ab", "c"}


def test_a_score_keeps_its_grounds(stored):
    cited = bw.Citation("notes.md", "line 1", "It rained.")
    scores = {"a": bw.Score(2, "wet", (cited,), {"risk": 1}), "b": (1, "dry"), "c": np.float32(0), "d": None}
    result = bw.solve(bw.Problem("s", lambda _: [*scores], score=scores.get))
    ranked = [(each.thought, each.score, each.reason, each.citations) for each in result.candidates]
    assert ranked == [("a", 2, "wet", ["e1"]), ("b", 1, "dry", []), ("c", 0, "", []), ("d", None, "", [])]
    assert result.citations[0].quote == "It rained."
    assert stored(result)["a"]["parts"] == {"risk": 1}


def test_a_judge_may_answer_by_index_and_leave_some_unknown(drawn):
    result = bw.solve(drawn({"s": "abc"}).problem(judged=True, judge=lambda _: {2: 5, 0: 1}))
    assert [(each.thought, each.score) for each in result.candidates] == [("c", 5), ("a", 1), ("b", None)]


def test_a_score_cannot_overrule_a_check(drawn):
    problem = drawn({"s": "g"}, goals="g").problem(score=lambda _: bw.Score(-9, verdict=bw.Verdict.INVALID))
    assert bw.solve(problem, until="best", prune_below=0).status == "answered"


def test_without_scores_no_branch_is_dropped():
    problem = bw.Problem(
        "", lambda word: [word + letter for letter in "abcdefgh"], lambda word: three(word.count("h"))
    )
    assert bw.solve(problem).state == "hhh"


def broken(*_):
    raise RuntimeError("no")


@pytest.mark.parametrize(("role", "status"), [("check", "pruned"), ("score", "evaluated")])
def test_a_function_that_raises_affects_only_its_own_node(drawn, stored, role, status):
    graph = drawn({"s": "ab", "b": "g"}, goals="g")
    work = getattr(graph, role)
    result = bw.solve(graph.problem(**{role: lambda state: broken() if state == "a" else work(state)}))
    node = stored(result)["a"]
    assert (result.status, node["status"], node["score"]) == ("answered", status, None)
    assert result.warnings == [node["reason"]] == [f"`{role}` raised RuntimeError: no"]


def test_a_judge_that_raises_leaves_its_rivals_unknown(drawn):
    result = bw.solve(drawn({"s": "ab", "b": "g"}, goals="g").problem(judged=True, judge=broken))
    assert (result.state, result.warnings) == ("g", ["`judge` raised RuntimeError: no"])


def test_a_function_whose_own_task_is_cancelled_does_not_cancel_the_run(drawn):
    async def score(_):
        doomed = asyncio.create_task(asyncio.sleep(HANG_GUARD))
        doomed.cancel()
        await doomed

    assert bw.solve(drawn({"s": "a", "a": "g"}, goals="g").problem(score=score)).status == "answered"


def test_a_search_that_failures_ended_says_so():
    result = bw.solve(bw.Problem(0, broken))
    assert (result.status, result.stop) == ("no_answer", "error")


def test_many_failures_make_few_warnings():
    result = bw.solve(bw.Problem(0, lambda n: [] if n else range(50), score=lambda n: {}[n]))
    assert len(result.warnings) == 3


def test_a_label_that_raises_costs_no_search():
    result = bw.solve(bw.Problem(0, plain, three, describe=broken))
    assert (result.state, result.warnings) == (3, ["`describe` raised RuntimeError."])


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"propose": lambda _: "abc"}, {}, "`propose` must return several states"),
        ({"propose": lambda _: 5}, {}, "`propose` must return several states"),
        ({"propose": None}, {}, "`propose` must be a function"),
        ({"check": lambda _: True}, {}, "`check` must return a Verdict"),
        ({"score": lambda _: "high"}, {}, "A score must be a number"),
        ({"judge": lambda _: [1, 2]}, {}, "`judge` must return 1 scores"),
        ({"judge": len, "score": float}, {}, "not both"),
        ({"conclude": lambda _: "done"}, {}, "`conclude` must return a Conclusion"),
        ({"conclude": lambda _: bw.Conclusion(status="done")}, {}, "The status must be"),
        ({}, {"until": "last"}, "`until` must be"),
        ({}, {"branches": 0}, "number of branches"),
        ({}, {"prune_below": "low"}, "`prune_below` must be a number"),
        ({}, {"prune_below": float("nan")}, "`prune_below` must be a number"),
        ({}, {"strategy": bw.Beam}, "`strategy` must be"),
        ({}, {"budget": {"depth": 3}}, "`budget` must be"),
        ({}, {"controls": {"explore": 1}}, "`controls` must be"),
        ({}, {"resume": "nothing"}, "There is no run"),
        ({}, {"resume": 7}, "`resume` must be a run's id"),
        ({"describe": coroutine}, {}, "`describe` must be a plain function"),
    ],
)
def test_bad_input_is_explained(changes, options, message):
    with pytest.raises(bw.InputError, match=message):
        bw.solve(bw.Problem(**{"start": 0, "propose": plain, "check": three} | changes), **options)


@pytest.mark.parametrize("limit", [{"nodes": 0}, {"depth": -1}, {"calls": 1.5}, {"seconds": "5"}])
def test_a_bad_limit_is_refused(limit):
    with pytest.raises(bw.InputError, match="The limit on"):
        bw.Budget(**limit)


@pytest.mark.parametrize(
    "propose", [lambda n, ctx: next(iter(())), lambda n, ctx: ctx.once(n, iter(()).__next__)]
)
def test_stop_iteration_on_a_thread_is_a_failure_and_no_hang(propose):
    result = bw.solve(bw.Problem(0, propose), budget=bw.Budget(seconds=HANG_GUARD))
    assert (result.stop, "StopIteration" in result.warnings[0]) == ("error", True)


@pytest.mark.parametrize("score", [lambda n: (n, None), lambda n: 10 ** (200 * n)])
def test_a_score_may_have_no_reason_or_be_too_large_for_a_float(score):
    assert bw.solve(bw.Problem(0, lambda n: [] if n else [1, 2], score=score)).state == 2
