"""Each figure of a mark, from results whose truth is plain to see."""

import json
import random
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import branchwise as bw
from branchwise.evaluation.answer_metrics import AnswerKey
from branchwise.evaluation.cases import CaseInput, GoldenCase, Labels
from branchwise.evaluation.confidence_intervals import of_differences, of_scores
from branchwise.evaluation.evidence_labels import PassageRef
from branchwise.evaluation.golden_sets import read_sets
from branchwise.evaluation.marking import mark
from branchwise.evaluation.summaries import Comparison
from branchwise.evaluation.sweeps import Sweep
from branchwise.evaluation.traces import Trace, TracedNode
from branchwise.evaluation.trial import TrialResult
from branchwise.search.meter import Usage

GOLD, OTHER = PassageRef("p1", "corpus.jsonl", "line 1, id p1"), PassageRef("", "notes/a.md", "lines 4-9")
SEARCHED = Trace([[OTHER], [GOLD]], {1: TracedNode(0, "any", False, 0.5, None)})


def marked(choice, candidates=(), *, labels=None, trace=SEARCHED, choices=(), **fields):
    labels = Labels(**{"answers": ("Hank Williams, Jr.", "Bocephus"), "evidence": ("p1",)} | (labels or {}))
    listed = [bw.Candidate(name, name, status, 0.5, "", list(cited)) for name, status, *cited in candidates]
    result = bw.Result(
        choice=choice, candidates=listed, run="r", stop="exhausted", usage=Usage(), warnings=[], **fields
    )
    key = AnswerKey(
        GoldenCase("set", CaseInput("1", "Why did the pod fail?", choices=choices), labels), "ask"
    )
    return mark(key, "tree", TrialResult("r", result, trace))


@pytest.mark.parametrize(
    ("choice", "score", "right"),
    [
        ("the hank williams jr", 1, True),
        ("“Bocephus”", 1, True),
        ("Hank Williams", 0.8, False),
        ("Williams Williams", 0.4, False),
        ("Audrey", 0, False),
        (None, 0, False),
    ],
)
def test_open_answers_get_squads_f1(choice, score, right):
    assert (marked(choice).score, marked(choice).right) == (pytest.approx(score), right)


def test_a_choice_gets_no_part_marks():
    assert marked("Hank Williams", choices=("Hank Williams", "Hank Williams, Jr.")).score == 0


def test_a_rubric_needs_every_point_and_ignores_the_questions_words():
    labels = {"rubric": ("The pod failed: certificate expired", "memory limit")}
    answers = [
        "Why did the pod fail?",
        "Its certificates had expired.",
        "Expired certificate; memory limits.",
    ]
    marks = [marked("x", labels=labels, answer=answer) for answer in answers]
    assert [(each.score, each.right) for each in marks] == [(0, False), (0.5, False), (1, True)]


@pytest.mark.parametrize(
    ("choice", "rival", "trace", "miss", "regret"),
    [
        ("Audrey", ("Bocephus", "pruned"), replace(SEARCHED, retrievals=[[OTHER]]), "never retrieved", True),
        ("Audrey", ("Lycrecia", "pruned"), SEARCHED, "never proposed", None),
        ("Audrey", ("Bocephus", "pruned"), SEARCHED, "pruned", True),
        ("Audrey", ("Bocephus", "evaluated"), SEARCHED, "outranked", False),
        ("She was expecting Bocephus then", ("Audrey", "pruned"), SEARCHED, "written wrongly", False),
        ("Bocephus", ("Bocephus himself", "pruned"), SEARCHED, None, False),
    ],
)
def test_each_miss_has_its_cause(choice, rival, trace, miss, regret):
    found = marked(choice, [(choice, "final"), rival], trace=trace)
    assert (found.miss, found.regret) == (miss, regret)


def test_citations_are_checked_against_ids_files_and_lines():
    ruled_out = {"Audrey": ("a.md:5",), "Lycrecia": ("a.md:10",), "Jett": ("notes/a.md",), "Unheard": ("p1",)}
    found = marked(
        "Bocephus",
        [("Bocephus", "final", "e1"), *((name, "pruned", "e2") for name in ("Audrey", "Lycrecia", "Jett"))],
        labels={"ruled_out": ruled_out},
        answer="Bocephus [e1][e2]",
        citations=[bw.Citation(*GOLD[1:], "", "e1"), bw.Citation(*OTHER[1:], "", "e2")],
    )
    assert (found.cites_gold, found.citations_on_gold) == (True, 0.5)
    assert found.why_nots == [True, False, True, False]


def test_recall_is_of_the_methods_own_top_five_or_else_its_first_retrieval():
    def recall(place):
        return marked("x", details={"passages": [OTHER._asdict()] * (place - 1) + [GOLD._asdict()]}).recall

    assert (recall(5), recall(6), marked("x").recall) == (1, 0, 0)


