import re

import pytest
from outage import EXPLANATION, EXPORT, FOLDER, GATEWAY, QUESTION, RELEASE, reader
from scripted import HANG, Refused

import branchwise as bw

CHOICES = [RELEASE, GATEWAY, EXPORT]


def ask(server, question=QUESTION, **options):
    return bw.ask(question, FOLDER, **server.options, **options)


def quotes(result, ids):
    return " ".join(each.quote for each in result.citations if each.id in ids)


def assert_citations_hold(result):
    used = {
        *re.findall(r"\[(e\d+)\]", result.answer or ""),
        *(i for c in result.candidates for i in c.citations),
    }
    assert used == {each.id for each in result.citations}
    for citation in result.citations:
        numbers = [int(number) for number in re.findall(r"\d+", citation.locator)]
        lines = (FOLDER / citation.source).read_text().splitlines()[numbers[0] - 1 : numbers[-1]]
        assert citation.quote in "\n".join(lines)


def test_a_clear_winner_is_answered_in_one_call(serve):
    server = serve(reader())
    result = ask(server)
    assert (result.status, result.stop, result.choice) == ("answered", "solved", EXPORT)
    assert bw.read_run(result.run).started["prompts"].keys() >= {"investigate", "answer"}
    assert (result.usage.calls, result.warnings) == (1, [])
    assert result.answer.count(EXPLANATION) == 1
    assert "held 180 connections" in quotes(result, re.findall(r"e\d+", result.answer))
    assert_citations_hold(result)


def test_each_rival_has_its_own_reason_and_citations(serve):
    result = ask(serve(reader()))
    winner, *rivals = result.candidates
    assert (winner.choice, winner.status) == (EXPORT, "final")
    assert {(each.reason, each.status) for each in rivals} == {
        (f"{answer} is ruled out.", "pruned") for answer in (RELEASE, GATEWAY)
    }
    cited = {each.choice: quotes(result, each.citations) for each in rivals}
    assert "storefront release" in cited[RELEASE]
    assert "gateway was healthy" in cited[GATEWAY]


@pytest.mark.parametrize("choices", [(), CHOICES])
@pytest.mark.parametrize("calls", [1, 2, 3, 5])
def test_a_few_calls_still_buy_an_answer(serve, calls, choices):
    server = serve(reader())
    result = ask(server, choices=choices, budget=bw.Budget(calls=calls))
    assert result.choice == EXPORT
    assert EXPLANATION in result.answer
    assert result.usage.calls == len(server.asked) <= calls
    assert result.status == "answered"
    assert_citations_hold(result)


@pytest.mark.parametrize("tokens", [1500, 3000, 6000])
def test_a_small_cap_on_tokens_still_buys_an_answer(serve, tokens):
    server = serve(reader())
    result = ask(server, budget=bw.Budget(tokens=tokens))
    assert result.choice == EXPORT
    assert server.tokens <= tokens


def test_plain_rag_is_one_call_and_searches_with_the_choices_too(serve):
    result = ask(serve(reader()), method="rag", choices=CHOICES)
    assert (result.status, result.choice, result.warnings) == ("needs_review", EXPORT, [])
    assert (result.usage.calls, result.usage.retrievals, len(result.candidates)) == (1, 2, 3)
    assert_citations_hold(result)


@pytest.mark.parametrize("truth", [*CHOICES, "Sunspots"])
def test_a_strong_model_decides_whatever_the_wording(serve, truth):
    result = ask(serve(reader(best=truth)), choices=[*CHOICES, "Sunspots"])
    assert result.choice == truth
    assert sorted(each.choice for each in result.candidates) == sorted([*CHOICES, "Sunspots"])


@pytest.mark.parametrize("choices", [(), CHOICES])
def test_ruling_every_answer_out_collapses_the_tree(serve, choices):
    script = reader(best="")
    result = ask(serve(lambda asked: script(asked) | {"progress": "not in the sources"}), choices=choices)
    assert (result.status, result.stop, result.answer, result.choice) == (
        "no_answer",
        "collapsed",
        None,
        None,
    )
    assert [each.status for each in result.candidates] == ["pruned"] * 3


def test_an_unreadable_reply_still_leaves_a_cited_answer(serve):
    result = ask(serve(lambda asked: ""))
    assert (result.status, "[e1]" in result.answer) == ("needs_review", True)
    assert "No model has read" in result.answer
    assert "unknown" in result.warnings[0]
    assert_citations_hold(result)


