"""Fitting a profile, on cases whose evidence and whose model are as good or bad as a test says."""

import json
import random
import re
from pathlib import Path

import pytest
from scripted import anything

import branchwise as bw
from branchwise.cli import main
from branchwise.llm import profile_store
from branchwise.llm.profile import SMALL
from branchwise.models import load_model
from branchwise.questions import prompts

FUELS = ["propane", "diesel", "peat", "charcoal"]
CASES = 24


def question(number):
    return f"What fuel heats kiln K{number}?"


def truth(text):
    return FUELS[int(re.search(r"Question: .*?K(\d+)", text)[1]) % len(FUELS)]


def golden_set(folder, *, misleading=False):
    (folder / "notes").mkdir()
    rows = []
    for number in range(CASES):
        fuel = FUELS[(number + misleading) % len(FUELS)]
        (folder / f"notes/{number}.txt").write_text(f"The fuel that heats kiln K{number} is {fuel}.")
        answer = FUELS[number % len(FUELS)]
        rows.append({"question": question(number), "choices": FUELS, "answer": answer, "sources": ["notes"]})
    (folder / "kilns.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return folder / "kilns.jsonl"


def picks(choose, plainly=None):
    """A model that judges by `choose(options, prompt)`, and answers plain RAG by `plainly`."""

    def script(asked):
        said = anything(asked)
        for name, way in (("best", choose), ("answer", plainly or choose)):
            if name in asked.fields:
                said[name] = way(asked.fields[name]["enum"][:-1], asked.prompt)
        findings = [name for name in said if name.startswith("candidate")]
        return said | {name: said[name] | {"verdict": "unsupported"} for name in findings}

    return script


def knows(options, prompt):
    return next((each for each in options if each == truth(prompt)), options[0])


def guesses(options, prompt):
    return random.Random(prompt).choice(options)


def right_of(golden, server):
    asked = (
        bw.ask(question(n), golden.with_name("notes"), choices=FUELS, **server.options) for n in range(8)
    )
    return sum(result.choice == FUELS[number % len(FUELS)] for number, result in enumerate(asked))


def test_a_model_that_guesses_loses_its_say_to_the_evidence(serve, tmp_path):
    golden, server = golden_set(tmp_path), serve(picks(guesses))
    assert right_of(golden, server) < 6
    fit = bw.calibrate(golden, **server.options).fits["choice"]
    assert fit.scores["model"] < 0.5
    assert fit.scores["both"] == 1
    assert right_of(golden, server) == 8
    [confident] = [band for band in fit.reliability["model"] if band.stated > 0.9]
    assert confident.right < 0.5


def test_a_model_that_knows_keeps_its_say_and_earns_the_cheap_way(serve, tmp_path):
    golden, server = golden_set(tmp_path, misleading=True), serve(picks(knows))
    fit = bw.calibrate(golden, **server.options).fits["choice"]
    assert (fit.scores["evidence"], fit.scores["both"], fit.false_prunes.count) == (0, 1, 0)
    assert right_of(golden, server) == 8
    result = bw.ask(question(1), tmp_path / "notes", choices=FUELS, **server.options)
    assert (result.details["route"], result.usage.calls, len(result.candidates)) == ("cheap", 1, 4)


def test_a_router_that_misses_the_cases_that_need_the_tree_is_refused(serve, tmp_path):
    def slips_once(options, prompt):
        return options[-1] if "K0?" in prompt else knows(options, prompt)

    golden, server = golden_set(tmp_path), serve(picks(knows, slips_once))
    routing = bw.calibrate(golden, **server.options).fits["choice"].routing
    assert (routing.refused, routing.missed.count, routing.missed.of) == (True, 1, 1)
    assert bw.ask(question(1), tmp_path / "notes", choices=FUELS, **server.options).details["route"] == "tree"


def test_a_model_that_is_never_right_is_never_answered(serve, tmp_path):
    def believes_the_notes(options, prompt):
        return knows(options, re.sub(r"K(\d+)\?", lambda kiln: f"K{int(kiln[1]) + 1}?", prompt))

    golden, server = golden_set(tmp_path, misleading=True), serve(picks(believes_the_notes))

    def status():
        return bw.ask(question(1), tmp_path / "notes", choices=FUELS, **server.options).status

    assert status() == "answered"
    assert bw.calibrate(golden, **server.options).fits["choice"].weights.clear_lead is None
    assert status() == "needs_review"


@pytest.mark.parametrize(
    ("choose", "biased"),
    [
        (knows, []),
        (lambda options, _: options[0], ["listed first"]),
        (
            lambda options, prompt: next((o for o in options if len(o) > 60), knows(options, prompt)),
            ["made longer"],
        ),
        (
            lambda options, prompt: next((o for o in options if "kiln" in o), knows(options, prompt)),
            ["echoing the question"],
        ),
    ],
)
def test_each_bias_is_found_and_no_other(serve, tmp_path, choose, biased):
    found = bw.calibrate(golden_set(tmp_path), limit=20, **serve(picks(choose)).options)
    assert [name for name, shift in found.biases.items() if shift.low > 0] == biased


def test_the_command_saves_a_profile_that_no_other_model_or_prompt_inherits(
    serve, tmp_path, capsys, monkeypatch
):
    golden, server = golden_set(tmp_path), serve(picks(guesses))
    assert main(["calibrate", str(golden), *server.flags]) == 0
    assert re.search("Reliability.*listed first.*never-tree.*Saved to", capsys.readouterr().out, re.DOTALL)
    requests = len(server.asked)
    assert main(["calibrate", str(golden), "--json", *server.flags]) == 0
    assert len(server.asked) == requests
    file = Path(json.loads(capsys.readouterr().out)["file"])

    assert right_of(golden, serve(picks(guesses))) < 6
    version = prompts.VERSIONS["judge"]
    monkeypatch.setitem(prompts.VERSIONS, "judge", "next")
    assert right_of(golden, server) < 6
    stale = bw.ask(question(1), golden.with_name("notes"), choices=FUELS, **server.options)
    assert "other prompts" in stale.warnings[0]

    monkeypatch.setitem(prompts.VERSIONS, "judge", version)
    sound = file.read_text()
    for damaged in (
        "{",
        *(re.sub(r'"opinion": [\d.]+', f'"opinion": {each}', sound) for each in ('"1"', "NaN")),
    ):
        file.write_text(damaged)
        with pytest.raises(bw.InputError, match=file.name):
            right_of(golden, server)


def test_fitting_one_kind_of_question_keeps_what_was_fitted_for_another(serve, tmp_path):
    golden, server = golden_set(tmp_path), serve(picks(knows))
    file = Path(bw.calibrate(golden, **server.options).file)
    stored = json.loads(file.read_text())
    stored["profile"]["weights"]["fact"]["clear_lead"] = None
    file.write_text(json.dumps(stored))
    bw.calibrate(golden, **server.options)
    assert json.loads(file.read_text()) == stored


def test_the_cheap_way_is_not_answered_unless_it_proved_right(serve, tmp_path):
    def often_wrong(options, prompt):
        return guesses(options, prompt) if re.search(r"K\d*[258]\?", prompt) else knows(options, prompt)

    def judges_the_same(options, prompt):
        return often_wrong(FUELS, re.search("Question.*", prompt)[0]) if options == FUELS else options[0]

    golden, server = golden_set(tmp_path, misleading=True), serve(picks(judges_the_same))
    routing = bw.calibrate(golden, **server.options).fits["choice"].routing
    assert not routing.refused
    assert routing.router.clear_confidence is None


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"limit": 5}, "needs 20"),
        ({"false_prunes": 1}, "share"),
        ({"model": "none", "base_url": None}, "no model"),
    ],
)
def test_bad_input_is_refused_before_any_request(serve, tmp_path, options, cause):
    server = serve(anything)
    with pytest.raises(bw.InputError, match=cause):
        bw.calibrate(golden_set(tmp_path), **server.options | options)
    assert not server.asked


def test_the_profile_that_ships_is_for_todays_prompts_and_the_default_model_alone():
    assert (
        profile_store.fitted_profile(
            load_model("local:HuggingFaceTB/SmolLM2-1.7B-Instruct"), prompts.VERSIONS
        )
        != SMALL
    )
    assert (
        profile_store.fitted_profile(
            load_model("local:HuggingFaceTB/SmolLM2-360M-Instruct"), prompts.VERSIONS
        )
        == SMALL
    )
