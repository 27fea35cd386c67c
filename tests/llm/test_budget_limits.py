"""No cap is exceeded, however many requests are in flight or retried."""

import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scripted import Refused, Said

import branchwise as bw


def eager():
    async def score(state, ctx):
        return len(await ctx.ask(f"Rate {state}.", evidence=["word " * 200], max_tokens=300) or "")

    return bw.Problem((), lambda state: [(*state, step) for step in range(8)], score=score)


def greedy_and_flaky(asked):
    if asked.number % 4 == 2:
        return Refused(429, headers={"retry-after": 0})
    return Said("fine", input_tokens=len(asked.prompt), output_tokens=asked.body["max_tokens"])


@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(1, 30), st.integers(700, 20_000), st.floats(0.001, 0.03))
def test_no_cap_is_exceeded(serve, calls, tokens, cost):
    server = serve(greedy_and_flaky)
    budget = bw.Budget(calls=calls, tokens=tokens, cost=cost)
    result = bw.solve(eager(), budget=budget, price=(1, 3), **server.options)
    usage = result.usage
    assert result.stop == "budget"
    assert 0 < usage.calls == len(server.asked) <= calls
    assert usage.tokens == server.tokens <= tokens
    assert usage.cost == pytest.approx((usage.input_tokens + 3 * usage.output_tokens) / 1e6)
    assert usage.cost <= cost
    assert result.state


@pytest.mark.parametrize(("limit", "tiny"), [("tokens", 50), ("cost", 1e-6)])
def test_a_cap_too_small_for_anything_names_the_least_that_would_do(serve, limit, tiny):
    server = serve(lambda _: "fine")
    with pytest.raises(bw.InputError, match="too small") as raised:
        bw.solve(eager(), budget=bw.Budget(**{limit: tiny}), price="1,3", **server.options)
    assert server.asked == []
    least = float(re.search(r"would do is ([\d.]+)\.$", str(raised.value))[1])
    assert bw.solve(eager(), budget=bw.Budget(**{limit: least}), price="1,3", **server.options).usage.calls
    assert server.asked[0].body["max_tokens"] < 300


def test_a_cap_on_cost_needs_a_price(serve):
    server = serve(lambda _: "fine")
    with pytest.raises(bw.InputError, match="--price"):
        bw.solve(eager(), budget=bw.Budget(cost=1), **server.options)
    assert server.asked == []


def test_an_unknown_price_is_not_reported_as_free(serve):
    assert bw.solve(eager(), budget=bw.Budget(calls=1), **serve(lambda _: "fine").options).usage.cost is None


def test_retrievals_are_capped():
    queries = []

    async def score(state, ctx):
        return len(await ctx.retrieve(f"about {state}"))

    problem = bw.Problem(0, lambda n: range(10 * n + 1, 10 * n + 9), score=score)
    result = bw.solve(
        problem, retriever=lambda q: queries.append(q) or ["text"], budget=bw.Budget(retrievals=5)
    )
    assert (result.stop, result.usage.retrievals, len(queries)) == ("budget", 5, 5)
