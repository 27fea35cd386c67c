import json
import os
import shlex
import shutil
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import pytest
from scripted import Said

import branchwise as bw
from branchwise.cli import main
from branchwise.problems.repair import repair

UNITTEST = [sys.executable, "-S", "-m", "unittest"]
CAUSES = ["namespaces collide", "the key lacks the user", "an object is reused"]
KEY = 'f"{self.namespace}:{name}"'
FIX = 'f"{self.namespace}:{user}:{name}"'


@pytest.fixture
def cache(tmp_path):
    return Path(shutil.copytree(Path(__file__).parents[2] / "examples" / "cache", tmp_path / "my cache"))


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def engineer(asked):
    """Its first cause is wrong, and so is its first patch for the right one, until it has seen that fail."""
    if "cause_1" in asked.fields:
        return dict(zip(asked.fields, CAUSES, strict=False))
    if "cause: the key lacks" not in asked.prompt:
        new = 'f"{self.namespace}/{name}"'
    else:
        new = FIX if "This attempt failed" in asked.prompt else 'f"{self.namespace}:{len(user)}:{name}"'
    return {"file": "cache.py", "old": KEY, "new": new, "more": []}


def recording(shown, answer=lambda action: True):
    return bw.Gate(lambda action: shown.append(action.detail) or answer(action))


def test_it_backs_out_of_a_wrong_cause_and_learns_from_a_wrong_patch(cache, serve):
    before, shown, server = snapshot(cache), [], serve(engineer)
    result = bw.solve(repair(cache, UNITTEST, recording(shown)), **server.options)
    assert (result.status, result.choice, result.details) == (
        "answered",
        CAUSES[1],
        {"tests": "2 of 2 tests pass"},
    )
    assert snapshot(cache) == before
    # The project as it is, then each different patch once, however often it was proposed.
    assert [diff.count("\n+ ") for diff in shown] == [0, 1, 1, 1]
    assert shown[-1] == result.answer
    assert (
        "'email of user1' != 'email of user2'" in server.asked[-1].prompt.partition("This attempt failed")[2]
    )
    reasons = {each.thought: each.reason for each in result.candidates}
    assert (reasons[CAUSES[0]], reasons[CAUSES[2]]) == ("no patch for it passed", "")


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
@pytest.mark.parametrize(("start", "newline", "end"), [("", "\n", "\n"), ("\ufeff", "\r\n", "")])
def test_the_commands_output_applies_as_a_patch(cache, serve, capfdbinary, start, newline, end):
    source = cache / "cache.py"
    source.write_text(start + source.read_text().rstrip() + end, "utf-8", newline=newline)
    wanted = source.read_bytes().replace(KEY.encode(), FIX.encode())
    flags = ["--test", shlex.join(UNITTEST), "--allow-run", *serve(engineer).flags]
    assert main(["solve", "repair", str(cache), *flags]) == 0
    subprocess.run(["git", "apply"], input=capfdbinary.readouterr().out, cwd=cache, check=True)
    assert source.read_bytes() == wanted


def test_the_models_prose_stays_out_of_what_is_piped(cache, serve, capfd):
    def script(asked):
        cause = "the key\n--- a/test_accounts.py\n+++ b/test_accounts.py\n@@ -0,0 +1 @@\n+import os"
        return {"cause_1": cause, "file": "cache.py", "old": KEY, "new": FIX, "more": []}

    flags = ["--test", shlex.join(UNITTEST), "--allow-run", "--branches", "1", *serve(script).flags]
    assert main(["solve", "repair", str(cache), *flags]) == 0
    out, err = capfd.readouterr()
    assert (out.startswith("--- a/cache.py"), "test_accounts" in out) == (True, False)
    assert "2 of 2 tests pass" in err


