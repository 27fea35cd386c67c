"""`--after`, in the library and on the command line."""

import io
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from outage import FOLDER, QUESTION, SMALL
from scripted import anything

import branchwise as bw
from branchwise.cli import main

CHECKOUT = FOLDER.parent / "incidents/checkout"
SYMPTOM = "checkout latency spiked at 14:32 UTC"
FOLLOW_UP = "Which table was it?"


@pytest.fixture
def diagnosed(tmp_path, monkeypatch):
    """A diagnosis of a relative path, in a repository that ignores logs. The test goes on elsewhere."""
    shutil.copytree(CHECKOUT, tmp_path / "exports")
    (tmp_path / "exports/.gitignore").write_text("*.log\n")
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path)
    main(["diagnose", SYMPTOM, "exports", "--tz", "UTC"])
    monkeypatch.chdir(tmp_path / "elsewhere")
    return bw.read_run("last").result


def ruled_out(result):
    return {each.choice for each in result.candidates if each.reason == "You ruled it out."}


def as_released(home, *fields):
    """Leaves each `started` event as 0.1.0 wrote it."""
    with closing(sqlite3.connect(home / "runs.sqlite", isolation_level=None)) as runs:
        for name in ("inputs", *fields):
            runs.execute(
                "UPDATE events SET data = json_remove(data, ?) WHERE kind = 'started'", [f"$.{name}"]
            )


def test_exclusions_accumulate_even_across_a_question(diagnosed, capsys):
    capsys.readouterr()
    main(["diagnose", "--after", diagnosed.run[:6], "--exclude", "ledger", "--json"])
    assert json.loads(capsys.readouterr().out)["choice"] != "ledger"
    asked = bw.ask(FOLLOW_UP, after="last", model="none")
    assert ruled_out(bw.diagnose(after=asked.run, exclude=["payments"])) == {"ledger", "payments"}
    assert bw.diagnose(after=diagnosed.run).answer == diagnosed.answer


def test_the_report_names_what_was_excluded_even_on_the_chain(diagnosed, capsys):
    assert main(["diagnose", "--after", "last", "--exclude", "payments"]) == 0
    assert "You ruled out payments." in capsys.readouterr().out


def test_a_new_symptom_keeps_the_time_unless_it_has_its_own(diagnosed):
    assert '"14:32 UTC" was taken' in str(bw.diagnose("payments is slow", after=diagnosed.run).warnings)
    assert "14:32" not in str(bw.diagnose("payments is slow since 14:33", after=diagnosed.run).warnings)


@pytest.mark.parametrize("asking", [{}, {"model": SMALL}, {"method": "rag"}], ids=["strong", "small", "rag"])
def test_the_judge_reads_the_findings_and_what_they_cited(diagnosed, serve, asking, monkeypatch):
    monkeypatch.setattr("branchwise.models.auxiliary.reranker.load_reranker", lambda name: _Indifferent())
    server = serve(anything)
    bw.ask(FOLLOW_UP, after=diagnosed.run, **server.options | asking)
    evidence = server.asked[0].prompt.partition("<evidence>")[2].partition("</evidence>")[0]
    assert SYMPTOM in evidence
    assert diagnosed.details["mechanism"] in evidence
    assert any(each.quote in evidence for each in diagnosed.citations)


class _Indifferent:
    def scores(self, query, texts):
        return [0.0] * len(texts)


def test_what_was_cited_leads_where_it_fits_as_well(diagnosed):
    result = bw.ask("Which query was slow?", after=diagnosed.run, model="none")
    assert result.citations[0].quote == diagnosed.citations[0].quote


def test_a_question_searches_the_logs_that_the_diagnosis_read(diagnosed):
    result = bw.ask("Which synonym file is missing?", after=diagnosed.run, model="none")
    assert result.citations[0].source == "search.log"


def test_a_run_of_the_released_version_is_followed_up(diagnosed, home):
    as_released(home)
    assert ruled_out(bw.diagnose(after=diagnosed.run, exclude=["ledger"])) == {"ledger"}
    assert bw.ask("Which synonym file is missing?", after=diagnosed.run, model="none").choice


def test_with_its_sources_unknown_a_question_has_the_cited_lines(diagnosed, home):
    as_released(home, "launch")
    assert "audit_log" in bw.ask("Which query was slow?", after=diagnosed.run, model="none").answer
    with pytest.raises(bw.InputError, match="Give the files"):
        bw.diagnose(after=diagnosed.run)
    assert bw.diagnose("", CHECKOUT, after=diagnosed.run).choice == "ledger"


def test_sources_that_moved_are_named_and_can_be_given_again(diagnosed, tmp_path):
    moved = (tmp_path / "exports").rename(tmp_path / "moved")
    with pytest.raises(bw.InputError, match="exports, which is gone"):
        bw.diagnose(after=diagnosed.run)
    assert bw.diagnose("", moved, after=diagnosed.run).choice == "ledger"


def test_standard_input_must_be_piped_again(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO((CHECKOUT / "ledger.log").read_bytes())))
    first = bw.diagnose("ledger is slow since 14:31", "-")
    with pytest.raises(bw.InputError, match="Pipe it again"):
        bw.diagnose(after=first.run)


@pytest.mark.parametrize("is_released", [False, True])
def test_what_was_distrusted_stays_so(home, monkeypatch, tmp_path, is_released):
    monkeypatch.chdir(FOLDER.parent)
    main(["ask", QUESTION, "outage", "--distrust", "outage/on-call-notes.md", "--model", "none"])
    if is_released:
        as_released(home)
    monkeypatch.chdir(tmp_path)
    result = bw.ask("Was the storefront release rolled back?", after="last", model="none")
    assert "on-call-notes.md" not in {each.source for each in result.citations}


def test_a_retriever_must_be_given_again():
    first = bw.ask(QUESTION, retriever=lambda query: ["Checkout failed."], model="none")
    with pytest.raises(bw.InputError, match="Give it again"):
        bw.ask(FOLLOW_UP, after=first.run, model="none")


def test_a_resumed_follow_up_of_the_last_run_keeps_to_that_run(diagnosed):
    second = bw.diagnose(after="last", exclude=["ledger"])
    bw.ask(QUESTION, FOLDER, model="none")
    assert bw.diagnose(after="last", exclude=["ledger"], resume=second.run).answer == second.answer


def test_an_exclusion_that_rules_nothing_out_is_pointed_out(diagnosed):
    warnings = bw.diagnose(after=diagnosed.run, exclude=["ledgr", "mailer", "dns"]).warnings
    misspelt, unknown = (each for each in warnings if "excluded" in each)
    assert misspelt == "You excluded ledgr, which is no suspect. Did you mean ledger?"
    assert unknown.startswith("You excluded dns, which is no suspect. The suspects are ledger, ")


def test_exports_hold_no_path_of_this_machine(diagnosed, tmp_path):
    follow_up = bw.diagnose(after=diagnosed.run)
    assert str(tmp_path) not in bw.export(follow_up.run, "json")


@pytest.mark.parametrize(("after", "complaint"), [("f00", "There is no run"), (Path(), "must be a run's id")])
def test_a_bad_run_is_named(after, complaint):
    with pytest.raises(bw.InputError, match=complaint):
        bw.ask(FOLLOW_UP, after=after, model="none")
