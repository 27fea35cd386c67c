"""A batch on a real Dask cluster of two processes, whose workers have a home of their own."""

import json
import os
import signal
import socket
import threading

import pytest
from distributed import Client, LocalCluster
from outage import FOLDER, QUESTION
from scripted import steady

import branchwise as bw
from branchwise.cli import main

pytestmark = pytest.mark.skipif(os.name == "nt", reason="kills a worker by signal")
QUESTIONS = [
    QUESTION,
    "When did the certificate expire?",
    "Who held the connections?",
    "What was rolled back?",
]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = str(tmp_path_factory.mktemp("workers"))
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # its health routes, on any free port
        local_directory=folder,
        env={"BRANCHWISE_HOME": folder, "BRANCHWISE_MODEL": "none"},
    ) as started:
        yield started


def substance(results):
    return [(each.status, each.stop, each.answer, each.candidates, each.citations) for each in results]


def test_it_answers_as_one_process_does_and_the_runs_come_home(cluster, serve, monkeypatch):
    monkeypatch.chdir(FOLDER.parent)  # the workers know neither this folder nor these settings
    monkeypatch.setenv("BRANCHWISE_MODEL", "scripted")
    monkeypatch.setenv("BRANCHWISE_BASE_URL", serve(steady).url)
    spread = bw.ask_batch(QUESTIONS, FOLDER.name, scheduler=cluster.scheduler_address)
    assert {summary["run"] for summary in bw.list_runs()} == {result.run for result in spread}
    assert all(result.usage.calls and bw.read_run(result.run).result == result for result in spread)
    assert substance(spread) == substance(bw.ask_batch(QUESTIONS, FOLDER.name))


def test_the_total_holds_across_workers(cluster, serve):
    server = serve(steady)
    options = {"total": bw.Budget(calls=5), "budget": bw.Budget(calls=2), **server.options}
    spread = bw.ask_batch(QUESTIONS * 2, FOLDER, scheduler=cluster.scheduler_address, **options)
    assert len(server.asked) == 5
    assert substance(spread) == substance(bw.ask_batch(QUESTIONS * 2, FOLDER, at_once=1, **options))


@pytest.fixture
def golden_set(tmp_path):
    cases = ({"question": each, "sources": [str(FOLDER)], "answer": "export"} for each in QUESTIONS)
    (path := tmp_path / "cases.jsonl").write_text("\n".join(map(json.dumps, cases)))
    return path


def test_eval_spreads_its_cases_and_this_machine_can_reuse_the_runs(cluster, serve, golden_set, capsys):
    server = serve(steady)
    command = ["eval", str(golden_set), "--method", "rag,tree", "--json", *server.flags]

    def marks(*more):
        assert main([*command, *more]) == 0
        return json.loads(capsys.readouterr().out)["marks"]

    spread = marks("--scheduler", cluster.scheduler_address)
    asked = len(server.asked)
    assert len(bw.list_runs()) == len(spread) == 2 * len(QUESTIONS)
    assert (marks(), len(server.asked)) == (spread, asked)
    unique = {"run": None, "seconds": None}
    assert [each | unique for each in marks("--fresh")] == [each | unique for each in spread]


@pytest.mark.parametrize("on_cluster", [True, False])
def test_eval_stops_at_its_total_and_a_rerun_continues(cluster, serve, golden_set, capsys, on_cluster):
    server = serve(steady)
    command = ["eval", str(golden_set), "--method", "rag", "--total-calls", "3", *server.flags]
    command += ["--scheduler", cluster.scheduler_address] * on_cluster
    assert (main(command), len(server.asked)) == (2, 0)
    assert "--max-calls" in capsys.readouterr().err
    assert (main([*command, "--max-calls", "1"]), len(server.asked)) == (2, 3)
    assert "has been spent" in capsys.readouterr().err
    assert (main([*command, "--max-calls", "1"]), len(server.asked)) == (0, 4)


def test_a_path_that_the_workers_lack_is_named(cluster):
    with pytest.raises(bw.InputError, match=r"no file or folder at .*nowhere"):
        bw.ask_batch(QUESTIONS, "nowhere", model="none", scheduler=cluster.scheduler_address)


@pytest.mark.parametrize(("calls", "answered"), [(5, 4), (4, 3)], ids=["none is lost", "its spending counts"])
def test_a_killed_workers_question_is_asked_again(cluster, serve, calls, answered):
    with Client(cluster, set_as_default=False) as client:
        client.wait_for_workers(2)
        victim = min(client.run(os.getpid).values())
    both_busy = threading.Barrier(2, action=lambda: os.kill(victim, signal.SIGKILL))

    def script(asked):
        if asked.number <= 2:
            both_busy.wait(60)
        return steady(asked)

    server = serve(script)
    options = {"method": "rag", "budget": bw.Budget(calls=1), **server.options}
    total = bw.Budget(calls=calls)
    spread = bw.ask_batch(QUESTIONS, FOLDER, scheduler=cluster.scheduler_address, total=total, **options)
    assert len(server.asked) == calls
    alone = bw.ask_batch(QUESTIONS, FOLDER, **options)
    assert sum(a == b for a, b in zip(substance(spread), substance(alone), strict=True)) == answered
    assert sum(bw.read_run(result.run).result == result for result in spread if result.run) == answered


def test_a_scheduler_that_is_not_there_is_named(monkeypatch):
    monkeypatch.setattr("branchwise.running.batch.cluster.CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(bw.InputError, match="Cannot reach a Dask scheduler"):
            bw.ask_batch(QUESTIONS, FOLDER, model="none", scheduler=address)
