from pathlib import Path

import pytest
from scripted import anything

import branchwise as bw
from branchwise.cli import main
from branchwise.problems.merge import merge

HANDBOOK = Path(__file__).parents[2] / "examples" / "handbook"
RECEIPTS, HOTELS, TRAINS = (
    "Keep a receipt for every expense.",
    "Hotels may cost 140 euros.",
    "Book trains early.",
)
REWORDED = "For every expense, keep the receipt."


@pytest.fixture
def documents(tmp_path):
    def write(*texts, encoding="utf-8"):
        for number, text in enumerate(texts):
            (tmp_path / f"{number}.md").write_text(text, encoding)
        return tmp_path

    return write


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_exact_repeats_need_no_model(documents, serve, encoding):
    folder = documents(f"{RECEIPTS} {HOTELS}", f"- {RECEIPTS}\n- {TRAINS}", HOTELS, encoding=encoding)
    result = bw.solve(merge(folder), **serve(anything).options)
    assert (result.status, result.usage.calls) == ("answered", 0)
    assert result.answer == f"{RECEIPTS} {HOTELS}\n\n- {TRAINS}"


def test_a_draft_is_refined_by_what_code_finds_wrong(documents, serve):
    good = f"{RECEIPTS} {HOTELS} {TRAINS}"
    server = serve(lambda asked: good if "Draft:" in asked.prompt else f"{RECEIPTS} Taxis are free. {TRAINS}")
    folder = documents(f"{RECEIPTS} {HOTELS}", f"{REWORDED} {TRAINS}")
    result = bw.solve(merge(folder), **server.options)
    assert (result.status, result.answer, result.details["score"]) == ("needs_review", good, 1)
    assert f"Repeated:\n- {REWORDED}" in server.asked[-1].prompt
    assert any(len(node["parents"]) == 3 for node in bw.read_run(result.run).nodes.values())


@pytest.mark.parametrize(
    "draft",
    [
        RECEIPTS,
        f"{RECEIPTS} Hotels may cost 400 euros. {TRAINS}",
        f"{RECEIPTS} {HOTELS} Never book trains early.",
    ],
)
def test_a_draft_that_loses_or_changes_a_fact_does_not_beat_the_plain_union(documents, serve, draft):
    folder = documents(f"{RECEIPTS} {HOTELS}", f"{REWORDED} {TRAINS}")
    result = bw.solve(merge(folder), **serve(lambda asked: draft).options)
    assert HOTELS in result.answer
    assert TRAINS in result.answer


def test_code_and_tables_stay_whole(documents):
    rows = "".join(f"| town {number} | {number} |\n" for number in range(100))
    header = "| City name | Nightly rate |\n|---|---|\n"
    first = f"```\npip install the tool\nrun the server now\n```\n\n{header}| Oslo | 9 |"
    second = f"```\npip install the tool\nmigrate\n```\n\n{header}{rows}"
    result = bw.solve(merge(documents(first, second)), model="none")
    assert result.answer == f"{first}\n\n{second}".strip()


def test_a_fence_left_open_does_not_swallow_the_next_document(documents):
    result = bw.solve(merge(documents(f"{HOTELS}\n```\nrate --show", f"{RECEIPTS} {TRAINS}")), model="none")
    assert (result.status, result.answer.count("```")) == ("answered", 2)


def test_sources_that_disagree_are_both_kept_and_cited():
    result = bw.solve(merge(HANDBOOK), model="none")
    assert result.status == "needs_review"
    assert [(each.source, each.quote in result.answer) for each in result.citations] == [
        ("1-office.md", True),
        ("2-finance.md", True),
    ]


@pytest.mark.parametrize("options", [{"budget": bw.Budget(nodes=2)}, {"strategy": "beam"}])
def test_every_document_is_in_the_result_however_the_search_goes(serve, options):
    result = bw.solve(merge(HANDBOOK), **options, **serve(anything).options)
    assert all(word in result.answer for word in ("trains", "60 days", "Hotels"))


def test_the_command_prints_the_document_alone(documents, capsys):
    folder = documents(HOTELS, TRAINS)
    assert main(["solve", "merge", str(folder / "0.md"), str(folder / "1.md"), "--model", "none"]) == 0
    assert capsys.readouterr().out == f"{HOTELS}\n\n{TRAINS}\n"


@pytest.mark.parametrize(
    ("texts", "cause"),
    [([HOTELS], "found 1"), ([HOTELS, "# Title"], "no sentence"), ([HOTELS, TRAINS * 2000], "characters")],
)
def test_bad_input_is_named(documents, texts, cause):
    with pytest.raises(bw.InputError, match=cause):
        merge(documents(*texts))


@pytest.mark.parametrize(("heading", "status"), [("Taxis", "needs_review"), ("2. HOTELS", "answered")])
def test_a_repeat_under_another_heading_may_be_another_fact(documents, heading, status):
    folder = documents(f"## Hotels\n\n{RECEIPTS}", f"## {heading}\n\n{RECEIPTS} {TRAINS}")
    result = bw.solve(merge(folder), model="none")
    assert result.status == status
    assert any('under "Taxis" in 1.md' in each for each in result.warnings) == (status != "answered")


def test_a_model_cannot_add_a_heading_to_a_confirmed_result(documents, serve):
    server = serve(lambda asked: f"# No longer in force\n\n{RECEIPTS} {HOTELS} {TRAINS}")
    result = bw.solve(merge(documents(f"{RECEIPTS} {HOTELS} {RECEIPTS}", TRAINS)), **server.options)
    assert (result.status, result.details["score"]) == ("needs_review", 1)


def test_case_and_spacing_count_in_code(documents):
    first, second = (f"```\ngit branch {flag} old-feature\n\n\n- \ndone\n```" for flag in ("-d", "-D"))
    assert bw.solve(merge(documents(first, second)), model="none").answer == f"{first}\n\n{second}"
