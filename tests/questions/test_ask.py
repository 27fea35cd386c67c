import re

import pytest
from outage import EXPLANATION, EXPORT, FOLDER, GATEWAY, QUESTION, RELEASE, reader, step
from scripted import HANG, Refused, Said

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


def test_a_clear_winner_is_answered_in_three_calls(serve):
    server = serve(reader())
    result = ask(server)
    assert (result.status, result.stop, result.choice) == ("answered", "solved", EXPORT)
    assert [step(asked) for asked in server.asked] == ["propose", "judge", "write"]
    assert (result.usage.calls, result.warnings) == (3, [])
    assert result.answer.count(EXPLANATION) == 1
    assert "held 180 connections" in quotes(result, re.findall(r"e\d+", result.answer))
    assert_citations_hold(result)


def test_each_rival_has_its_own_reason_and_citations(serve):
    result = ask(serve(reader()))
    winner, *rivals = result.candidates
    assert (winner.choice, winner.status) == (EXPORT, "final")
    assert {(each.reason, each.status) for each in rivals} == {
        (f"{answer} is contradicted.", "pruned") for answer in (RELEASE, GATEWAY)
    }
    cited = {each.choice: quotes(result, each.citations) for each in rivals}
    assert "storefront release" in cited[RELEASE]
    assert "gateway was healthy" in cited[GATEWAY]


def test_proposals_are_warm_and_judgements_cold_and_prompts_are_versioned(serve):
    server = serve(reader())
    result = ask(server)
    proposing, judging, _ = (asked.body["temperature"] for asked in server.asked)
    assert proposing > judging == 0
    assert bw.read_run(result.run).started["prompts"].keys() >= {"propose", "judge", "write"}


def test_the_answer_is_written_from_the_winners_evidence_alone(serve):
    server = serve(reader())
    ask(server, choices=[EXPORT, "An expired TLS certificate"])
    judging, writing = (asked.prompt for asked in server.asked)
    assert "renewal job" in judging
    assert "renewal job" not in writing


def test_a_full_tree_of_depth_three_takes_at_most_ten_requests(serve):
    server = serve(
        reader(best=lambda _: "Sunspots", proposals=["Sunspots", "Gremlins", "Rain"], verdicts="unsupported")
    )
    result = ask(server, strategy=bw.Beam(2), branches=3, budget=bw.Budget(depth=3))
    assert result.status == "needs_review"
    assert result.usage.calls == len(server.asked) <= 10
    assert any("check:" in node["thought"] for node in bw.read_run(result.run).nodes.values())
    assert [step(asked) for asked in server.asked].count("propose") == 5


@pytest.mark.parametrize("choices", [(), CHOICES])
@pytest.mark.parametrize("calls", [1, 2, 3, 5])
def test_a_few_calls_still_buy_an_answer(serve, calls, choices):
    server = serve(reader())
    result = ask(server, choices=choices, budget=bw.Budget(calls=calls))
    assert result.choice == EXPORT
    assert EXPLANATION in result.answer
    assert result.usage.calls == len(server.asked) <= calls
    judged = "judge" in map(step, server.asked)
    assert (result.status, bool(result.warnings)) == (
        ("answered", False) if judged else ("needs_review", True)
    )
    assert (calls == 1) == ("plain RAG" in " ".join(result.warnings))
    assert_citations_hold(result)


@pytest.mark.parametrize("tokens", [1500, 3000, 6000])
def test_a_small_cap_on_tokens_still_buys_an_answer(serve, tokens):
    server = serve(reader())
    result = ask(server, budget=bw.Budget(tokens=tokens))
    assert result.choice == EXPORT
    assert server.tokens <= tokens


def test_plain_rag_is_one_call_and_one_retrieval(serve):
    result = ask(serve(reader()), method="rag", choices=CHOICES)
    assert (result.status, result.choice, result.warnings) == ("needs_review", EXPORT, [])
    assert (result.usage.calls, result.usage.retrievals, len(result.candidates)) == (1, 1, 3)
    assert_citations_hold(result)


@pytest.mark.parametrize("truth", [*CHOICES, "Sunspots"])
def test_an_unprofiled_model_outranks_the_measurements(serve, truth):
    result = ask(serve(reader(best=truth)), choices=[*CHOICES, "Sunspots"])
    assert result.choice == truth
    assert sorted(each.choice for each in result.candidates) == sorted([*CHOICES, "Sunspots"])


