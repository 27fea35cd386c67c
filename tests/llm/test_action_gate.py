import asyncio
import sys
import threading

import pytest

import branchwise as bw

ACTION = bw.Action("Send the invoice", "To: accounts")


def run(gate, code, folder):
    async def permitted():
        return await (await gate.ask(ACTION)).run([sys.executable, "-S", "-c", code], folder)

    return asyncio.run(permitted())


@pytest.mark.parametrize("answer", [False, None, "no", "yes", 1.0, bw.Score(1.0)])
def test_only_true_itself_permits(answer):
    with pytest.raises(bw.NotPermitted, match="Send the invoice"):
        asyncio.run(bw.Gate(lambda action: answer).ask(ACTION))


def test_a_gate_is_closed_by_default_and_no_number_opens_it():
    with pytest.raises(bw.NotPermitted):
        asyncio.run(bw.Gate().ask(ACTION))
    with pytest.raises(bw.InputError):
        bw.Gate(0.99)


def test_a_refusal_costs_one_branch_and_a_resumed_run_repeats_no_action():
    done, gate = [], bw.Gate(lambda action: action.detail == "b")

    async def check(state, ctx):
        async def act():
            return await (await gate.ask(bw.Action("Deploy", state))).call(done.append, state)

        if not state:
            return bw.Verdict.OPEN
        await ctx.once(state, act)
        return bw.Verdict.SOLVED

    problem = bw.Problem("", lambda state: ["a", "b"], check)
    first = bw.solve(problem, model="none")
    assert bw.solve(problem, model="none", resume=first.run).state == first.state == "b"
    assert done == ["b"]


def test_a_program_sees_only_the_variables_that_are_let_in(tmp_path, monkeypatch):
    monkeypatch.setenv("INNOCENT_NAME", "hunter2")
    monkeypatch.setenv("STAGE", "staging")
    code = "import os; print(dict(os.environ), os.listdir(os.path.expanduser('~')))"
    finished = run(bw.Gate(True, pass_env=["STAGE"]), code, tmp_path)
    assert (finished.status, "hunter2" in finished.output, "staging" in finished.output) == (0, False, True)
    assert finished.output.strip().endswith("[]")


def test_a_program_is_stopped_at_the_time_limit(tmp_path):
    finished = run(bw.Gate(True, seconds=0.2), "import time; time.sleep(600)", tmp_path)
    assert (finished.status, "time limit of 0.2 s" in finished.output) == (None, True)


def test_what_a_program_leaves_running_is_ended(tmp_path):
    fcntl = pytest.importorskip("fcntl")
    code = "import fcntl, os, time; lock = open('lock', 'w'); fcntl.flock(lock, fcntl.LOCK_EX)\n"
    code += "os.fork() or time.sleep(600)"
    assert run(bw.Gate(True), code, tmp_path).status == 0
    with (tmp_path / "lock").open() as lock:
        freed = threading.Thread(target=fcntl.flock, args=(lock, fcntl.LOCK_EX), daemon=True)
        freed.start()
        freed.join(60)
        assert not freed.is_alive()


def test_a_function_is_left_at_the_time_limit():
    async def permitted():
        await (await bw.Gate(True, seconds=0.01).ask(ACTION)).call(asyncio.sleep, 600)

    with pytest.raises(TimeoutError):
        asyncio.run(permitted())


def test_a_credential_that_is_passed_on_is_masked_in_the_output(tmp_path, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "swordfish")
    monkeypatch.setenv("DB_NAME", "orders")

    async def run():
        permission = await bw.Gate(True, pass_env=["DB_PASSWORD", "DB_NAME"]).ask(bw.Action("Print them"))
        code = "import os; print(os.environ['DB_NAME'], os.environ['DB_PASSWORD'])"
        return await permission.run([sys.executable, "-S", "-c", code], tmp_path)

    assert asyncio.run(run()).output.split() == ["orders", "[masked]"]
