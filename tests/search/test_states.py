"""Any value is a state, and any form of function may give its key."""

import gc
from collections import deque
from dataclasses import dataclass, field
from itertools import count
from types import SimpleNamespace

import pytest

import branchwise as bw


@pytest.fixture(autouse=True)
def no_garbage():
    """Another test's finalizer would fail if it ran while a state is read up to the recursion limit."""
    gc.collect()


class Jugs:
    """Defining `==` has made it unhashable."""

    __hash__ = None

    def __init__(self, litres):
        self.litres = litres

    def __eq__(self, other):
        return self.litres == other.litres


@dataclass
class Visit:
    place: int
    when: int = field(default_factory=count().__next__, compare=False)


@dataclass
class Link:
    length: int
    previous: "Link | None" = None


def nodes(result):
    return len(bw.read_run(result.run).nodes)


@pytest.mark.parametrize(
    "make", [lambda n: deque([n]), lambda n: bytearray([n]), lambda n: SimpleNamespace(n=n), Jugs, Visit]
)
def test_states_that_are_equal_merge_and_no_others(make):
    result = bw.solve(bw.Problem(make(0), lambda _: [make(1), make(1), make(0), make(2)]))
    assert (result.stop, nodes(result)) == ("exhausted", 3)


def test_states_that_contain_themselves_are_searched_and_scored_apart():
    def loop(n):
        (state := [n]).append(state)
        return state

    score = bw.own_scorer("first", lambda state: state[0])
    result = bw.solve(bw.Problem(loop(0), lambda s: [] if s[0] else [loop(1), loop(2)], score=score))
    assert [each.score for each in result.candidates] == [2, 1]


def test_a_state_may_hold_a_long_chain_of_its_ancestors():
    problem = bw.Problem(Link(0), lambda link: [Link(link.length + 1, link)], describe=lambda link: "link")
    result = bw.solve(problem)
    assert (result.state.length, result.to_json()["state"]) == (1000, "<Link>")


async def async_key(n):
    return [n % 3]


def key_with_context(n, ctx):
    return ctx.once(n, lambda: n % 3)


@pytest.mark.parametrize("seconds", [None, 600])
@pytest.mark.parametrize("key", [lambda n: n % 3, async_key, key_with_context])
def test_every_form_of_key_merges(key, seconds):
    result = bw.solve(bw.Problem(0, lambda n: [n + 1], key=key), budget=bw.Budget(seconds=seconds))
    assert (result.stop, nodes(result)) == ("exhausted", 3)


@pytest.mark.parametrize("key", [lambda n: 1 / n, lambda n: 1 / (n - 2), lambda n, ctx: 1 / (n - 2)])
def test_a_key_that_raises_is_named(key):
    with pytest.raises(bw.InputError, match="`key` raised ZeroDivisionError"):
        bw.solve(bw.Problem(0, lambda n: [n + 1], key=key))


def test_repeats_do_not_count_as_nodes():
    problem = bw.Problem(0, lambda n: [1] * 10 + [2], score=float)
    assert bw.solve(problem, budget=bw.Budget(nodes=5)).state == 2


def test_a_generator_that_the_limit_cut_short_is_not_called_exhausted():
    result = bw.solve(bw.Problem(0, lambda n: (1 for _ in count())), budget=bw.Budget(nodes=5))
    assert (result.stop, result.warnings) == ("budget", ["Stopped at the limit on nodes (5)."])


def test_a_start_that_fails_the_check_is_explained():
    result = bw.solve(bw.Problem("", list, lambda _: (bw.Verdict.INVALID, "empty")))
    assert result.warnings == ["The start was ruled out, so nothing was searched: empty"]
