"""A symptom in one note, its cause in another, and the same symptom months before in a third."""

import pytest
from outage import reader, step

import branchwise as bw

SMALL = "SmolLM2-1.7B"
QUESTION = "Why did kiln 2 crack its tiles on 12 March?"
CLAY, FAN, DAMP = "The new clay", "A seized cooling fan", "Damp storage"
NOTES = {
    "shift.txt": "12 March. Half the tiles from kiln 2 came out cracked. The foreman blames the new clay.",
    "job-card.txt": "{date}. The cooling fan had seized, and the last zone dropped 300 degrees in a minute. "
    "Replaced the motor, and the next load was sound again.",
    "review.md": "Kiln 2 cracked its tiles on {earlier}. The cause was damp storage of the unfired tiles.",
}


def notes(folder, date="13 March", earlier="4 November"):
    for name, text in NOTES.items():
        (folder / name).write_text(text.format(date=date, earlier=earlier))
    return folder


@pytest.mark.parametrize("date", ["13 March", "March 13th", "2031-03-13", "13 Mar 2031", "Tuesday"])
@pytest.mark.parametrize("earlier", ["4 November", "Nov 4", "2030-11-04", "2 March"])
def test_the_diagnosis_beats_the_first_suspect_and_an_earlier_cause(tmp_path, date, earlier):
    result = bw.ask(QUESTION, notes(tmp_path, date, earlier), choices=[CLAY, DAMP, FAN], model="none")
    assert result.choice == FAN
    assert {each.choice: each.reason for each in result.candidates[1:]} == {
        CLAY: "It was suspected, but not found to be the cause.",
        DAMP: "Its evidence tells of a similar event at another time.",
    }


def test_a_small_model_reads_the_diagnosis_alone_and_the_false_leads_get_their_reasons(serve, tmp_path):
    server = serve(reader(proposals=[FAN] * 3))
    result = bw.ask(QUESTION, notes(tmp_path), model=SMALL, base_url=server.url)
    assert step(server.asked[0]) == "propose"
    assert [word in server.asked[0].prompt for word in ("fan", "clay", "damp")] == [True, False, False]
    assert result.choice == FAN
    assert [each.status for each in result.candidates] == ["final", "pruned", "pruned"]
    assert CLAY in [each.choice for each in result.candidates]


def test_a_strong_model_reads_everything(serve, tmp_path):
    server = serve(reader(best=FAN, proposals=[FAN, CLAY, DAMP]))
    bw.ask(QUESTION, notes(tmp_path), **server.options)
    assert all(word in server.asked[0].prompt for word in ("fan", "clay", "damp"))


def test_the_repair_is_not_taken_for_the_fault(serve, tmp_path):
    server = serve(reader(proposals=["The motor was replaced", FAN, FAN]))
    assert bw.ask(QUESTION, notes(tmp_path), model=SMALL, base_url=server.url).choice == FAN


def test_the_earlier_event_can_be_asked_about(tmp_path):
    question = QUESTION.replace("12 March", "4 November")
    assert bw.ask(question, notes(tmp_path), choices=[CLAY, DAMP, FAN], model="none").choice == DAMP


def test_a_date_that_no_document_has_rules_none_of_them_out(tmp_path):
    (tmp_path / "review.md").write_text(NOTES["review.md"].format(earlier="4 November"))
    result = bw.ask(QUESTION, tmp_path, choices=[CLAY, DAMP], model="none")
    assert (result.status, result.choice) == ("needs_review", DAMP)


@pytest.mark.parametrize(
    "report",
    [
        "Kiln 2 cracked its tiles because the cooling fan had seized. Jan freed it.",
        "Kiln 2 cracked its tiles because the cooling fan, fitted in January, had seized.",
        "Report, 8 April. Kiln 2 cracked its tiles because the cooling fan had seized.",
    ],
)
def test_a_name_an_old_part_or_a_late_report_is_not_another_time(tmp_path, report):
    (tmp_path / "shift.txt").write_text(NOTES["shift.txt"])
    (tmp_path / "report.txt").write_text(report)
    assert bw.ask(QUESTION, tmp_path, choices=[CLAY, FAN], model="none").choice == FAN


