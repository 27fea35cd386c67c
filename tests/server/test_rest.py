"""The REST API, over real HTTP."""

import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hosting import STREAM, caller, events_in, eventually, hosted
from outage import FOLDER, QUESTION
from scripted import HANG, Refused, anything

import branchwise as bw
from branchwise.cli import main
from branchwise.documents import index_updates

INCIDENTS = FOLDER.parent / "incidents"
SYMPTOM = "checkout latency spiked at 14:32 UTC"


@pytest.fixture(scope="module")
def plain():
    with hosted(FOLDER, model="none", budget=bw.Budget(cost=0.5)) as client:
        yield client


def test_ask_gives_the_librarys_result_and_stores_its_run():
    with hosted(FOLDER, model="none") as client:
        served = client.ask(choices=["The revenue export", "The payment gateway"]).json()
    direct = bw.ask(QUESTION, FOLDER, choices=["The revenue export", "The payment gateway"], model="none")
    assert served | {"run": "", "usage": ""} == direct.to_json() | {"run": "", "usage": ""}
    assert bw.read_run(served["run"]).result.to_json() == served


def test_diagnose_reads_the_incident_that_is_named_and_loads_no_model_unasked():
    with hosted(INCIDENTS) as client:
        reply = client.post("/v1/diagnose", json={"symptom": SYMPTOM, "paths": ["checkout"]}, headers=STREAM)
    *_, (name, result) = events_in(reply)
    assert (name, result["choice"]) == ("result", bw.diagnose(SYMPTOM, INCIDENTS / "checkout").choice)
    assert bw.read_run(result["run"]).started["model"] is None


def test_diagnose_never_names_a_component_that_was_ruled_out():
    with hosted(INCIDENTS) as client:
        query = {"symptom": SYMPTOM, "paths": ["checkout"], "exclude": ["ledger"]}
        candidates = client.post("/v1/diagnose", json=query).json()["candidates"]
    assert [each["choice"] for each in candidates if each["reason"] == "You ruled it out."] == ["ledger"]


def test_progress_is_streamed_before_the_result(serve):
    with hosted(FOLDER, **serve(anything).options) as client:
        reply = client.ask(headers=STREAM)
    *progress, (last, result) = events_in(reply)
    assert reply.headers["content-type"].startswith("text/event-stream")
    assert ({name for name, _ in progress}, last) == ({"progress"}, "result")
    assert progress[-1][1]["calls"] <= result["usage"]["calls"]


def test_a_model_that_cannot_be_used_is_named_in_either_form(serve):
    with hosted(FOLDER, **serve(lambda _: Refused(401)).options) as client:
        whole, streamed = client.ask(), client.ask(headers=STREAM)
    assert (whole.status_code, whole.json()["error"]["type"]) == (502, "model_unusable")
    name, data = events_in(streamed)[-1]
    assert (name, data["error"]["message"]) == ("error", whole.json()["error"]["message"])


def test_every_route_needs_the_token_and_is_typed(plain):
    described = plain.get("/openapi.json").json()
    assert {"status", "citations"} < described["components"]["schemas"]["Result"]["properties"].keys()
    for path, methods in described["paths"].items():
        for method in methods:
            assert plain.request(method, path, headers={"Authorization": ""}).status_code == 401


@pytest.mark.parametrize("headers", [None, STREAM])
@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"question": " "}, "The question is empty"),
        ({"question": 7}, "question: Input should be a valid string"),
        ({"retriever": "mine:search"}, "retriever: Extra inputs"),
        ({"model": "other"}, "model: Extra inputs"),
        ({"base_url": "elsewhere"}, "base_url: Extra inputs"),
        ({"effort": "high"}, "lowered from medium"),
        ({"budget": {"calls": 10_000}}, "calls can be lowered"),
        ({"budget": {"cost": 0.6}}, "cost can be lowered from 0.5"),
        ({"budget": {"seconds": -1}}, "more than 0"),
        ({"budget": {"nodes": 5}}, "nodes: Extra inputs"),
    ],
)
def test_what_a_caller_may_not_say_is_refused(plain, fields, complaint, headers):
    reply = plain.ask(headers=headers, **fields)
    assert reply.status_code == 400
    assert complaint in reply.json()["error"]["message"]


@pytest.mark.parametrize(
    ("body", "status"),
    [(b"{", 400), (b"[" * 100_000, 400), (b'{"\\ud800": 1}', 400), (b"\xff", 400), (b" " * 2**21, 413)],
    ids=["cut off", "nested", "surrogate", "binary", "huge"],
)
def test_a_malformed_body_is_turned_down(plain, body, status):
    reply = plain.post("/v1/ask", content=body, headers={"Content-Type": "application/json"})
    assert reply.status_code == status


def test_a_caller_may_lower_a_limit(serve):
    server = serve(anything)
    with hosted(FOLDER, **server.options) as client:
        result = client.ask(budget={"calls": 1}, effort="low").json()
    assert result["usage"]["calls"] == len(server.asked) == 1


