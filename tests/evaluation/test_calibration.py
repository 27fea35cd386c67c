"""Fitting a profile, on cases whose evidence and whose model are as good or bad as a test says."""

import json
import random
import re
from pathlib import Path

import pytest
from outage import options_in, readout, small_reader
from scripted import anything

import branchwise as bw
from branchwise.cli import main
from branchwise.investigation.judges import PROMPTS

FUELS = ["propane", "diesel", "peat", "charcoal"]
CASES = 20


def question(number):
    return f"What fuel heats kiln K{number}?"


def kiln(prompt):
    return int(re.search(r"What fuel heats kiln K(\d+)", prompt)[1])


def golden_set(folder, *, misleading=False, choices=FUELS, unanswerable=()):
    (folder / "notes").mkdir()
    (folder / "notes/long.txt").write_text(" ".join(f"filler{number}" for number in range(400)))
    rows = []
    for number in range(CASES):
        fuel = FUELS[(number + misleading) % len(FUELS)]
        (folder / f"notes/{number}.txt").write_text(f"The fuel that heats kiln K{number} is {fuel}.")
        answer = None if number in unanswerable else FUELS[number % len(FUELS)]
        rows.append(
            {"question": question(number), "choices": choices, "answer": answer, "sources": ["notes"]}
        )
    (folder / "kilns.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return folder / "kilns.jsonl"


def picks(choose):
    """A small model that gives most of its probability to `choose(options, prompt)`."""

    def script(asked):
        if not (options := options_in(asked)):
            return readout(Yes=0.99, No=0.01)
        pick = choose([*options.values()], asked.prompt)
        return readout(**{letter: 0.99 if option == pick else 0.003 for letter, option in options.items()})

    return script


def knows(options, prompt):
    return next((each for each in options if each == FUELS[kiln(prompt) % len(FUELS)]), options[0])


def guesses(options, prompt):
    return random.Random(kiln(prompt)).choice(sorted(options))


def ask(golden, server, number=1, choices=FUELS):
    return bw.ask(question(number), golden.with_name("notes"), choices=choices, **server.options)


def right_of(golden, server):
    return sum(ask(golden, server, number).choice == FUELS[number % len(FUELS)] for number in range(8))


def test_a_model_that_guesses_loses_its_say_to_the_evidence(serve, tmp_path):
    golden, server = golden_set(tmp_path), serve(picks(guesses))
    fit = bw.calibrate(golden, small=True, **server.options).fits["choice"]
    assert (fit.thresholds.opinion, fit.scores["fitted"], right_of(golden, server)) == (0, 1, 8)


def test_a_model_that_knows_keeps_its_say_and_stops_at_its_first_reading(serve, tmp_path):
    golden, server = golden_set(tmp_path, misleading=True), serve(picks(knows))
    fit = bw.calibrate(golden, small=True, **server.options).fits["choice"]
    assert (fit.thresholds.evidence, fit.scores["fitted"], fit.false_prunes.count) == (0, 1, 0)
    result = ask(golden, server)
    assert (result.status, result.choice, result.details["route"]) == ("answered", FUELS[1], "cheap")


def test_a_model_that_is_sure_and_wrong_is_never_answered(serve, tmp_path):
    def script(asked):
        said = anything(asked)
        said["hypotheses"][0] |= {"standing": "supported", "probability": 0.99}
        return said

    golden, server = golden_set(tmp_path), serve(script)
    assert ask(golden, server).status == "answered"
    assert bw.calibrate(golden, **server.options).fits["choice"].thresholds.answered_from is None
    assert ask(golden, server).status == "needs_review"


def test_the_threshold_for_declining_lies_between_the_answerable_cases_and_the_rest(serve, tmp_path):
    def script(asked):
        number = kiln(asked.prompt)
        return small_reader(FUELS[number % len(FUELS)], 0.001 if number < 5 else 0.04)(asked)

    golden, server = golden_set(tmp_path, choices=[], unanswerable=range(5)), serve(script)
    fit = bw.calibrate(golden, small=True, **server.options).fits["open"]
    assert (0.001 < fit.thresholds.decline_below < 0.04, fit.scores["fitted"]) == (True, 1)
    assert [ask(golden, server, number, ()).status for number in (1, 9)] == ["no_answer", "answered"]


@pytest.mark.parametrize(
    ("choose", "biased"),
    [
        (knows, []),
        (lambda options, _: options[0], []),  # reading the options in both orders cancels it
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
    found = bw.calibrate(golden_set(tmp_path), small=True, **serve(picks(choose)).options)
    assert [name for name, shift in found.biases.items() if shift.low > 0] == biased


def test_a_strong_models_liking_for_the_first_option_is_found(serve, tmp_path):
    assert bw.calibrate(golden_set(tmp_path), **serve(anything).options).biases["listed first"].low > 0


def test_the_command_saves_a_profile_that_no_other_model_or_prompt_inherits(
    serve, tmp_path, capsys, monkeypatch
):
    def script(asked):
        return (anything if "hypotheses" in asked.fields else picks(guesses))(asked)

    golden, server = golden_set(tmp_path), serve(script)
    assert main(["calibrate", str(golden), "--small", *server.flags]) == 0
    assert re.search("Reliability.*listed first.*Saved to", capsys.readouterr().out, re.DOTALL)
    requests = len(server.asked)
    assert main(["calibrate", str(golden), "--small", "--json", *server.flags]) == 0
    assert len(server.asked) == requests
    file = Path(json.loads(capsys.readouterr().out)["file"])
    assert (right_of(golden, server), right_of(golden, serve(script))) == (8, 2)

    with monkeypatch.context() as patched:
        patched.setitem(PROMPTS, "small", "next")
        assert "other prompts" in ask(golden, server).warnings[0]

    sound = file.read_text()
    for damaged in (
        "{",
        *(re.sub(r'"opinion": [\d.]+', f'"opinion": {each}', sound) for each in ('"1"', "NaN")),
    ):
        file.write_text(damaged)
        with pytest.raises(bw.InputError, match=file.name):
            ask(golden, server)


def test_fitting_one_kind_of_question_keeps_what_was_fitted_for_another(serve, tmp_path):
    golden, server = golden_set(tmp_path), serve(anything)
    file = Path(bw.calibrate(golden, **server.options).file)
    stored = json.loads(file.read_text())
    stored["profile"]["thresholds"]["open"]["answered_from"] = None
    file.write_text(json.dumps(stored))
    bw.calibrate(golden, **server.options)
    assert json.loads(file.read_text()) == stored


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
