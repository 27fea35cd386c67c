"""What counts as the same answer, as evidence for one, and as enough to say `answered`."""

import pytest
from outage import EXPORT, FOLDER, GATEWAY, QUESTION, reader, step
from scripted import Refused, anything

import branchwise as bw

MODELS = ["scripted", "SmolLM2-1.7B"]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    "variants", [("Dublin", "Frankfurt", "Oregon"), ("rack 4.17", "rack 4.18", "rack 4.19")]
)
def test_answers_that_differ_by_a_name_or_a_figure_stay_apart(serve, tmp_path, model, variants):
    answers = [f"The primary Redis cache node in {each} ran out of memory" for each in variants]
    (tmp_path / "report.md").write_text(f"Search went down. {answers[1]}.")
    server = serve(reader(best=answers[1], proposals=answers))
    result = bw.ask("Why did search go down?", tmp_path, model=model, base_url=server.url)
    assert (result.choice, len(result.candidates)) == (answers[1], 3)


def test_a_small_models_rewordings_are_one_answer_without_the_questions_echo(serve):
    proposals = [
        f"Checkout failed because t{EXPORT[1:]}.",
        f"{EXPORT}, causing checkout to fail.",
        "The failure was due to an issue with the revenue export",
    ]
    result = bw.ask(QUESTION, FOLDER, model=MODELS[1], base_url=serve(reader(proposals=proposals)).url)
    winner, *false_leads = result.candidates
    assert winner.choice == EXPORT
    assert not any("export" in each.choice.lower() for each in false_leads)


def test_an_answer_from_another_incident_is_ruled_out(serve):
    other = "An expired TLS certificate on the sign-in service"
    server = serve(reader(best=other, proposals=[other, EXPORT, GATEWAY]))
    result = bw.ask(QUESTION, FOLDER, model=MODELS[1], base_url=server.url)
    assert result.choice == EXPORT
    assert "another time" in next(each.reason for each in result.candidates if each.choice == other)


@pytest.mark.parametrize("denial", ["was not caused by", "wasn't due to", "had nothing to do with"])
def test_a_denial_is_no_support(tmp_path, denial):
    (tmp_path / "report.md").write_text(f"The outage {denial} the DNS change. The database was the cause.")
    result = bw.ask("What caused the outage?", tmp_path, choices=["DNS change", "database"], model="none")
    assert result.choice == "database"


def test_choices_that_nothing_mentions_have_no_winner():
    result = bw.ask(QUESTION, FOLDER, choices=["the moon", "the tides"], model="none")
    assert (result.status, result.choice, result.citations) == ("no_answer", None, [])


def test_a_confident_model_cannot_make_nonsense_answered(serve):
    def nonsense(asked):
        if step(asked) == "propose":
            return dict.fromkeys(asked.fields, "lorem ipsum")
        return anything(asked)

    assert bw.ask(QUESTION, FOLDER, **serve(nonsense).options).status == "needs_review"


def test_a_judge_that_contradicts_its_own_pick_has_not_answered(serve):
    server = serve(reader(best=GATEWAY, verdicts="contradicted"))
    assert bw.ask(QUESTION, FOLDER, choices=[GATEWAY, EXPORT], **server.options).status == "needs_review"


def test_a_cap_that_blocks_the_judge_is_named_and_buys_no_more_branches(serve):
    server = serve(reader())
    result = bw.ask(QUESTION, FOLDER, budget=bw.Budget(tokens=3000), **server.options)
    assert result.stop == "budget"
    assert "limit on tokens" in " ".join(result.warnings)
    assert [step(asked) for asked in server.asked] == ["propose", "write"]


def test_a_run_that_could_not_look_does_not_blame_the_sources():
    result = bw.ask(QUESTION, FOLDER, model="none", budget=bw.Budget(retrievals=0))
    assert (result.status, result.stop) == ("no_answer", "budget")
    assert "ended before" in result.details["why"]


def test_a_passing_failure_leaves_the_call_held_for_the_answer(serve):
    server = serve(lambda asked: Refused(500, "hiccup") if asked.number == 1 else reader()(asked))
    result = bw.ask(QUESTION, FOLDER, budget=bw.Budget(calls=2), **server.options)
    assert result.choice == EXPORT
    assert "hiccup" in " ".join(result.warnings)


def test_a_run_that_ends_in_an_error_is_not_answered(serve):
    server = serve(lambda asked: Refused(401) if step(asked) == "write" else reader()(asked))
    with pytest.raises(bw.ModelError) as raised:
        bw.ask(QUESTION, FOLDER, **server.options)
    assert (raised.value.result.status, raised.value.result.choice) == ("needs_review", EXPORT)


def test_a_cause_that_points_back_is_quoted_with_what_it_points_to(tmp_path):
    report = "Both pumps were isolated for service. This caused the reactor trip."
    (tmp_path / "report.md").write_text(f"The shift began at six. {report}")
    assert bw.ask("Why did the reactor trip?", tmp_path, model="none").choice == report
