"""What sets each strategy apart."""

import pytest

import branchwise as bw
from branchwise.cli.options import Options

TREE = {"s": "abc", "a": "de", "b": "fg", "c": "h"}
SCORES = {"a": 5, "b": 7, "c": 1, "d": 2, "e": 9, "f": 3, "g": 6, "h": 8}


@pytest.mark.parametrize(
    ("chosen", "order"),
    [
        (bw.Beam(), "sbacehgfd"),
        (bw.Beam(2), "sbaeg"),
        (bw.Beam(1), "sbg"),
        (bw.DepthFirst(), "sbgfaedch"),
        (bw.DepthFirst(1), "sbg"),
        (bw.DepthFirst(order="proposals"), "sadebfgch"),
        (bw.DepthFirst(2, order="proposals"), "sadebfg"),
        (bw.BestFirst(), "sbgaefdch"),
        (bw.BestFirst(2), "sbaegfdch"),
    ],
    ids=repr,
)
def test_the_order_of_expansion(drawn, chosen, order):
    graph = drawn(TREE, SCORES)
    graph.solve(chosen)
    assert "".join(graph.expanded) == order


def test_a_beam_says_why_it_dropped_a_branch(drawn, stored):
    node = stored(drawn(TREE, SCORES).solve(bw.Beam(2)))["c"]
    assert (node["status"], node["score"], node["reason"]) == ("pruned", 1, "not among the best 2")


def test_a_beam_shows_a_judge_each_level_once(drawn):
    graph = drawn(TREE, SCORES)
    result = bw.solve(graph.problem(judged=True), strategy=bw.Beam(2))
    assert graph.judged == [list("abc"), list("fgde")]
    assert result.state == "e"


def test_depth_first_in_the_order_proposed_scores_only_what_it_visits(drawn):
    graph = drawn(TREE, SCORES)
    result = graph.solve(bw.DepthFirst(steps=3, order="proposals"))
    assert graph.scored == list("ade")
    assert (result.stop, result.state) == ("budget", "e")
    assert result.warnings == ["Stopped at the limit on steps (3)."]


def test_depth_first_with_just_enough_steps_is_exhausted(drawn):
    assert drawn(TREE, SCORES).solve(bw.DepthFirst(steps=8)).stop == "exhausted"


def test_best_first_breaks_ties_by_depth_and_leaves_the_unknown_for_last(drawn):
    graph = drawn({"s": "uab", "a": "c"}, {"a": -1, "b": -1, "c": -1})
    graph.solve(bw.BestFirst())
    assert graph.expanded == list("sacbu")


def test_best_first_shows_a_judge_the_leader(drawn):
    graph = drawn(TREE, SCORES)
    bw.solve(graph.problem(judged=True), strategy=bw.BestFirst())
    assert graph.judged == [list("abc"), list("fgb"), list("deb"), list("he")]


def explored(mcts, score, depth=8):
    """The binary words that `mcts` expands, in order."""
    words = []
    problem = bw.Problem("", lambda word: words.append(word) or [word + "0", word + "1"], score=score)
    bw.solve(problem, strategy=mcts, budget=bw.Budget(depth=depth))
    return words


def share_under(first, words):
    return sum(word.startswith(first) for word in words) / len(words)


def test_mcts_spends_most_where_the_rewards_are():
    words = explored(bw.MCTS(iterations=40, rollout=0), lambda word: word[0] == "1")
    assert 0.8 < share_under("1", words) < 1
    assert share_under("0", words) > 0


def test_mcts_explores_more_with_a_larger_constant():
    timid, bold = (
        share_under("0", explored(bw.MCTS(iterations=40, exploration=constant), lambda word: word[0] == "1"))
        for constant in (0.1, 5)
    )
    assert timid < 0.1 < 0.3 < bold


def test_mcts_learns_from_rollouts_what_first_scores_hide():
    def deceptive(word):
        return (word[0] == "0") if len(word) == 1 else 2 * (word[0] == "1")

    assert share_under("1", explored(bw.MCTS(iterations=30), deceptive)) > 0.6


def test_mcts_turns_from_dead_ends_with_no_scores_at_all():
    words = []
    problem = bw.Problem(
        "",
        lambda word: words.append(word) or [word + digit for digit in "0123"[: 4 if word else 2]],
        lambda word: bw.Verdict.INVALID if word.startswith("0") and len(word) == 5 else bw.Verdict.OPEN,
    )
    bw.solve(problem, strategy=bw.MCTS(iterations=40, rollout=4, exploration=0.5))
    assert share_under("0", words) < 0.2


def test_mcts_follows_its_priors():
    mcts = bw.MCTS(iterations=30, prior=lambda word: 20 if word[-1] == "0" else 1)
    assert share_under("0", explored(mcts, lambda _: None, depth=20)) > 0.8


def test_mcts_does_not_care_about_the_unit_of_scores():
    mcts = bw.MCTS(iterations=25)
    in_thousands = explored(mcts, lambda word: 1024 * word.count("10") - 2**20)
    assert in_thousands == explored(mcts, lambda word: word.count("10"))


def test_mcts_is_seeded():
    first, again, other = (explored(bw.MCTS(iterations=9, seed=seed), len) for seed in (1, 1, 2))
    assert first == again != other


def test_a_rollout_goes_as_far_as_asked():
    assert list(map(len, explored(bw.MCTS(iterations=1, rollout=4), len))) == [0, 1, 2, 3, 4]


def test_a_strategy_of_ones_own(drawn):
    class Contrary:
        async def run(self, search):
            level = [search.root]
            while level:
                level = (await search.rank(await search.expand(level)))[-1:]

    graph = drawn(TREE, SCORES)
    assert graph.solve(Contrary()).state == "h"
    assert graph.expanded == list("sch")


@pytest.mark.parametrize(
    "make",
    [
        lambda: bw.Beam(0),
        lambda: bw.DepthFirst(steps=-1),
        lambda: bw.DepthFirst(order="random"),
        lambda: bw.BestFirst(None),
        lambda: bw.MCTS(exploration=-1),
        lambda: bw.MCTS(rollout=1.5),
        lambda: bw.MCTS(iterations=0),
        lambda: bw.MCTS(prior=0.5),
        lambda: explored(bw.MCTS(prior=lambda _: -1), len),
        lambda: explored(bw.MCTS(prior=lambda _: None), len),
    ],
)
def test_bad_settings_are_refused(make):
    with pytest.raises(bw.InputError):
        make()


@pytest.mark.parametrize(
    ("name", "width", "expected"),
    [
        ("beam", None, "beam"),
        ("beam", 3, bw.Beam(3)),
        (None, 3, bw.Beam(3)),
        ("dfs", 3, bw.DepthFirst(3)),
        ("best-first", None, bw.BestFirst()),
        ("mcts", None, bw.MCTS()),
    ],
)
def test_the_flags_name_a_strategy(name, width, expected):
    assert Options(strategy=name, width=width).for_library()["strategy"] == expected


def test_a_width_is_refused_where_it_would_be_ignored():
    with pytest.raises(bw.InputError, match="--width does not apply"):
        Options(strategy="mcts", width=2).for_library()
