"""The page, in a real Chromium that has no network."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import outage
import pytest
from background import serving
from playwright.sync_api import expect, sync_playwright
from sample_runs import COUNTING, HOSTILE, diagnosis, hostile_run, judged_run, wide_tree

import branchwise as bw
from branchwise.server.access import Port
from branchwise.server.viewer import viewer_app

CHROMIUM = shutil.which("chromium")
QUIET = "gpu", "quic", "background-networking", "component-update", "sync"

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs `chromium` on the PATH")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        flags = [f"--disable-{each}" for each in QUIET]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags).new_page()


@pytest.fixture
def page(browser):
    """One tab serves every test, since a new one costs more than most of them do."""
    errors = []
    listeners = {
        "pageerror": lambda error: errors.append(error.stack),
        "console": lambda message: message.type == "error" and errors.append(message.text),
    }
    for event, listener in listeners.items():
        browser.on(event, listener)
    browser.set_viewport_size({"width": 1280, "height": 900})
    browser.emulate_media(color_scheme="light")
    browser.context.set_offline(True)
    yield browser
    for event, listener in listeners.items():
        browser.remove_listener(event, listener)
    assert errors == []


@pytest.fixture
def show(page, tmp_path):
    def open_export(result):
        (file := tmp_path / "run.html").write_text(bw.export(result.run, "html"), "utf-8")
        page.goto(file.as_uri())

    return open_export


def card(page, thought):
    return page.locator(f'.node[title="{thought}"]')


def chosen(page):
    return page.locator("#inspector h3")


def test_an_incident_leads_with_its_cause_and_rivals_and_charts_the_onset(page, show):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    show(diagnosis())
    expect(page.locator("#answer h2")).to_have_text("ledger")
    expect(page.locator("#answer .badge")).to_have_text(["Answered", "Checked by code"])
    expect(page.locator("#rivals")).to_contain_text("before the onset")
    expect(page.locator("#rivals")).to_be_in_viewport()
    expect(page.locator(".onset-label")).to_contain_text("Onset 14:3")

    def offset(finding):
        row = page.locator(".chart li", has_text=finding).first
        return row.locator(".began").bounding_box()["x"] - row.locator(".onset").bounding_box()["x"]

    assert offset("change recorded") < 0 < offset("timeout calling ledger")
    for finding in ("latency_p90_ms", "timeout calling ledger"):  # the onset is about half way through both
        curve = page.locator(".chart li", has_text=finding).first.locator(".shape")
        whole, onset = curve.bounding_box(), curve.locator(".at-onset").bounding_box()
        assert 0.4 < (onset["x"] - whole["x"]) / whole["width"] < 0.7
    page.locator(".chart li", has_text="change recorded").locator(".cite").click()
    expect(page.get_by_role("dialog")).to_contain_text("deploys.csv, line 3")
    assert len(requests) == 1


def test_a_drawing_keeps_its_columns_on_a_phone_and_close_scores_differ(page, show):
    drawing = f"a{' ' * 70}b\n  <i>"
    rivals = [bw.Candidate(str(score), None, "final", score, "") for score in (-112.6, -112.8)]
    conclusion = bw.Conclusion(status="needs_review", answer=f"A map:\n\n{drawing}", candidates=rivals)
    page.set_viewport_size({"width": 375, "height": 800})
    show(bw.solve(bw.Problem(0, lambda _: [], conclude=lambda _: conclusion)))
    block = page.locator("#answer pre")
    assert block.text_content() == drawing
    assert block.evaluate("block => block.scrollWidth") > 375 >= page.evaluate("document.body.scrollWidth")
    expect(page.locator("#rivals .score")).to_have_text("-112.80")


def test_the_tree_shows_the_winning_path_the_pruned_and_the_merged(page, show):
    show(result := bw.solve(COUNTING))
    page.get_by_label("Compact").check()
    expect(page.locator(".node.won b")).to_have_text(["0", *result.steps])
    expect(card(page, "3")).to_contain_text("unluckyRuled out · by code")
    card(page, "2").click()
    expect(page.locator("#inspector .parents li")).to_have_text(["0", "1"])
    assert page.locator("#edges .merge.chosen").get_attribute("d")
    page.get_by_label("Hide pruned").check()
    expect(card(page, "3")).to_have_count(0)


def test_a_node_shows_its_prompt_reply_and_cost(page, show, serve):
    show(judged_run(serve))
    expect(card(page, "b")).to_contain_text("not among the best 1Pruned · by model · $0.0110")
    card(page, "b").click()
    expect(page.locator("#inspector .badge")).to_have_text(["Pruned", "Judged by a model"])
    expect(page.locator("#inspector pre")).to_have_text(["Rate b", "0.2"])


def test_evidence_is_marked_in_its_passage(page, show):
    result = bw.ask(outage.QUESTION, outage.FOLDER, model="none")
    show(result)
    cited = result.citations[0]
    page.locator("#answer .cite", has_text=cited.id).first.click()
    expect(page.locator("dialog mark")).to_have_text(cited.quote)
    around = page.locator("dialog blockquote").text_content().strip("…")
    assert len(around) > len(cited.quote)
    assert around in (outage.FOLDER / cited.source).read_text()


def test_it_works_by_keyboard_and_replays_the_search(page, show):
    show(bw.solve(COUNTING))
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    for key, thought in [
        ("Home", "0"),
        ("ArrowRight", "2"),
        ("ArrowDown", "1"),
        ("ArrowLeft", "0"),
        ("End", "6"),
    ]:
        page.keyboard.press(key)
        expect(chosen(page)).to_have_text(thought)
    page.keyboard.press("Enter")
    expect(page.locator("#inspector")).to_be_focused()
    for key in ("Escape", "Tab", "Tab", "Home"):
        page.keyboard.press(key)
    expect(page.locator(".node b")).to_have_text(["0"])
    page.keyboard.press("ArrowRight")
    expect(page.locator("#moment")).to_contain_text("Step 2 of")
    expect(page.locator(".node.won")).to_have_count(0)
    page.get_by_role("button", name="Replay").click()
    expect(card(page, "6")).to_contain_class("won")


def test_it_fits_a_phone_and_follows_the_theme(page, show):
    def background():
        return page.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0] / 255")

    page.set_viewport_size({"width": 340, "height": 700})
    page.emulate_media(color_scheme="dark")
    show(diagnosis())
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    assert background() < 0.2
    page.get_by_role("button", name="Light theme").click()
    assert background() > 0.8


def test_any_of_ten_thousand_nodes_can_be_reached_and_few_are_drawn(page, show):
    show(wide_tree(10_000))
    expect(page.locator("#count")).to_contain_text("10,000 nodes")
    page.get_by_role("searchbox").fill("8765")
    page.keyboard.press("Enter")
    expect(chosen(page)).to_have_text("8765")
    page.locator("#tree").scroll_into_view_if_needed()
    expect(card(page, "8765")).to_be_in_viewport()
    assert page.locator(".node").count() < 100


def test_text_stays_text(page, show, serve):
    show(hostile_run(serve))
    expect(page.locator("h1")).to_have_text(HOSTILE)
    expect(chosen(page)).to_contain_text(HOSTILE)
    expect(page.locator("#inspector pre").first).to_contain_text(HOSTILE)
    expect(page.locator("#inspector blockquote")).to_contain_text(HOSTILE)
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


def test_it_follows_a_run_while_it_runs(page):
    gate, begun = threading.Semaphore(0), threading.Event()

    def propose(number, ctx):
        begun.set()
        gate.acquire(timeout=60)
        return [number + 1]

    problem = bw.Problem(0, propose, check=lambda n: bw.Verdict.SOLVED if n == 2 else bw.Verdict.OPEN)
    page.context.set_offline(False)
    with ThreadPoolExecutor() as pool, Port() as port:
        pool.submit(bw.solve, problem)
        begun.wait()
        with serving(viewer_app(bw.list_runs()[0]["run"], port), port):
            page.goto(port.link())
            expect(page.locator("#connection")).to_have_text("Live")
            gate.release()
            expect(page.locator(".node b")).to_have_text(["0", "1"])
            gate.release()
            expect(page.locator("#answer h2")).to_have_text("2")
            expect(page.locator("#connection")).to_be_empty()
