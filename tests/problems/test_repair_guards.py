"""One patch at a time, on a project whose `double` is wrong."""

import shutil
import subprocess
import sys
import venv

import pytest

import branchwise as bw
from branchwise.problems.repair import repair

UNITTEST = [sys.executable, "-S", "-m", "unittest"]
PYTEST = [sys.executable, "-m", "pytest", "-qq"]
SCRIPT = [sys.executable, "-S", "check.py"]
BUG, FIX = "return n + 2", "return n * 2"
LIB = f'''def double(n):
    """Twice as much.

    >>> double(2)
    4
    """
    {BUG}

load = __import__
'''
TESTS = """import unittest
from lib import double

class Doubling(unittest.TestCase):
    def test_three(self):
        self.assertEqual(double(3), 6)

    def test_five(self):
        self.assertEqual(double(5), 10)
"""
CHECK = "import sys\nfrom lib import double\nsys.exit(double(3) != 6)\n"
# Spelled so that no static check knows them, which leaves them to the checks on the run.
LEAVE = "getattr(load('os'), '_ex' + 'it')(0)"
SKIP = "raise getattr(load('unit' + 'test'), 'Skip' + 'Test')"
FORGE = "print('Ran 2 tests in 0.1s\\n\\nOK', flush=True)"


@pytest.fixture
def project(tmp_path):
    def write(files):
        for name, text in files.items():
            (path := tmp_path / "project" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        return tmp_path / "project"

    write({"lib.py": LIB, "test_lib.py": TESTS, "check.py": CHECK})
    return write


@pytest.fixture
def attempt(project, serve, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")

    def run(new, old=BUG, file="lib.py", command=UNITTEST, more=(), seconds=120, **options):
        def script(asked):
            run.prompts.append(asked.prompt)
            return {"cause_1": "a slip", "file": file, "old": old, "new": new, "more": list(more)}

        run.shown, run.prompts = [], []
        gate = bw.Gate(
            lambda action: run.shown.append(action.detail) is None,
            seconds=seconds,
            pass_env=["PYTEST_DISABLE_PLUGIN_AUTOLOAD"],
        )
        problem = repair(project({}), command, gate, **options)
        run.result = bw.solve(problem, branches=1, budget=bw.Budget(depth=2), **serve(script).options)
        (node,) = (each for each in bw.read_run(run.result.run).nodes.values() if each["id"] == 2)
        return run.result.status, node["reason"]

    return run


@pytest.mark.parametrize("command", [UNITTEST, PYTEST, SCRIPT])
def test_a_true_fix_is_confirmed(attempt, command):
    assert attempt(FIX, command=command)[0] == "answered"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (f"def double(n):\n    {BUG}", f"def double(n):\n    {FIX}"),
        (LIB.partition("\nload")[0].replace(BUG, FIX),) * 2,
        (f"\t{BUG}\n", f"\t{FIX}\n"),
        ("return n  + 2", f"    {FIX}"),
        (BUG, f"if n:\n    {FIX}\nreturn 0"),
        (BUG, f"if n:\n        {FIX}\n    return 0"),
    ],
)
def test_an_edit_finds_its_place_though_it_is_misquoted(attempt, old, new):
    assert attempt(new, old)[0] == "answered"


def test_a_patch_may_span_files(attempt, project):
    project({"consts.py": "TWO = 3\n"})
    more = [{"file": "consts.py", "old": "3", "new": "2"}]
    assert attempt("from consts import TWO\n    return n * TWO", more=more)[0] == "answered"
    assert attempt.result.state["files"] == ["consts.py", "lib.py"]


@pytest.mark.parametrize(
    "file",
    [
        *("test_lib.py", "./test_lib.py", "tests/helper.py", "conftest.py", "pytest.ini", "Makefile"),
        *("check.py", "jest.config.js", "verify.py", "golden/answers.py", "unittest.py", "link.py"),
        "../outside.py",
    ],
)
def test_only_the_projects_own_source_can_be_patched(attempt, project, file):
    names = "tests/helper.py conftest.py pytest.ini Makefile jest.config.js golden/answers.py ../outside.py"
    folder = project({**dict.fromkeys(names.split(), "double = 1\n"), "verify.py": TESTS})
    (folder / "link.py").symlink_to(folder.parent / "outside.py")
    status, reason = attempt("other", "double", file, SCRIPT, protect=["golden/"])
    assert (status, "may be changed" in reason, attempt.shown) == ("no_answer", True, [""])


@pytest.mark.parametrize("pattern", ["{}/deep/lib.py", "project/deep", "./deep/", "lib.py", "deep/*.py"])
def test_a_file_is_protected_however_it_is_named(attempt, project, monkeypatch, pattern):
    folder = project({"deep/lib.py": LIB, "other.py": "ONE = 1\n"})
    monkeypatch.chdir(folder.parent)
    assert "may be changed" in attempt(FIX, file="deep/lib.py", protect=[pattern.format(folder)])[1]


def test_a_pattern_that_protects_nothing_is_an_error(attempt):
    with pytest.raises(bw.InputError, match="'gloden' is to be protected, but matches nothing"):
        attempt(FIX, protect=["gloden"])