def test_the_deadline_holds_against_a_server_that_hangs(serve):
    bw.retrieve("warm the index", FOLDER)
    result = ask(server := serve(lambda asked: HANG), budget=bw.Budget(seconds=2))
    assert (result.status, result.stop, result.usage.calls) == ("needs_review", "deadline", len(server.asked))
    assert "[e1]" in result.answer


def test_a_run_that_could_not_look_does_not_blame_the_sources():
    result = bw.ask(QUESTION, FOLDER, model="none", budget=bw.Budget(retrievals=0))
    assert "ended before" in result.details["why"]


def test_a_threshold_that_prunes_everything_is_no_answer(serve):
    unsure = lambda asked: reader()(asked) | {"progress": "look further"}  # noqa: E731
    result = ask(serve(unsure), choices=CHOICES, prune_below=2)
    assert (result.status, result.stop) == ("no_answer", "collapsed")


def test_retries_count_against_the_cap(serve):
    busy = Refused(429, headers={"retry-after": 0})
    server = serve(lambda asked: busy if asked.number % 2 else reader()(asked))
    result = ask(server, budget=bw.Budget(calls=4))
    assert result.usage.calls == len(server.asked) == 2
    assert result.choice == EXPORT


def test_with_no_model_each_choice_has_its_evidence_and_none_is_ruled_out():
    result = bw.ask(QUESTION, FOLDER, choices=[RELEASE, GATEWAY, "The export"], model="none")
    assert (result.status, result.choice, result.usage.calls) == ("needs_review", "The export", 0)
    assert [(each.status, each.reason[:13]) for each in result.rivals] == [("evaluated", "Not ruled out")] * 2
    assert "gateway was healthy" in quotes(
        result, result.candidates[-1].citations + result.candidates[1].citations
    )
    assert_citations_hold(result)


def test_a_second_hop_finds_what_the_question_does_not_name(tmp_path):
    facts = [
        "The kiln is heated by the north boiler.",
        "The north boiler burns propane.",
        "Vans burn diesel.",
    ]
    for number, fact in enumerate([*facts, "Coal was delivered once.", "The kiln has a blue door."]):
        (tmp_path / f"{number}.txt").write_text(fact)
    result = bw.ask("What heats the kiln?", tmp_path, choices=["coal", "diesel", "propane"], model="none")
    assert result.choice == "propane"
    assert {each.quote for each in result.citations if each.id in result.candidates[0].citations} == {
        *facts[:2]
    }


def test_credentials_reach_no_prompt_and_no_stored_run(serve, tmp_path, home):
    secret = "AKIAIOSFODNN7EXAMPLE"
    (tmp_path / "notes.md").write_text(f"Checkout failed on 14 March because the key {secret} expired.")
    server = serve(reader())
    bw.ask(f"{QUESTION} We use {secret}.", tmp_path, FOLDER, **server.options)
    assert not any(secret in asked.prompt for asked in server.asked)
    assert not any(secret.encode() in path.read_bytes() for path in home.glob("runs.sqlite*"))


def test_a_retriever_stands_in_for_a_folder(serve):
    notes = [path.read_text() for path in sorted(FOLDER.glob("*.md"))]
    result = bw.ask(QUESTION, retriever=lambda _: notes, **serve(reader()).options)
    assert (result.status, result.choice) == ("answered", EXPORT)


def test_a_resumed_run_repeats_no_request(serve):
    server = serve(reader())
    first = ask(server)
    again = ask(server, resume=first.run)
    assert (again.answer, again.usage.calls, len(server.asked)) == (first.answer, 1, 1)


@pytest.mark.parametrize(
    ("arguments", "options", "cause"),
    [
        ((" ", FOLDER), {}, "empty"),
        ((QUESTION,), {}, "nothing to search"),
        ((QUESTION, "no/such/folder"), {}, "no/such/folder"),
        ((QUESTION, FOLDER), {"choices": "abc"}, "list"),
        ((QUESTION, FOLDER), {"method": "magic"}, "method"),
        ((QUESTION, FOLDER), {"branches": 0}, "branches"),
        ((QUESTION, FOLDER), {"model": "gpt"}, "does not name a model"),
        ((QUESTION,), {"retriever": lambda _: 1 / 0}, "ZeroDivisionError"),
    ],
)
def test_bad_input_names_its_cause(arguments, options, cause):
    with pytest.raises(bw.InputError, match=cause):
        bw.ask(*arguments, **options)
