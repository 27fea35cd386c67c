import json
import os
import pty
import signal
import subprocess
import sys
import threading

import pytest
from outage import EXPORT, FOLDER, QUESTION, RELEASE, filler, judgement, looking_further, reader
from rich.cells import cell_len
from scripted import HANG, Refused

import branchwise as bw
from branchwise.cli import main

COMMAND = [sys.executable, "-m", "branchwise"]
ASK = ["ask", QUESTION, str(FOLDER)]


@pytest.fixture
def run(capsys):
    def run(*arguments):
        status = main([str(each) for each in arguments])
        return status, *capsys.readouterr()

    return run


def test_the_report_has_the_answer_the_rivals_and_the_sources(run, serve):
    status, out, err = run(*ASK, *serve(reader()).flags)
    assert status == 0
    assert out.index("Answer") < out.index("Why not") < out.index(RELEASE) < out.index("Sources")
    assert "database-review.md, line" in out
    assert "\x1b" not in out + err
    assert QUESTION in err


def test_a_reason_that_several_rivals_share_is_printed_once(run):
    choices = [part for each in (EXPORT, RELEASE, "A power cut") for part in ("--choice", each)]
    _, out, _ = run(*ASK, *choices, "--method", "rag", "--model", "none")
    assert out.count("No rivals were weighed.") == 1
    assert out.index("Why not") < out.index("A power cut") < out.index("No rivals were weighed.")


def test_json_is_one_document_and_the_run_is_stored(run, serve):
    _, out, _ = run(*ASK, "--json", *serve(reader()).flags)
    result = json.loads(out)
    assert result.keys() >= {"run", "status", "stop", "answer", "choice", "state", "candidates", "warnings"}
    assert result["citations"][0].keys() == {"id", "source", "locator", "quote"}
    assert json.loads(run("runs", "--json")[1])[0]["run"] == result["run"]
    assert json.loads(run("show", result["run"], "--json")[1]) == result
    assert QUESTION in run("runs")[1]
    assert f"x 0.02 {RELEASE}" in run("show")[1]


def test_exit_statuses(run, serve):
    assert run(*ASK, *serve(lambda _: judgement(progress="not in the sources")).flags)[0] == 1
    status, out, err = run(*ASK, *serve(lambda _: Refused(401, "bad key")).flags)
    assert (status, out) == (3, "")
    assert "BRANCHWISE_API_KEY" in err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["ask"], "QUESTION"),
        (["nonsense"], "nonsense"),
        ([*ASK, "--max-calls", "many"], "many"),
        ([*ASK, "--width", "0"], "width"),
        ([*ASK, "--deadline", "nan"], "seconds"),
        ([*ASK, "--price", "3"], "IN,OUT"),
        ([*ASK, "--base-url", "http://127.0.0.1:1/v1"], "--model"),
        ([*ASK, "--retriever", "nowhere:find"], "nowhere"),
        (["search", "x", "no/such/folder"], "no/such/folder"),
        (["show", "abc"], "no run"),
    ],
)
def test_bad_usage_exits_with_2_and_names_the_cause(run, arguments, cause):
    status, out, err = run(*arguments)
    assert (status, out) == (2, "")
    assert cause in err


def test_sources_are_printed_literally(run, tmp_path):
    (tmp_path / "a.log").write_text("disk full at [/var/log] [bold]now[/bold] :fire: \x1b]0;title\x07\n")
    for command in (
        ("search", "disk full", tmp_path),
        ("ask", "disk full [/x]", tmp_path, "--model", "none"),
        ("show",),
    ):
        _, out, err = run(*command)
        assert "[/var/log] [bold]now[/bold] :fire:" in out
        assert "\x1b" not in out + err


def test_search_lists_citations_and_names_what_it_could_not_read(run, tmp_path):
    (tmp_path / "broken.pdf").write_text("not a PDF")
    status, out, err = run("search", "expired certificate", FOLDER, tmp_path, "--json")
    assert status == 0
    assert json.loads(out)[0]["source"].endswith("january-certificate.md")
    assert "broken.pdf" in err


def test_a_retriever_is_loaded_from_the_working_folder(serve, tmp_path):
    (tmp_path / "mine.py").write_text(
        "def find(query):\n    print('chatter')\n    return ['Checkout failed.']"
    )
    for command in ["search", "checkout"], ["ask", QUESTION, "--model", "none"]:
        flags = ["--retriever", "mine:find", "--json"]
        done = subprocess.run(
            [sys.executable, "-P", *COMMAND[1:], *command, *flags], cwd=tmp_path, capture_output=True
        )
        assert "Checkout failed." in str(json.loads(done.stdout))