def test_only_what_is_served_can_be_named(tmp_path):
    served = tmp_path / "served"
    for name in (
        "private.md",
        "served-too/a.md",
        "served/.env",
        "served/.git/a.md",
        "served/in/a.md",
        "served/b.md",
    ):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"The word is in {name}")
    (served / "link").symlink_to(tmp_path)
    outside = [
        "..",
        "../private.md",
        str(tmp_path / "private.md"),
        "../served-too",
        "link",
        "link/private.md",
    ]
    with hosted(served, model="none") as client:
        for name in (*outside, "private.md", "served-too", ".env", ".git", "-", "~", "a\0"):
            for reply in (
                client.ask(paths=[name]),
                client.post("/v1/search", json={"query": "word", "paths": [name]}),
                client.post("/v1/diagnose", json={"symptom": SYMPTOM, "paths": [name]}),
                client.post("/v1/diagnose", json={"symptom": SYMPTOM, "baseline": [name]}),
            ):
                assert "not a file or folder among" in reply.json()["error"]["message"]
        for name in ("in", "in/a.md", "served/in/"):
            found = client.post("/v1/search", json={"query": "word", "paths": [name]}).json()["citations"]
            assert [each["quote"] for each in found] == ["The word is in served/in/a.md"]


@pytest.mark.parametrize(
    ("name", "teams"), [(".", ["east", "west"]), ("notes.md", ["east", "west"]), ("west/notes.md", ["west"])]
)
def test_a_name_picks_all_that_it_fits(tmp_path, name, teams):
    for team in ("east", "west"):
        (tmp_path / team).mkdir()
        (tmp_path / team / "notes.md").write_text(f"Notes of {team}")
    with hosted(tmp_path / "east", tmp_path / "west", model="none") as client:
        found = client.post("/v1/search", json={"query": "notes", "paths": [name]}).json()["citations"]
    assert sorted(each["quote"] for each in found) == [f"Notes of {team}" for team in teams]


def test_a_retriever_that_returns_nonsense_is_not_the_callers_fault():
    with hosted(retriever=lambda _: 7, model="none") as client:
        for reply in (client.ask(), client.post("/v1/search", json={"query": "checkout"})):
            assert (reply.status_code, reply.json()["error"]["code"]) == (502, "retriever_failed")


def test_a_retriever_that_fails_is_named_and_its_credentials_are_not(monkeypatch):
    monkeypatch.setenv("WIKI_PASSWORD", password := "opensesame-4711")

    def wiki(query):
        if query == "Why is the sky blue?":
            return ["The sky is blue because air scatters light."]
        raise ConnectionError(f"{password} was refused")

    with hosted(retriever=wiki, model="none") as client:
        for reply in (client.ask(), client.post("/v1/search", json={"query": "checkout"})):
            assert (reply.status_code, reply.json()["error"]["code"]) == (502, "retriever_failed")
            assert "The retriever raised ConnectionError" in reply.json()["error"]["message"]
            assert password not in reply.text
        later = client.ask("Why is the sky blue?", choices=["Air", "Water"]).text
        assert "ConnectionError" in later
        assert password not in later
        assert "only a retriever" in client.post("/v1/diagnose", json={"symptom": SYMPTOM}).text


def test_the_index_is_opened_once_and_still_follows_the_folder(tmp_path, monkeypatch):
    folder = shutil.copytree(FOLDER, tmp_path / "outage")
    opened, real = [], index_updates.refresh
    monkeypatch.setattr(
        index_updates, "refresh", lambda *given, **how: opened.append(given) or real(*given, **how)
    )
    with hosted(folder, model="none") as client:
        assert all(client.ask().json()["citations"] for _ in range(3))
        assert len(opened) == 1
        (folder / "new.md").write_text("The zeppelin was late because of fog.")
        eventually(lambda: "fog" in client.ask("Why was the zeppelin late?").text)
        (folder / "new.md").unlink()
        eventually(lambda: "fog" not in client.ask("Why was the zeppelin late?").text)


@pytest.mark.skipif(sys.platform == "win32", reason="sends Ctrl-C as a signal")
def test_the_command_prints_its_address_and_token_and_stops_in_good_order(serve):
    model = serve(lambda _: HANG)
    command = [
        sys.executable,
        "-m",
        "branchwise",
        "serve",
        FOLDER,
        "--port",
        "0",
        "--method",
        "rag",
        *model.flags,
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            url, token = (process.stdout.readline().split()[-1] for _ in range(2))
            assert url.startswith("http://127.0.0.1:")
            with caller(url, token) as client, ThreadPoolExecutor(2) as pool:
                whole, streamed = pool.submit(client.ask), pool.submit(client.ask, headers=STREAM)
                eventually(lambda: len(model.asked) == 2)
                process.send_signal(signal.SIGINT)
            assert process.wait(60) == 0
            assert "Traceback" not in process.stderr.read()
        finally:
            process.kill()
    assert whole.result().status_code == 503
    assert events_in(streamed.result())[-1] == ("error", whole.result().json())
    assert [run["stop"] for run in bw.list_runs()] == ["cancelled"] * 2


@pytest.mark.parametrize(
    ("arguments", "status", "complaint"),
    [
        ([], 2, "nothing to serve"),
        (["nowhere"], 2, "no file or folder"),
        ([FOLDER, "--rate", "0"], 2, "rate must be"),
        ([FOLDER, "--tz", "Mars"], 2, "not a time zone"),
        ([FOLDER, "--model", "openai:any"], 3, "needs a key"),
        ([FOLDER, "--model", "m", "--base-url", "http://127.0.0.1:1", "--daily-cost", "5"], 2, "--price"),
    ],
)
def test_the_owners_mistakes_stop_it_from_starting(arguments, status, complaint, capsys):
    assert main(["serve", *map(str, arguments), "--port", "0"]) == status
    assert complaint in capsys.readouterr().err
