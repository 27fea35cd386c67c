import pytest

import branchwise as bw


@pytest.fixture
def server(serve):
    return serve(lambda asked: f"reply {asked.number}")


def draw(server, count=3, tokens=None, **options):
    problem = bw.Problem("start", bw.sample_steps("Say something", count=count))
    result = bw.solve(problem, budget=bw.Budget(depth=1, tokens=tokens), **server.options, **options)
    return {candidate.thought for candidate in result.candidates}, result


def test_a_second_run_gets_every_sample_for_nothing(server):
    first, _ = draw(server, cache=True)
    again, result = draw(server, cache=True)
    assert again == first
    assert (len(again), len(server.asked), result.usage.calls, result.usage.input_tokens) == (3, 3, 0, 0)


def test_more_samples_than_are_cached_are_drawn_afresh(server):
    draw(server, cache=True)
    replies, result = draw(server, count=5, cache=True)
    assert (len(replies), result.usage.calls) == (5, 2)


def test_it_is_neither_written_nor_read_unless_asked_for(server):
    for cache in (None, True, None):
        assert draw(server, cache=cache)[1].usage.calls == 3


def test_two_servers_do_not_share_a_model_name(server, serve):
    draw(server, cache=True)
    assert draw(serve(lambda asked: "other"), cache=True)[0] == {"other"}


def test_a_reply_that_a_budget_cramped_is_not_kept(server):
    draw(server, count=1, tokens=300, cache=True)
    assert server.asked[0].body["max_tokens"] < 512
    assert draw(server, count=1, cache=True)[1].usage.calls == 1


@pytest.mark.parametrize("damage", ["", '{"text": ', '{"text": 5}', "[]"])
def test_a_damaged_entry_is_asked_for_again(server, home, damage):
    draw(server, cache=True)
    next((home / "replies").iterdir()).write_text(damage)
    assert draw(server, cache=True)[1].usage.calls == 1


def test_a_cache_that_cannot_be_written_costs_only_a_warning(server, home):
    (home / "replies").write_text("in the way")
    replies, result = draw(server, cache=True)
    assert len(replies) == 3
    assert any("cannot be cached" in warning for warning in result.warnings)