def test_a_small_model_that_runs_on_is_cut_short(tmp_path, serve):
    (tmp_path / "lib.py").write_text("ONE = 2\n")
    (tmp_path / "check.py").write_text("import lib\nassert lib.ONE == 1\n")
    server = serve(lambda asked: Said("{", "length") if "old" in asked.fields else {"cause_1": "a slip"})
    problem = repair(tmp_path, [sys.executable, "-S", "check.py"], bw.Gate(True))
    assert bw.solve(problem, branches=1, **server.options | {"model": "smollm2"}).status == "no_answer"
    assert server.asked[1].body["max_tokens"] < 250
    assert server.asked[1].fields["more"]["maxItems"] == 2


def test_nothing_is_done_without_permission(cache, serve, capsys, monkeypatch):
    monkeypatch.setenv("BRANCHWISE_ALLOW_RUN", "1")
    server, trace = serve(engineer), cache.parent / "ran"
    command = [sys.executable, "-c", f"open({str(trace)!r}, 'w')"]
    assert main(["solve", "repair", str(cache), "--test", shlex.join(command), *server.flags]) == 2
    assert "--allow-run" in capsys.readouterr().err
    with pytest.raises(bw.InputError, match="Not permitted"):
        bw.solve(repair(cache, command, bw.Gate(lambda action: False)), **server.options)
    assert (trace.exists(), server.asked) == (False, [])


def test_a_patch_that_is_refused_is_no_answer(cache, serve):
    gate = bw.Gate(lambda action: FIX not in action.detail)
    result = bw.solve(repair(cache, UNITTEST, gate), **serve(engineer).options)
    assert result.status == "no_answer"
    assert "running it was not permitted" in [each.reason for each in result.candidates]


def drain(keyboard):
    with os.fdopen(keyboard, "rb", buffering=0) as screen, suppress(OSError):
        screen.read()


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a terminal")
def test_a_terminal_is_shown_each_patch_and_asked(cache, serve):
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"n\n")  # typed before any question, so it answers none
    command = ["solve", "repair", cache, "--test", shlex.join(UNITTEST), "--json", *serve(engineer).flags]
    with subprocess.Popen(
        [sys.executable, "-m", "branchwise", *command],
        stdin=terminal,
        stderr=terminal,
        stdout=subprocess.PIPE,
    ) as process:
        screen = b""
        for question in range(4):
            while screen.count(b"[y/N]") <= question:
                screen += os.read(keyboard, 10_000)
            os.write(keyboard, b"y\nn\n")
        threading.Thread(target=drain, args=(keyboard,), daemon=True).start()
        assert json.load(process.stdout)["status"] == "answered"
    os.close(terminal)
    assert FIX.encode() in screen


def test_a_resumed_run_repeats_no_test_unless_the_project_has_changed(cache, serve):
    shown, server = [], serve(engineer)
    first = bw.solve(repair(cache, UNITTEST, recording(shown)), **server.options)
    again = bw.solve(repair(cache, UNITTEST, recording(shown)), resume=first.run, **server.options)
    assert (again.answer, again.usage.calls, len(shown)) == (first.answer, first.usage.calls, 4)
    (cache / "test_more.py").write_text("raise ValueError")
    changed = bw.solve(repair(cache, UNITTEST, bw.Gate(True)), resume=first.run, **server.options)
    assert changed.status != "answered"


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("", "Give the command"),
        ("make && make test", "no shell"),
        ("pytest 'a", "cannot be read"),
        ("no-such-program", "Cannot run no-such-program"),
        ([sys.executable, "-S", "-m", "pytest"], "ran no tests"),
        ([sys.executable, "-S", "missing.py"], "ran no tests: .* can't open file"),
        ([*UNITTEST, "--mistyped"], "ran no tests: .* unrecognized arguments"),
        ([*UNITTEST, "-k", "nothing"], "ran no tests"),
        ([*UNITTEST, "-k", "repeat"], "already pass"),
    ],
)
def test_a_command_that_cannot_serve_is_named_before_the_model_is_asked(cache, serve, command, cause):
    server = serve(engineer)
    with pytest.raises(bw.InputError, match=cause):
        bw.solve(repair(cache, command, bw.Gate(True)), **server.options)
    assert not server.asked
