"""Where the data show health, the diagnosis says that nothing happened."""

import random

import pytest
from incidents.scenes import ONSET, iso, write_csv

import branchwise as bw


def save(folder, headings, sample, names, steps=range(-16, 8)):
    rows = [(iso(ONSET + 300 * step), name, *sample(name, step)) for step in steps for name in names]
    write_csv(folder / "metrics.csv", [("time", "service", *headings), *rows])
    return folder


@pytest.mark.parametrize(
    ("counted", "share", "samples", "status"),
    [
        ("requests", 80, 2, "no_answer"),
        ("requests", 0, 3, "needs_review"),
        ("requests", 80, 8, "needs_review"),
        ("requests_per_second", 80, 2, "answered"),
    ],
    ids=["a blip", "an outage that ended", "one that goes on", "a rate is no count"],
)
def test_a_few_failures_that_pass_in_a_rarely_called_service_are_no_incident(
    tmp_path, counted, share, samples, status
):
    def sample(name, step):
        return (100, 900) if name == "web" else (share if 0 <= step < samples else 100, 10)

    save(tmp_path, ["availability", counted], sample, ["web", "reports"])
    assert bw.diagnose("requests are failing since 14:32", tmp_path).status == status


def test_trouble_that_came_back_and_goes_on_did_not_pass_by_itself(tmp_path):
    def sample(name, step):
        return (100, 900) if name == "web" else (100 if step < 0 or step in (3, 4) else 80, 10)

    save(tmp_path, ["availability", "requests"], sample, ["web", "reports"], range(-16, 16))
    assert bw.diagnose("requests are failing since 14:32", tmp_path).choice == "reports"


@pytest.mark.parametrize(("symptom", "choice"), [("web is slow", None), ("something is slow", "mailer")])
def test_a_symptom_that_was_measured_and_stayed_flat_counts_against_every_suspect(tmp_path, symptom, choice):
    def sample(name, step):
        return [(50 + step % 3) * (3 if name == "mailer" and step >= 0 else 1)]

    result = bw.diagnose(symptom, save(tmp_path, ["latency_ms"], sample, ["web", "mailer"]), at="14:32")
    assert result.choice == choice
    assert ("web itself shows no such trouble" in result.candidates[0].reason) == (choice is None)


@pytest.mark.parametrize("opening", [[90, 92], [100, 100, 100, 100]])
def test_a_calm_opening_does_not_make_a_change_of_the_usual_swings(tmp_path, opening):
    chance = random.Random(1)
    shares = [*opening, *(chance.choice([10, 40, 60, 100]) for _ in range(26))]
    save(tmp_path, ["availability"], lambda _, step: [shares[step]], ["reports"], range(len(shares)))
    assert bw.diagnose("requests are failing", tmp_path).status == "no_answer"