def test_a_small_model_does_not_outrank_evidence_against_its_pick(serve):
    server = serve(reader(best=GATEWAY))
    result = bw.ask(QUESTION, FOLDER, choices=CHOICES, model="SmolLM2-1.7B", base_url=server.url)
    assert (result.status, result.choice) == ("needs_review", EXPORT)
    [gateway] = [each for each in result.candidates if each.choice == GATEWAY]
    assert "gateway was healthy" in quotes(result, gateway.citations)


def test_scores_are_the_judges_own_probabilities_where_it_gives_them(serve):
    def token(text, **rivals):
        others = [{"token": f" {word}", "logprob": logprob} for word, logprob in rivals.items()]
        return {"token": text, "logprob": -0.6, "top_logprobs": others}

    def script(asked):
        if step(asked) != "judge":
            return reader()(asked)
        tokens = [
            token('{"best":'),
            token(' "The'),
            token(" revenue", storefront=-0.9),
            token(EXPORT[11:] + '"}'),
        ]
        return Said("".join(each["token"] for each in tokens), logprobs=tokens)

    result = bw.ask(QUESTION, FOLDER, choices=CHOICES, model="SmolLM2-1.7B", base_url=serve(script).url)
    judged = {
        node["thought"]: node["parts"]["judge"]
        for node in bw.read_run(result.run).nodes.values()
        if node["id"]
    }
    assert [judged[RELEASE], judged[EXPORT]] == pytest.approx([0.426, 0.574], abs=0.001)
    assert judged[GATEWAY] is None  # the evidence left it out of reach


@pytest.mark.parametrize("choices", [(), CHOICES])
def test_none_of_these_collapses_the_tree(serve, choices):
    result = ask(serve(reader(best="none of these")), choices=choices)
    assert (result.status, result.stop, result.answer, result.choice) == (
        "no_answer",
        "collapsed",
        None,
        None,
    )
    assert [each.status for each in result.candidates] == ["pruned"] * 3


def test_a_threshold_that_prunes_everything_is_no_answer(serve):
    result = ask(serve(reader(best="Rain", verdicts="unsupported")), choices=["Rain", "Fog"], prune_below=2)
    assert (result.status, result.stop) == ("no_answer", "collapsed")


def test_a_question_that_nothing_matches_costs_no_call(serve):
    result = ask(serve(reader()), "Where do penguins hibernate?")
    assert (result.status, result.usage.calls) == ("no_answer", 0)


@pytest.mark.parametrize("invention", ["Squirrels chewed a fibre cable.", "The export held 999 connections."])
def test_a_sentence_that_no_evidence_bears_out_is_dropped(serve, invention):
    result = ask(serve(reader(sentences=[f"{EXPLANATION} [e9]", invention])))
    assert invention not in result.answer
    assert "left out" in result.warnings[0]
    assert_citations_hold(result)


@pytest.mark.parametrize("broken", ["propose", "judge", "write"])
def test_an_unreadable_reply_at_any_step_still_leaves_a_cited_answer(serve, broken):
    result = ask(serve(lambda asked: "" if step(asked) == broken else reader()(asked)))
    assert result.choice == EXPORT
    assert result.status == ("answered" if broken == "write" else "needs_review")
    assert "unknown" in result.warnings[0]
    assert_citations_hold(result)


@pytest.mark.parametrize("hung", ["propose", "judge", "write", "all"])
def test_the_deadline_holds_against_a_server_that_hangs(serve, hung):
    bw.retrieve("warm the index", FOLDER)
    server = serve(lambda asked: HANG if hung in (step(asked), "all") else reader()(asked))
    result = ask(server, budget=bw.Budget(seconds=2))
    assert (result.stop, result.usage.calls) == ("deadline", len(server.asked))
    assert "[e1]" in result.answer


def test_retries_count_against_the_cap(serve):
    busy = Refused(429, headers={"retry-after": 0})
    server = serve(lambda asked: busy if asked.number % 2 else reader()(asked))
    result = ask(server, budget=bw.Budget(calls=4))
    assert result.usage.calls == len(server.asked) == 4
    assert result.choice == EXPORT


def test_with_no_model_the_evidence_alone_ranks_the_choices():
    result = bw.ask(QUESTION, FOLDER, choices=CHOICES, model="none")
    assert (result.status, result.choice, result.usage.calls) == ("needs_review", EXPORT, 0)
    assert [each.reason for each in result.candidates[1:]] == ["The sources speak against it."] * 2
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
    assert (again.answer, again.usage.calls, len(server.asked)) == (first.answer, 3, 3)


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
