"""Whatever is done to an input file, it is read or refused with a reason."""

import json
import tomllib
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import branchwise as bw
from branchwise.cli.options import Options
from branchwise.cli.solve import make_problem
from branchwise.evaluation.golden_sets import read_sets
from branchwise.home import settings_file
from branchwise.incidents.playbook import load_playbook

EXAMPLES = Path(__file__).parents[2] / "examples"
SETTINGS = b'model = "none"\neffort = "low"\nmax-calls = 40\nprice = [0.5, 2]\ncache = true\n'
CASE = json.loads((EXAMPLES / "golden/outage.jsonl").read_bytes().partition(b"\n")[0])
CASE["sources"] = [str(EXAMPLES / "outage")]


def problem(name):
    return lambda path: make_problem(name, [str(path)])


def as_settings(path):
    settings_file().write_bytes(path.read_bytes())
    return Options().with_settings().for_library()


def example(name):
    return (EXAMPLES / name).read_bytes()


READERS = {
    "day.json": (problem("routes"), example("plans/day.json")),
    "meetings.json": (problem("meetings"), example("plans/meetings.json")),
    "decision.toml": (problem("decide"), example("plans/queue/decision.toml")),
    "crossword.txt": (problem("crossword"), example("puzzles/crossword.txt")),
    "endings.txt": (problem("writing"), example("puzzles/endings.txt")),
    "numbers.txt": (problem("sort"), example("puzzles/numbers.txt")),
    "cases.jsonl": (lambda path: read_sets([path]), json.dumps(CASE).encode()),
    "cases.csv": (lambda path: read_sets([path]), example("golden/hands.csv")),
    "fab.toml": (load_playbook, (files("branchwise.incidents") / "playbooks/fab.toml").read_bytes()),
    "settings.toml": (as_settings, SETTINGS),
}
AWKWARD = [
    "",
    " ",
    "\0",
    "~nobody-here",
    "(",
    "{x}",
    "24:61",
    "nan",
    "1e999",
    "9" * 5000,
    "\ud800",
    "[" * 2000,
]
VALUES = st.recursive(
    st.booleans() | st.integers() | st.floats() | st.sampled_from([*AWKWARD, 10**400]) | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text("abc", min_size=1), inner, max_size=2)
    ),
    max_leaves=4,
)


def read_or_refused(folder, name, content):
    (folder / name).write_bytes(content)
    with suppress(bw.InputError):
        assert READERS[name][0](folder / name)


def places_in(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places_in(value[key])


def as_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {as_toml(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(as_toml, value))}]"
    return repr(value) if isinstance(value, float) else json.dumps(value)


@pytest.mark.parametrize("name", READERS)
def test_the_sample_itself_is_read(tmp_path, name):
    read, content = READERS[name]
    (tmp_path / name).write_bytes(content.decode().encode("utf-16"))
    assert read(tmp_path / name)


@pytest.mark.parametrize("name", READERS)
@settings(max_examples=25)
@given(st.data())
def test_any_stretch_replaced(tmp_path_factory, name, data):
    content = READERS[name][1]
    start = data.draw(st.integers(0, len(content)))
    new = data.draw(
        st.binary(max_size=4) | st.sampled_from(AWKWARD).map(lambda text: text.encode(errors="ignore"))
    )
    content = content[:start] + new + content[start + data.draw(st.integers(0, 20)) :]
    read_or_refused(tmp_path_factory.getbasetemp(), name, content)


@pytest.mark.parametrize("name", [name for name in READERS if name.endswith((".json", ".jsonl", ".toml"))])
@settings(max_examples=25)
@given(st.data())
def test_any_value_replaced(tmp_path_factory, name, data):
    is_toml = name.endswith(".toml")
    whole = (tomllib if is_toml else json).loads(READERS[name][1].decode())
    places = list(places_in(whole))
    holder, key = places[data.draw(st.integers(0, len(places) - 1))]
    holder[key] = data.draw(VALUES)
    lines = [f"{key} = {as_toml(each)}" for key, each in whole.items()] if is_toml else [json.dumps(whole)]
    read_or_refused(tmp_path_factory.getbasetemp(), name, "\n".join(lines).encode())


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("max-cots = 1", "'max_cots' is not an option; 'max_cost' is"),
        ("[limits]\nmax-cost = 1", "no .limits."),
    ],
)
def test_a_limit_in_the_settings_is_never_passed_over_in_silence(line, reason):
    settings_file().write_text(line)
    with pytest.raises(bw.InputError, match=reason):
        Options().with_settings()


@pytest.mark.parametrize("words", ["5", "[5]", '"disk"'])
def test_a_playbooks_words_are_checked_before_they_are_needed(tmp_path, words):
    (tmp_path / "own.toml").write_text(f'[[kinds]]\nname = "full"\nwhen = [{{ words = {words} }}]')
    with pytest.raises(bw.InputError, match="list of texts"):
        load_playbook(tmp_path / "own.toml")
