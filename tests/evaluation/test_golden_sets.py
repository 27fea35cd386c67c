"""Golden sets are read as people save them, and their labels stay out of the search's reach."""

import asyncio
import json
import pickle

import pytest
from scripted import anything

import branchwise as bw
from branchwise.cli import main
from branchwise.evaluation.golden_sets import read_sets
from branchwise.evaluation.methods import EvalTarget
from branchwise.evaluation.trial import Trial, run_trial

ROWS = [
    ["ID", "Question", "Choices", "Answer", "Sources", "Ruled out", "Notes"],
    ["7", "Where, then?", "Tromsø | Lyon", "tromsø", "corpus.jsonl", '{"Lyon": ["Birch"]}', "mine"],
]


@pytest.mark.parametrize(
    ("delimiter", "encoding", "above"),
    [
        (",", "utf-8", ""),
        (";", "utf-8-sig", "My cases\r\n\r\n"),
        ("\t", "utf-16", ""),
        (";", "cp1252", "sep=;\r\n"),
    ],
)
def test_a_table_reads_as_json_lines_do(write_set, tmp_path, delimiter, encoding, above):
    case = {"id": 7, "question": "Where, then?", "choices": ["Tromsø", "Lyon"], "answer": "Tromsø"}
    lines = write_set([case | {"sources": "corpus.jsonl", "ruled_out": {"Lyon": "Birch"}}])
    quoted = [delimiter.join('"{}"'.format(cell.replace('"', '""')) for cell in row) for row in ROWS]
    (table := tmp_path / "mills.csv").write_bytes(
        f"{above}{quoted[0]}\r\n\r\n{quoted[1]}\r\n".encode(encoding)
    )
    assert read_sets([table]) == read_sets([lines])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no cases"),
        ('[{"question": "Why?"}]', "one JSON list"),
        ('{"question": "Why?"\n', "line 1 is not one whole JSON object"),
        ('{"question": ' + "[" * 100_000, "line 1 is not one whole JSON object"),
        ('\n{"answer": "x"}', "line 2: there is no question"),
        ('{"question": "Why?", "anwser": "x"}', "'anwser' is not a field; 'answer' is"),
        ('{"question": "Why?", "answer": {"a": 1}}', "answer must hold text"),
        ('{"question": "Why?", "answer": "x", "sources": ["gone"]}', "no file or folder at .*gone"),
        ('{"question": "Why?", "answer": "x"}', "has no sources"),
        ('{"question": "Why?", "sources": ["corpus.jsonl"]}', "has no answer or rubric"),
        ('{"question": "Why?", "answer": "B", "choices": ["x", "y"]}', "'B' is not one of its choices"),
        ('{"question": "Why?", "answer": "x", "sources": ["set.txt"]}', "nothing but the labels"),
        ("id,question\n1,Why?\n1,How?", "line 3: the id '1' is used twice"),
        ("question,answer\nWhy, then?,x", "line 2 has more cells than the header"),
        ('question,answer\n"Why?,x\nHow?,y', "line 2 is not CSV"),
        ("query,answer\nWhy?,x", "a column named question"),
    ],
    ids=lambda value: value[:30],
)
def test_a_fault_is_named_before_anything_runs(golden, tmp_path, text, message):
    (tmp_path / "set.txt").write_text(text)
    with pytest.raises(bw.InputError, match=message):
        bw.evaluate(tmp_path / "set.txt", model="none")
    assert not bw.list_runs()


def test_numbers_keep_their_spelling_as_answers_and_their_type_as_input(tmp_path):
    (file := tmp_path / "set.jsonl").write_text('{"question": {"load": 1.5}, "answer": 2.50}')
    [[case]] = read_sets([file])
    assert (case.question.text, case.labels.answers) == ('{"load": 1.5}', ("2.50",))


def test_no_label_reaches_a_model_even_from_inside_the_sources(serve, write_set, cases, tmp_path):
    """The set and its reports lie in the folder that is searched."""
    secret = {
        "choices": [],
        "answer": "SECRET",
        "aliases": ["SECRET2"],
        "tags": ["SECRET3"],
        "sources": [".."],
    }
    (tmp_path / "sets").mkdir()
    golden = write_set([cases[0] | secret | {"ruled_out": {"SECRET4": ["Birch"]}}], "sets/mills.jsonl")
    server = serve(anything)
    reports = ["--out", str(tmp_path / "report.json"), "--html", str(tmp_path / "sets" / "report.html")]
    for _ in range(2):
        assert main(["eval", str(golden), "--fresh", *reports, *server.flags]) == 0
    assert any("Tromsø" in each.prompt for each in server.asked)
    assert "SECRET" not in json.dumps([each.body for each in server.asked])
    assert "SECRET" not in repr([bw.read_run(each["run"]) for each in bw.list_runs()])


def test_a_trial_and_its_attempt_survive_pickling(golden):
    [[case, *_]] = read_sets([golden])
    trial = pickle.loads(pickle.dumps(Trial(EvalTarget(), case.question, "tree", {"model": "none"})))
    attempt = pickle.loads(pickle.dumps(asyncio.run(run_trial(trial))))
    assert attempt.result.choice == "Tromsø"
    assert bw.read_run(attempt.run).result == attempt.result