def test_defaults_come_from_the_settings_then_the_environment_then_flags(run, serve, home, monkeypatch):
    server = serve(lambda _: "")  # it is asked again until the calls run out
    (home / "settings.toml").write_text(f'model = "stored"\nbase-url = "{server.url}"\nmax_calls = 1')

    def used(*flags):
        calls = json.loads(run(*ASK, "--json", *flags)[1])["usage"]["calls"]
        return server.asked[-1].model, calls

    assert used() == ("stored", 1)
    monkeypatch.setenv("BRANCHWISE_MODEL", "exported")
    monkeypatch.setenv("BRANCHWISE_MAX_CALLS", "2")
    assert used() == ("exported", 2)
    assert used("--model", "named", "--max-calls", "3") == ("named", 3)
    assert used("--model", "none")[1] == 0
    monkeypatch.setenv("BRANCHWISE_MAX_CALLS", "lots")
    assert "BRANCHWISE_MAX_CALLS" in run(*ASK)[2]


def test_ctrl_c_returns_the_best_so_far(serve, tmp_path):
    judging = threading.Event()

    def script(asked):
        if asked.number > 1:
            judging.set()
            return HANG
        return looking_further(asked)

    process = subprocess.Popen(
        [*COMMAND, *ASK, filler(tmp_path), "--json", *serve(script).flags],
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    )
    assert judging.wait(60)
    process.send_signal(signal.SIGINT)
    result = json.loads(process.communicate(timeout=30)[0])
    assert (process.returncode, result["status"], result["stop"]) == (1, "needs_review", "cancelled")
    assert (result["choice"], result["usage"]["calls"]) == (EXPORT, 2)


def test_a_terminal_shows_the_tree_while_it_grows(serve, tmp_path):
    drawn = threading.Event()
    server = serve(
        lambda asked: drawn.wait(30) and reader()(asked) if asked.number > 1 else looking_further(asked)
    )
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    process = subprocess.Popen(
        [*COMMAND, *ASK, filler(tmp_path), *server.flags],
        stdout=subprocess.PIPE,
        stderr=terminal,
        env=environment,
    )
    os.close(terminal)
    seen = b""
    while f"? {RELEASE}".encode() not in seen or b"1 call" not in seen:
        seen += os.read(screen, 4096)
    drawn.set()
    assert b"Why not" in process.communicate(timeout=30)[0]
    os.close(screen)


@pytest.mark.real_model
def test_the_embedded_model_answers_end_to_end():
    flags = ["--model", "local:HuggingFaceTB/SmolLM2-135M-Instruct", "--json"]
    keys = {"OPENAI_API_KEY": "unused", "ANTHROPIC_API_KEY": "unused"}
    done = subprocess.run([*COMMAND, *ASK, *flags], capture_output=True, text=True, env=os.environ | keys)
    result = json.loads(done.stdout)
    assert result["usage"]["calls"] >= 2
    assert result["usage"]["cost"] == 0
    assert result["candidates"]
    assert result["citations"]
    assert all(each["quote"] in (FOLDER / each["source"]).read_text() for each in result["citations"])


def test_a_closed_pipe_is_no_error_to_show():
    process = subprocess.Popen([*COMMAND, "runs", "--json"], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_a_file_that_the_users_module_leaves_open_is_written(tmp_path):
    (tmp_path / "mine.py").write_text(
        "asked = open('asked.txt', 'w')\ndef find(query):\n    asked.write(query)\n    return [query]\n"
    )
    command = [*COMMAND, "search", "checkout", "--retriever", "mine:find"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert (tmp_path / "asked.txt").read_text() == "checkout"


def test_runs_are_listed_a_line_each_however_wide_their_titles(run):
    for title in ("short", "長い" * 200 + "\x1b[2J", "two\nlines"):
        bw.solve(bw.Problem(title, lambda _: (), describe=str), model="none")
    heading, *lines = run("runs")[1].splitlines()
    titles = [line[heading.index("Question") :] for line in lines]
    assert (titles[0], titles[1][:2], titles[1][-1], titles[2]) == ("two lines", "長い", "…", "short")
    assert max(map(cell_len, lines)) == 100
