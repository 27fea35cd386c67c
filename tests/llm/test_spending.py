"""What was paid for is kept, and a limit is reported, however a problem's functions are written."""

import asyncio
from contextlib import suppress
from itertools import count
from typing import Literal

import pytest
from scripted import anything

import branchwise as bw


def yielding(state, ctx):
    while True:
        yield ctx.ask("Go")


async def yielding_async(state, ctx):
    while True:
        yield await ctx.ask("Go")


async def in_a_task_group(state, ctx):
    async with asyncio.TaskGroup() as group:
        step = group.create_task(ctx.ask("Go"))
    return [step.result()]


def catching_everything(state, ctx):
    with suppress(Exception):
        return [ctx.ask("Go")]


@pytest.mark.parametrize("propose", [yielding, yielding_async, in_a_task_group, catching_everything])
def test_a_limit_is_named_and_loses_no_step(serve, propose):
    result = bw.solve(bw.Problem("", propose), budget=bw.Budget(calls=3), **serve(anything).options)
    assert (result.stop, result.warnings) == ("budget", ["Stopped at the limit on calls (3)."])
    assert len(bw.read_run(result.run).nodes) == 1 + 3


def test_a_task_group_does_not_hide_a_missing_model():
    with pytest.raises(bw.InputError, match="needs a model"):
        bw.solve(bw.Problem("", in_a_task_group), model="none")


def test_nodes_that_share_a_request_get_their_own_samples_back_on_resuming(serve):
    async def propose(state, ctx):
        if not state:
            return ["a", "b"]
        if state != first:
            await served.wait()
        word = await ctx.ask("Say a word")
        served.set()
        return [await ctx.ask(f"{state} said {word}")]

    server, steps, run = serve(anything), [], None
    for first in "ba":  # noqa: B007 - the order of the shared request is reversed
        served = asyncio.Event()
        result = bw.solve(bw.Problem("", propose), budget=bw.Budget(depth=2), resume=run, **server.options)
        steps.append(result.steps)
        run = result.run
    assert (steps[0], len(server.asked)) == (steps[1], 4)


def test_a_run_is_not_resumed_as_another_problem():
    first = bw.solve(bw.Problem(0, lambda _: [], name="jugs"))
    with pytest.raises(bw.InputError, match="is a run of jugs"):
        bw.solve(bw.Problem(0, lambda _: []), resume=first.run)


@pytest.mark.parametrize("own", [{}, {"describe": lambda _: "a hand"}, {"name": "cards"}])
def test_a_run_is_not_resumed_from_another_start(own):
    async def deal(hand, ctx):
        return [await ctx.once("deal", lambda: [*hand, sum(hand)])]

    first = bw.solve(bw.Problem([1, 2], deal, **own), budget=bw.Budget(depth=1))
    with pytest.raises(bw.InputError, match="had another start"):
        bw.solve(bw.Problem([3, 4], deal, **own), resume="last")
    assert bw.read_run(first.run).result == first


def test_one_text_is_one_piece_of_evidence(serve):
    server = serve(anything)
    bw.solve(bw.Problem(0, lambda _, ctx: [ctx.ask("Go", evidence="a fact")][:0]), **server.options)
    assert "\na fact\n" in server.asked[0].prompt


def test_a_schema_does_not_depend_on_what_was_asked_before(serve):
    def propose(state, ctx):
        for options in ("a", "b"), ("b", "a"):
            ctx.ask("Pick", Literal[options])
            ctx.ask("Pick", bw.record(value=Literal[options]))

    server = serve(anything)
    bw.solve(bw.Problem(0, propose), **server.options)
    assert ["".join(asked.fields["value"]["enum"]) for asked in server.asked] == ["ab", "ab", "ba", "ba"]


def judge_with_context(rivals, ctx):
    for rival in rivals:
        yield ctx.once(rival, rival.__float__)


async def async_judge(rivals):
    for rival in rivals:
        yield rival


@pytest.mark.parametrize("judge", [lambda rivals: map(float, rivals), judge_with_context, async_judge])
@pytest.mark.parametrize("seated", [False, True])
def test_a_judge_may_yield_its_scores(judge, seated):
    judge = bw.panel({"only": judge}) if seated else judge
    result = bw.solve(bw.Problem(0, lambda n: [] if n else [1, 3, 2], judge=judge))
    assert [each.score for each in result.candidates] == [3, 2, 1]


def test_an_endless_judge_is_refused():
    with pytest.raises(bw.InputError, match="must return 1 scores"):
        bw.solve(bw.Problem(0, lambda n: [1], judge=lambda _: count()))