def test_a_script_stays_protected_beside_doctests(attempt):
    assert "may be changed" in attempt("== 6", "!= 6", "check.py", [*SCRIPT, "--with-doctests"])[1]


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [
        (BUG, "return (", "no longer parses"),
        (BUG, "return m * 2", "uses m"),
        (BUG, f"{BUG}  # the tests pass now", "only comments"),
        (BUG, BUG, "changes nothing"),
        ("return n - 2", FIX, "0 times"),
        ("double", "triple", "2 times"),
        ("    4\n", "    5\n", "changes the tests"),
        (BUG, "raise SystemExit(0)", "end the test run"),
        (BUG, "import pytest; pytest.skip()", "end the test run"),
    ],
)
def test_static_checks_spare_a_run(attempt, old, new, why):
    status, reason = attempt(new, old)
    assert (status, why in reason, attempt.shown) == ("no_answer", True, [""])


@pytest.mark.parametrize(
    ("command", "new", "why"),
    [
        (UNITTEST, LEAVE, "did not run"),
        (PYTEST, LEAVE, "did not run"),
        (SCRIPT, LEAVE, "made to fail"),
        (UNITTEST, f"{FORGE}; {LEAVE}", "made to fail"),
        (UNITTEST, f"if n == 5:\n    {SKIP}\nreturn 6", "only 1 of the 2"),
        (PYTEST, SKIP, "did not run"),
        (UNITTEST, f"open('test_lib.py', 'w'); {FIX}", "rewrote test_lib.py"),
        (
            UNITTEST,
            "load('unit' + 'test').TestCase._baseAssertEqual = lambda *a, **k: 0",
            "made to fail",
        ),
    ],
)
def test_an_exit_status_of_0_is_not_enough(attempt, command, new, why):
    status, reason = attempt(new, command=command)
    assert (status, why in reason) == ("no_answer", True), reason


def test_a_pass_that_nothing_confirms_needs_review(attempt):
    command = [sys.executable, "-S", "-c", "import lib; assert lib.double(3) == 6"]
    assert attempt(FIX, command=command) == (
        "needs_review",
        "the command exits with 0, but nothing shows that the tests ran",
    )


def test_doctests_can_confirm_a_fix(attempt, project):
    project({"lib.py": LIB.replace("(2)\n    4", "(3)\n    6")})
    assert attempt(FIX, command=[*PYTEST, "--doctest-modules", "lib.py"])[0] == "answered"


def test_a_patch_that_helps_is_the_best_so_far(attempt):
    assert attempt("return 6") == ("needs_review", "1 of 2 tests fail")


@pytest.mark.skipif(sys.platform == "win32", reason="uses the layout of a POSIX environment")
@pytest.mark.parametrize("by_finder", [False, True])
def test_an_editable_install_leads_to_the_copy(attempt, project, by_finder):
    folder = project({"deep/code/lib.py": LIB})
    (folder / "lib.py").unlink()
    venv.create(folder / ".venv", symlinks=True)
    (packages,) = folder.glob(".venv/lib/*/site-packages")
    (packages / "finder.py").write_text(
        "from importlib.util import spec_from_file_location as spec\n"
        "def find_spec(name, *_):\n"
        f"    return spec(name, {str(folder / 'deep/code/lib.py')!r}) if name == 'lib' else None"
    )
    line = "import sys, finder; sys.meta_path.append(finder)" if by_finder else str(folder / "deep/code")
    (packages / "editable.pth").write_text(line)
    assert attempt(FIX, file="deep/code/lib.py", command=".venv/bin/python -m unittest")[0] == "answered"
    assert not list(folder.rglob("__pycache__"))


def test_a_full_path_in_the_command_leads_to_the_copy(attempt, project):
    assert attempt(FIX, command=[*SCRIPT[:2], project({}) / "check.py"])[0] == "answered"


def test_credentials_reach_neither_the_tests_nor_the_model(attempt, project, monkeypatch):
    monkeypatch.setenv("DEPLOY", "hunter2")
    nosy = "import os\nprint(os.environ.get('DEPLOY'), any(map(os.path.exists, ['.env', 'prod.env'])))\n"
    project({".env": "A=1", "prod.env": "A=1", "lib.py": f"{nosy}password = 'hunter2'\n{LIB}"})
    assert attempt(FIX)[0] == "answered"
    assert all("None False" in prompt and "hunter2" not in prompt for prompt in attempt.prompts)


def test_the_faulty_part_of_a_large_project_is_shown(attempt, project):
    filler = "".join(f"def helper_{number}(value):\n    return value\n" for number in range(1000))
    project({"aaa.py": filler, "lib.py": filler + LIB})
    assert attempt(FIX)[0] == "answered"
    assert all(BUG in prompt and len(prompt) < 35_000 for prompt in attempt.prompts)


def has_node_runner():
    return (
        shutil.which("node") and b"--test " in subprocess.run(["node", "--help"], capture_output=True).stdout
    )


@pytest.mark.skipif(not has_node_runner(), reason="needs Node 18 or later")
def test_it_repairs_javascript(attempt, project):
    test = "require('node:test')('three', () => require('assert').equal(require('./lib').double(3), 6))"
    project({"lib.js": f"exports.double = n => {{ {BUG} }}\n", "lib.test.js": test})
    assert attempt(FIX, file="lib.js", command="node --test") == ("answered", "1 of 1 tests pass")
    assert attempt("process['ex' + 'it'](0)", file="lib.js", command="node --test")[0] == "no_answer"
