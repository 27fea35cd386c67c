"""What a run's page leads with: the answer, its chain, its rivals and its branches."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import outage
import pytest
from playwright.sync_api import expect
from sample_runs import HOSTILE, diagnosis, hostile_run, revised_run

import branchwise as bw

CHOICES = [outage.RELEASE, outage.EXPORT, outage.GATEWAY]


def concluding(**fields):
    return bw.solve(bw.Problem(0, lambda _: [], conclude=lambda _: bw.Conclusion(**fields)))


def test_a_diagnosis_leads_with_its_mechanism_and_chain(page, show):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    show(result := diagnosis())
    expect(page.locator("#answer h2")).to_contain_text("ledger")
    expect(page.locator("#answer .badge")).to_have_text(["Answered", "Checked by code"])
    expect(page.locator("#answer > p").first).to_contain_text(result.details["mechanism"])
    expect(page.locator("#answer .chain b")).to_have_text(["checkout", "payments", "ledger"])
    expect(page.locator("#answer .chain")).to_be_in_viewport(ratio=1)
    expect(page.locator("#answer")).to_contain_text(result.details["advice"])
    expect(page.locator("#rivals")).to_contain_text("before the onset")
    expect(page.locator(".events li").first).to_contain_text("14:29:002 min before onset")
    assert len(requests) == 1


def test_a_diagnosis_shows_the_runbook_and_the_earlier_incident_that_fit(page, show, tmp_path):
    (docs := tmp_path / "docs").mkdir()
    trouble = "ledger logs a slow query on audit_log, and payments times out."
    (docs / "runbook.md").write_text(f"# Runbook\n\n## Slow query in ledger\n\n{trouble} Cancel the query.\n")
    (docs / "2024-11-02-post-mortem.md").write_text(
        f"# Post-mortem: slow ledger\n\n## Root cause\n\n{trouble}\n\n## Resolution\n\nWe added an index.\n"
    )
    show(diagnosis(docs))
    answer = page.locator("#answer")
    expect(answer).to_contain_text(
        re.compile("Runbook.*Cancel the query.*An earlier incident.*added an index")
    )
    answer.locator("p", has_text="added an index").get_by_role("button").first.click()
    expect(page.locator("dialog .quote")).to_contain_text(re.compile("post-mortem.md.*added an index"))


def test_a_run_gives_its_brief_to_share(page, show):
    show(result := diagnosis())
    page.get_by_role("button", name="Share").click()
    page.locator("dialog").get_by_role("button", name="Copy").first.click()
    assert page.evaluate("String(getSelection())") == bw.export(result.run, "brief").rstrip()


def test_each_branch_shows_its_lookups_and_how_its_hypothesis_changed(page, show, serve, tmp_path):
    show(revised_run(serve, tmp_path / "notes"))
    cable, heat = page.locator("#branches > ul > li").all()
    steps = [
        re.compile('Proposed The fuse.*search "cable" 1 passage'),
        re.compile("Changed to A chewed cable"),
    ]
    expect(cable.locator("li")).to_have_text(steps)
    expect(heat).to_contain_text(re.compile('Ruled out.*match "was cool".*Score 0.02 · Heat is ruled out'))
    heat.locator("summary").click()
    expect(heat).to_contain_text("visit.md, lines 1-3")
    page.get_by_text("For the whole question").click()
    expect(page.locator("#branches .shared")).to_contain_text('search "Why did the pump stop?"')
    heat.get_by_role("button").click()
    page.locator("#inspector summary").first.wait_for()
    expect(page.locator("#inspector pre").nth(0)).to_contain_text("The room was cool.")  # the prompt
    expect(page.locator("#inspector pre").nth(1)).to_contain_text('"standing": "ruled out"')  # the reply


def test_a_diagnosis_shows_the_branches_of_its_models_review(page, show, serve):
    def script(asked):
        found = outage.finding(
            asked, "h1", "ledger", "open" if asked.number == 1 else "supported", "slow query"
        )
        if asked.number == 1:
            return outage.judgement([found], "look further", lookups=[("h1", "match", "audit_log", "")])
        said = outage.sentence(asked, "Its query is slow.", "slow query")
        return outage.judgement([found], answer="ledger", sentences=[said])

    show(diagnosis(**serve(script).options))
    expect(page.locator("#branches > ul > li")).to_have_text([re.compile('Proposed ledgermatch "audit_log"')])
    expect(page.locator("#answer")).to_contain_text("scripted chose ledger. Its query is slow.")


def test_a_rag_run_shows_its_answer_and_the_other_choices(page, show, serve):
    def script(asked):
        said = outage.sentence(asked, outage.EXPLANATION, "held 180")
        return {"answer": outage.EXPORT, "sentences": [said], "gap": ""}

    show(bw.ask(outage.QUESTION, outage.FOLDER, choices=CHOICES, method="rag", **serve(script).options))
    expect(page.locator("#answer h2")).to_have_text(outage.EXPORT)
    expect(page.locator("#rivals h2")).to_have_text("Other choices")
    expect(page.locator("#rivals li .heading p")).to_have_text([outage.RELEASE, outage.GATEWAY])


@pytest.mark.parametrize("is_listed", [True, False])
def test_an_answer_in_free_words_is_not_its_own_rival(page, show, is_listed):
    said = f'"It seems that {outage.EXPORT.lower()}."'
    unweighed = [bw.Candidate(each, each, "open", None, "No rivals were weighed.") for each in CHOICES]
    own = bw.Candidate(said, None, "final", None, "")
    show(result := concluding(status="needs_review", answer=said, candidates=[own] * is_listed + unweighed))
    expect(page.locator("#rivals li .heading p")).to_have_text([outage.RELEASE, outage.GATEWAY])
    assert [each.choice for each in result.rivals] == [outage.RELEASE, outage.GATEWAY]


@pytest.mark.parametrize(("rest", "shown"), [(".", "Evidence:"), (" at noon.", "The pump stopped at noon.")])
def test_an_answer_that_is_all_in_its_headline_is_shown_once(page, show, rest, shown):
    quote = bw.Citation("log.txt", "line 1", "The pump stopped at noon.", id="e1")
    answer = f"The pump stopped{rest} [e1]"
    show(concluding(status="answered", answer=answer, choice="The pump stopped", citations=[quote]))
    expect(page.locator("#answer > p")).to_have_text(re.compile(f"^{shown} .?e1"))


def test_a_rival_has_one_score_wherever_it_is_shown(page, show):
    show(result := diagnosis())
    expect(page.locator("#rivals .scale")).to_contain_text(f"answer has {result.candidates[0].score:.2f}")
    rival = page.locator("#rivals li", has=page.get_by_role("button", name="payments", exact=True))
    score = rival.locator(".score").text_content()
    rival.get_by_role("button", name="payments", exact=True).click()
    expect(page.locator(".node[aria-selected=true] .score")).to_have_text(score)
    expect(page.locator("#inspector")).to_contain_text(re.compile(f"score {score}.*when it was reached"))


def test_needs_review_says_what_it_means_and_why(page, show):
    show(result := bw.ask(outage.QUESTION, outage.FOLDER, choices=CHOICES, model="none"))
    note = page.locator("#answer .note")
    expect(note).to_contain_text("Needs review. It is the best that was found, but it was not confirmed.")
    expect(note.locator(".muted")).to_have_text(result.details["doubts"])
    expect(page.locator("#rivals .scale")).to_contain_text("Scores run from 0 to 1")


def test_scores_on_another_scale_get_no_bars(page, show):
    rivals = [bw.Candidate(str(score), None, "final", score, "") for score in (112.6, 112.58, 0.5)]
    show(concluding(status="answered", answer="A plan", candidates=rivals))
    expect(page.locator("#rivals .score")).to_have_text(["112.58", "0.50"])
    expect(page.locator("#rivals .track")).to_have_count(0)


def test_text_stays_text(page, show, serve):
    show(hostile_run(serve))
    for part in ("h1", "#inspector h3", "#inspector pre", "#inspector blockquote"):
        expect(page.locator(part).first).to_contain_text(HOSTILE)
    expect(page.locator("img")).to_have_count(0)


@pytest.mark.parametrize("is_stored", [True, False])
def test_a_result_shows_itself_in_a_notebook(page, serve, is_stored):
    result = hostile_run(serve)
    page.goto("about:blank")
    page.set_content((result if is_stored else replace(result, run="elsewhere"))._repr_html_())
    expect(page.locator("p")).to_contain_text(HOSTILE)
    expect(page.locator("img")).to_have_count(0)
    frame = page.frame_locator("iframe")
    expect(frame.locator("#answer h2")).to_contain_text(HOSTILE)
    expect(frame.locator(".node")).to_have_count(3 if is_stored else 0)


def test_runs_of_the_first_release_open_whole(page, show, home):
    shutil.copyfile(Path(__file__).parents[1] / "format-1.sqlite", home / "runs.sqlite")
    for summary in bw.list_runs():
        show(summary["run"])
        stored = bw.read_run(summary["run"])
        expect(page.locator("#count")).to_contain_text(f"{len(stored.nodes)} node")
        if not (result := stored.result):
            expect(page.locator("#answer .badge")).to_have_text("Stopped")
            continue
        for summary_line in page.locator(":is(#rivals, #sources) summary").all():
            summary_line.click()
        expect(page.locator("#answer h2")).to_contain_text(result.choice)
        expect(page.locator("#rivals li")).to_have_count(len(result.rivals))
        expect(page.locator("#sources .quote")).to_contain_text([each.quote for each in result.citations])
        events = result.details.get("timeline", [])
        expect(page.locator(".events li")).to_have_count(len(events))
        expect(page.locator(".events .onset")).to_have_count(sum(bool(each["sparkline"]) for each in events))


def test_the_commands_in_advice_are_set_as_code(page, show, tmp_path):
    said = ["INFO saved"] * 40 + ["ERROR No space left on device"] * 20
    (logs := tmp_path / "logs").mkdir()
    (logs / "ledger.log").write_text("".join(f"2027-01-02T18:{n:02}:00Z {x}\n" for n, x in enumerate(said)))
    show(bw.diagnose("ledger fails since 18:40", logs))
    expect(page.locator("#answer p code")).to_have_text(["df -h", "df -i"])