def test_a_change_before_the_repair_may_be_the_cause(serve, tmp_path):
    (tmp_path / "shift.txt").write_text(NOTES["shift.txt"])
    (tmp_path / "job.txt").write_text(
        "13 March. A fitter changed the fan speed. Fixed it, and all is well again."
    )
    cause = "A fitter changed the fan speed"
    server = serve(reader(proposals=[cause, "Half came out", "Half came out"]))
    assert bw.ask(QUESTION, tmp_path, model=SMALL, base_url=server.url).choice == cause


def test_a_suspicion_that_is_confirmed_stands(tmp_path):
    text = "Kiln 2 cracked its tiles. We suspected the new clay. A test confirmed this."
    (tmp_path / "shift.txt").write_text(f"{text} The hall was hot because a cooling fan had seized.")
    result = bw.ask(QUESTION, tmp_path, choices=[CLAY, FAN], model="none")
    assert "pruned" not in [each.status for each in result.candidates]


def test_a_change_log_that_only_has_the_date_is_not_the_symptom(tmp_path):
    (notes(tmp_path) / "changes.csv").write_text("date,change\n" + "12 March,Lamp rolled back again\n" * 3)
    assert bw.ask(QUESTION, tmp_path, choices=[CLAY, DAMP, FAN], model="none").choice == FAN


def test_with_no_repair_in_sight_the_diagnosis_is_what_clears_no_suspect(serve, tmp_path):
    (tmp_path / "shift.txt").write_text(NOTES["shift.txt"])
    (tmp_path / "lab.txt").write_text("13 March. Old and new clay fire the same. Both are within limits.")
    (tmp_path / "walk.txt").write_text("13 March. The blower on the last zone is not turning.")
    server = serve(reader(best=FAN))
    result = bw.ask(QUESTION, tmp_path, choices=[CLAY, DAMP, FAN], model=SMALL, base_url=server.url)
    assert [word in server.asked[0].prompt for word in ("blower", "foreman", "limits")] == [
        True,
        False,
        False,
    ]
    assert (result.status, result.choice) == ("needs_review", FAN)


@pytest.mark.parametrize("by_retriever", [False, True])
def test_an_unrelated_note_is_not_the_diagnosis_for_want_of_another(serve, tmp_path, by_retriever):
    texts = ["Kiln 2 cracked its tiles. Its cooling fan had seized.", "The cooling tray holds cakes."]
    for number, text in enumerate(texts):
        (tmp_path / f"{number}.txt").write_text(text)
    server = serve(reader(proposals=[FAN] * 3))
    paths, retriever = ([], lambda _: texts) if by_retriever else ([tmp_path], None)
    result = bw.ask(QUESTION, *paths, retriever=retriever, model=SMALL, base_url=server.url)
    assert "seized" in server.asked[0].prompt
    assert result.choice == FAN


def test_a_standing_guide_is_not_the_diagnosis(serve, tmp_path):
    (tmp_path / "log.txt").write_text("Kiln 2 cracked its tiles. The cooling fan had seized. Replaced it.")
    (tmp_path / "guide.txt").write_text("Every kiln must be loaded by two people. Please wear gloves.")
    server = serve(reader(proposals=[FAN] * 3))
    assert bw.ask(QUESTION, tmp_path, model=SMALL, base_url=server.url).choice == FAN


def test_reports_headed_by_different_days_do_not_contradict_each_other(tmp_path):
    for day, cause in {12: "the cooling fan had seized", 13: "of damp storage"}.items():
        report = f"# Report of 2031-03-{day}\n\nKiln 2 cracked its tiles because {cause}."
        (tmp_path / f"{day}.md").write_text(report)
    result = bw.ask(QUESTION, tmp_path, choices=[DAMP, FAN], model="none")
    assert (result.choice, result.details["conflicts"]) == (FAN, [])