def test_the_judges_variance_tells_rivals_from_repeats():
    branches = {
        1: TracedNode(0, "A", False, 1, 0.9),
        2: TracedNode(0, "B", True, 0, 0.1),
        3: TracedNode(1, "A (x)", False, 1, 0.7),
    }
    found = marked("A", trace=Trace([], branches))
    assert (found.judge_between, found.judge_again) == pytest.approx((0.16, 0.01))


def scoring(scores, **fields):
    return [replace(marked("x"), score=score, **fields) for score in scores]


def test_the_router_is_set_beside_always_and_never():
    routes = ["tree", "cheap", "tree", "cheap"]
    auto = [
        replace(each, route=route)
        for each, route in zip(scoring([1, 0, 1, 1], tokens=30), routes, strict=True)
    ]
    group = Comparison.of(
        {"rag": scoring([0, 0, 1, 1], tokens=10), "tree": scoring([1, 1, 1, 0]), "auto": auto}
    )
    shares = group.routing.to_tree, group.routing.missed, group.routing.needless
    assert [(each.count, each.of) for each in shares] == [(2, 4), (1, 2), (1, 2)]
    assert group.methods["auto"].tokens_to_rag == 3


@pytest.mark.parametrize(("right", "enough"), [((10, 30, 31), 2), ((10, 11, 30), 3), ((30, 29, 10), 1)])
def test_a_sweep_names_the_least_search_that_nothing_clearly_beats(right, enough):
    marks = {value: scoring([case < count for case in range(40)]) for value, count in enumerate(right, 1)}
    assert Sweep.of(marks, ()).enough == enough


@given(st.lists(st.floats(0, 1), min_size=1, max_size=30))
def test_an_interval_holds_its_mean_and_never_closes(scores):
    for each in (of_scores(scores), of_differences([2 * score - 1 for score in scores])):
        assert -1 <= each.low <= each.mean <= each.high <= 1
        assert each.low < each.high


@pytest.mark.parametrize("cases", [8, 50])
def test_intervals_cover_the_truth_about_as_often_as_they_claim(cases):
    chance = random.Random(cases)
    scores = [of_scores([chance.random() < 0.85 for _ in range(cases)]) for _ in range(400)]
    gains = [of_differences(chance.choices([1, 0, -1], [25, 70, 5], k=cases)) for _ in range(400)]
    assert sum(each.low <= 0.85 <= each.high for each in scores) >= 0.92 * 400
    assert sum(each.low <= 0.2 <= each.high for each in gains) >= 0.92 * 400


def incident_is_right(folder, labels, **fields):
    (folder / "cases.jsonl").write_text(json.dumps({"question": "errors", "rubric": "unrelated"} | labels))
    [[case]] = read_sets([folder / "cases.jsonl"])
    given = {"choice": "redis", "status": "answered", "candidates": [], "warnings": []} | fields
    result = bw.Result(run="r", stop="exhausted", usage=Usage(), **given)
    return mark(AnswerKey(case, "diagnose"), "tree", TrialResult("r", result, SEARCHED)).right


@pytest.mark.parametrize(("status", "right"), [("no_answer", True), ("needs_review", False)])
def test_a_null_answer_wants_no_answer(tmp_path, status, right):
    assert incident_is_right(tmp_path, {"answer": None}, status=status) == right


@pytest.mark.parametrize(
    ("choice", "mechanism", "right"),
    [
        ("redis", "Redis got SIGTERM", True),
        ("redis", "It got SIGTERM", False),
        ("web", "Redis stopped", False),
    ],
)
def test_the_component_and_every_pattern_of_the_mechanism_must_match(tmp_path, choice, mechanism, right):
    labels = {"answer": "redis", "mechanism": ["redis", "sigterm|stopped"]}
    assert incident_is_right(tmp_path, labels, choice=choice, details={"mechanism": mechanism}) == right


@pytest.mark.parametrize(
    ("locators", "right"),
    [
        (["line 1", "line 2", "lines 21-40"], True),
        (["lines 20-40"], False),
        ([*["line 1"] * 3, "line 40"], False),
    ],
)
def test_a_telling_line_must_be_in_one_of_the_first_three_short_citations(tmp_path, locators, right):
    cited = [bw.Citation("build.log", locator, "text") for locator in locators]
    assert incident_is_right(tmp_path, {"lines": [[40, 44]]}, citations=cited) == right


@pytest.mark.parametrize("labels", [{"mechanism": ["("]}, {"lines": [12, 14]}, {"lines": "12-14"}])
def test_a_malformed_mechanism_or_span_is_refused(tmp_path, labels):
    with pytest.raises(bw.InputError, match=next(iter(labels))):
        incident_is_right(tmp_path, labels)
