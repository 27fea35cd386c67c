"""A credential with no telling shape is planted everywhere, and then looked for everywhere."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Literal
from urllib.parse import quote

import pytest
from hosting import hosted
from scripted import Refused, anything

import branchwise as bw
from branchwise import runs
from branchwise.problems.repair import repair
from branchwise.problems.think import think
from branchwise.runs.exports import WRITERS
from branchwise.runs.journal import read_events

EXAMPLES = Path(__file__).parents[2] / "examples"
CORE = "vq7lantern4k"
SECRET = f"{CORE}-9x"
SYMPTOM = "checkout latency spiked at 14:32 UTC"


@pytest.fixture
def model(serve, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", SECRET)
    return serve(anything)


@pytest.fixture
def assert_hidden(home, model):
    def check(*outputs):
        places = {"output": "".join(map(str, outputs)), "prompts": str([each.body for each in model.asked])}
        for run in runs.list_runs():
            places |= {f"{run['run']}.{form}": runs.export(run["run"], form) for form in WRITERS}
        # In another process: closing a handle on the database would drop this one's locks.
        places["home"] = subprocess.run(["grep", "-raoh", CORE, home], capture_output=True, text=True).stdout
        assert [place for place, text in places.items() if CORE in text.lower()] == []

    return check


@pytest.fixture(params=["in the environment", "known by its name"])
def credential(request, model, monkeypatch):
    if request.param == "in the environment":
        return SECRET
    monkeypatch.delenv("DEPLOY_TOKEN")
    return f"token={SECRET}"


def planted(folder, tmp_path, *words, credential=SECRET):
    """A copy of an example, with the credential after each of these words."""
    copy = shutil.copytree(EXAMPLES / folder, tmp_path / "copy")
    for file in filter(Path.is_file, copy.rglob("*")):
        text = file.read_text("utf-8")
        for word in words:
            text = text.replace(word, f"{word} {credential} ")
        file.write_text(text, "utf-8")
    assert any(SECRET in file.read_text("utf-8") for file in copy.rglob("*.*"))
    return copy


@pytest.mark.parametrize("method", ["tree", "rag", "react", "textbook"])
def test_ask(command, model, assert_hidden, tmp_path, method):
    folder = planted("outage", tmp_path, "checkout", "export")
    choices = ["--choice", f"export {SECRET}", "--choice", "release"]
    question = f"Why did checkout fail with {SECRET}?"
    assert_hidden(command("ask", question, folder, *choices, "--method", method, "--json", *model.flags))
    assert "[masked]" in model.asked[0].prompt


def test_diagnose(command, model, assert_hidden, tmp_path):
    folder = planted("incidents/checkout", tmp_path, "ERROR", "WARN", "INFO")
    assert_hidden(command("diagnose", f"{SYMPTOM} with {SECRET}", folder, *model.flags))
    assert model.asked


@pytest.mark.parametrize(
    ("problem", "example", "word", "file"),
    [
        ("merge", "handbook", "days", ""),
        ("decide", "plans/queue", "billing", "*.toml"),
        ("meetings", "plans", '"id": "', "meetings.json"),
        ("routes", "plans", '"id": "', "day.json"),
        ("writing", "puzzles", " the", "endings.txt"),
        ("crossword", "puzzles", " a", "crossword.txt"),
    ],
)
def test_problems_that_read_files(
    command, model, assert_hidden, tmp_path, credential, problem, example, word, file
):
    folder = planted(example, tmp_path, word, credential=credential)
    given = next(folder.glob(file)) if file else folder
    printed = command("solve", problem, given, "--max-calls", 6, "--json", *model.flags)
    assert_hidden(printed)
    assert "[masked]" in printed + str(model.asked)


@pytest.mark.parametrize("method", ["tree", "cot"])
def test_think(command, model, assert_hidden, credential, method):
    assert_hidden(command("solve", "think", f"Is {credential} safe?", "--method", method, *model.flags))
    assert "[masked] safe?" in model.asked[0].prompt
    assert_hidden(bw.solve(think(f"Is {credential} safe?"), **model.options))


def test_repair(command, model, assert_hidden, tmp_path):
    (tmp_path / "app.py").write_text(f"LOGIN = '{SECRET}'\n")
    (tmp_path / "test_app.py").write_text("import app\nassert not app.LOGIN, app.LOGIN\n")
    flags = ["--test", "python test_app.py", "--allow-run", "--max-calls", 2, "--json", *model.flags]
    assert_hidden(command("solve", "repair", tmp_path, *flags))
    assert "LOGIN = '[masked]'" in model.asked[0].prompt


def test_a_repairs_diff_is_exact_for_its_caller_and_masked_in_the_record(
    serve, assert_hidden, monkeypatch, tmp_path
):
    def script(asked):
        edit = {"file": "app.py", "old": "PORT = 1", "new": "PORT = 2", "more": []}
        return edit if "old" in asked.fields else anything(asked)

    monkeypatch.delenv("DEPLOY_TOKEN")
    (tmp_path / "app.py").write_text(f"PASSWORD = '{SECRET}'\nPORT = 1\n")
    (tmp_path / "test_app.py").write_text("import app\nassert app.PORT == 2\n")
    server = serve(script)
    result = bw.solve(repair(tmp_path, [sys.executable, "test_app.py"], bw.Gate(True)), **server.options)
    assert f" PASSWORD = '{SECRET}'\n-PORT = 1\n+PORT = 2\n" in result.state["diff"]
    assert_hidden(server.asked)


@pytest.mark.parametrize("secret", [SECRET, f'{CORE} "é\\/<&', f"first line\n{CORE}"])
def test_a_problem_of_ones_own(model, assert_hidden, monkeypatch, secret):
    monkeypatch.setenv("DEPLOY_TOKEN", secret)
    queries, events = [], []

    def propose(state, ctx):
        if state != secret:
            raise ValueError(f"refused {secret!r} at ?t={quote(secret, safe='')}")
        ctx.ask(f"Use {secret}", system=json.dumps(secret), evidence=[secret, *ctx.retrieve(secret)])
        ctx.ask("Choose", Literal[secret, "other"])
        assert ctx.once(secret, lambda: {secret: secret}) == {secret: secret}
        ctx.warn(secret)
        return [(secret,)]

    problem = bw.Problem(start=secret, propose=propose, score=lambda state: (1, f"holds {secret}"))
    result = bw.solve(
        problem,
        retriever=lambda query: queries.append(query) or [secret],
        on_event=events.append,
        cache=True,
        **model.options,
    )
    assert any("refused" in warning for warning in result.warnings)
    assert_hidden(queries, events, result.warnings)


def test_a_run_whose_record_is_masked_still_resumes_for_free(model):
    problem = bw.Problem(start=0, propose=lambda state, ctx: [] if state else [ctx.ask(SECRET)])
    bw.solve(problem, resume=bw.solve(problem, **model.options).run, **model.options)
    assert len(model.asked) == 1


def test_a_credential_that_looks_like_a_number_leaves_the_record_readable(monkeypatch):
    monkeypatch.setenv("BANK_PASSWORD", "123456789012")
    problem = bw.Problem([123456789012, "123456789012"], lambda _: [], check=lambda _: bw.Verdict.SOLVED)
    stored = read_events(bw.solve(problem, model="none").run)[-1].data
    assert stored["state"] == [123456789012, "[masked]"]


def test_an_evaluation(command, model, assert_hidden, tmp_path):
    case = {"id": SECRET, "question": f"Who has {SECRET}?", "answer": f"{SECRET} does", "tags": [SECRET]}
    (cases := tmp_path / "cases.jsonl").write_text(json.dumps(case))
    reports = tmp_path / "report.json", tmp_path / "report.html"
    flags = ["--source", EXAMPLES / "outage", "--method", "rag", "--out", reports[0], "--html", reports[1]]
    assert_hidden(
        command("eval", cases, *flags, *model.flags), *(each.read_text("utf-8") for each in reports)
    )
    assert json.loads(reports[0].read_text())["marks"][0]["expected"] == "[masked] does"


def test_the_service(model, assert_hidden, tmp_path):
    with hosted(planted("outage", tmp_path, "checkout"), **model.options) as client:
        reply = client.ask(f"Why did checkout fail with {SECRET}?")
    assert reply.is_success
    assert_hidden(reply.text)


def test_errors(command, serve, assert_hidden, tmp_path):
    echo = serve(lambda _: Refused(400, f"{'x' * 387} {SECRET}"))  # where the message is cut short
    with pytest.raises(bw.ModelError) as refusal:
        bw.ask("Why did checkout fail?", EXAMPLES / "outage", **echo.options)
    (tmp_path / "faulty.py").write_text(
        "import os, branchwise as bw\n"
        "problem = bw.Problem(0, lambda _: [], conclude=lambda _: int(os.environ['DEPLOY_TOKEN']))"
    )
    words = [sys.executable, "-m", "branchwise", "solve", "faulty:problem", "--model", "none"]
    crash = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True).stderr
    assert "[masked]" in crash
    missing = command("search", "why", SECRET, status=[2])
    assert_hidden(refusal.value, crash, missing, command("runs", "--limit", SECRET, status=[2]))


def test_an_error_that_quotes_the_input_or_a_retriever(
    command, assert_hidden, credential, tmp_path, monkeypatch
):
    module = f"store_{tmp_path.name}"  # an imported one is not read again
    (tmp_path / f"{module}.py").write_text(f"def find(query):\n    raise OSError('refused {credential}')")
    monkeypatch.syspath_prepend(tmp_path)
    assert_hidden(
        command("search", "why", "--retriever", f"{module}:find", status=[2]),
        command("solve", "game24", credential, status=[2]),
    )


def test_our_own_exceptions_hold_no_credential_of_the_environment(model):
    with pytest.raises(bw.InputError, match=r"no file or folder at '\[masked]'"):
        bw.retrieve("why", SECRET)


def test_an_index_made_before_the_variable_was_set(tmp_path, monkeypatch):
    (tmp_path / "notes.md").write_text(f"The log says {SECRET}.")
    assert SECRET in bw.retrieve("log", tmp_path)[0].quote
    monkeypatch.setenv("DEPLOY_TOKEN", SECRET)
    assert bw.retrieve("log", tmp_path)[0].quote == "The log says [masked]."


@pytest.mark.parametrize(("heading", "cell"), [("password", SECRET), ("instance", f"pg://ann:{SECRET}@db")])
def test_a_credential_in_an_incidents_tables_needs_no_variable(tmp_path, heading, cell):
    folder = shutil.copytree(EXAMPLES / "incidents/checkout", tmp_path / "copy")
    for table in (folder / "metrics.csv", folder / "deploys.csv"):
        header, *rows = table.read_text().splitlines()
        table.write_text("\n".join([f"{header},{heading}", *(f"{row},{cell}" for row in rows)]))
    result = bw.diagnose(SYMPTOM, folder)
    assert result.choice == bw.diagnose(SYMPTOM, EXAMPLES / "incidents/checkout").choice
    assert any("[masked]" in each.quote for each in result.citations)
    assert CORE not in str(result) + str(read_events(result.run))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *((name, "@@") for name in ("PGPASSWORD", "MYSQL_PWD", "npm_token", "AWS_SECRET_ACCESS_KEY")),
        *((name, "@@") for name in ("STRIPE_KEY", "API_TOKEN_PROD", "GITHUB_PAT")),
        ("DATABASE_URL", "postgres://ann:@@@db/shop"),
        ("SHOP_DB", "Server=db;Password=@@;Encrypt=yes"),
        ("BACKUP_PASSPHRASE", " @@\n"),
    ],
)
def test_variables_that_hold_credentials(monkeypatch, name, value):
    monkeypatch.setenv(name, value.replace("@@", SECRET * 2, 1))
    assert bw.mask(f"We used {SECRET * 2}.") == "We used [masked]."


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("POSTGRES_PASSWORD", "postgres"),
        ("SORT_KEY", "created_at"),
        ("SECRET_NAME", "checkout-database-v2"),
        ("GOOGLE_APPLICATION_CREDENTIALS", __file__),
        ("MAX_TOKENS", "1000000"),
        ("API_KEY", ""),
    ],
)
def test_ordinary_values_stay(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert bw.mask(f"We used {value}.") == f"We used {value}."


def test_a_working_folder_named_inside_a_variable_is_no_password(monkeypatch):
    monkeypatch.setenv("SUDO_COMMAND", "/usr/bin/env PWD=/srv/shop2 make")
    assert bw.mask("It ran in /srv/shop2") == "It ran in /srv/shop2"
