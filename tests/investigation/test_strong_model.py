"""A strong model looks things up, revises its hypotheses, and is held to its quotes."""

import re

import pytest
from outage import EXPLANATION, FOLDER, QUESTION, finding, judgement, may_look, reader, sentence

import branchwise as bw

PUMP = "Why did the pump stop?"
REPORTS = {
    "shift.md": "The pump stopped at 3:18. We blame the fuse. See [the visit](visits/2027-01-04.md).",
    "visits/2027-01-04.md": "Mice had chewed through a cable. It was mended at 3:27.",
}


def thoughts(result):
    return [node["thought"] for node in bw.read_run(result.run).nodes.values()][1:]


def investigator(*lookups):
    """Suspects the fuse until it has read about the mice."""

    def script(asked):
        if "Mice" not in asked.prompt:
            return judgement(
                [finding(asked, "h1", "The fuse", "open", "fuse")], "look further", lookups=lookups
            )
        findings = [finding(asked, "h1", "The fuse", "ruled out", "fuse"), finding(asked, "h2", "Mice")]
        return judgement(
            findings, answer="Mice", sentences=[sentence(asked, "Mice chewed a cable.", "Mice had chewed")]
        )

    return script


@pytest.mark.parametrize("strategy", [bw.Beam(1), bw.DepthFirst(), bw.BestFirst(), bw.MCTS()], ids=repr)
@pytest.mark.parametrize(
    "lookup",
    [
        ("h1", "follow", "visits/2027-01-04.md", "shift.md"),
        ("", "search", "cable", ""),
        ("h1", "regex", r"mend\w+", ""),
    ],
)
def test_a_lookup_leads_to_a_cause_that_nobody_had_proposed(serve, archive, lookup, strategy):
    server = serve(investigator(lookup))
    result = bw.ask(PUMP, archive(REPORTS), strategy=strategy, **server.options)
    assert (result.status, result.stop, result.choice, result.usage.calls) == (
        "answered",
        "solved",
        "Mice",
        2,
    )
    assert [(each.choice, each.status, each.reason) for each in result.rivals] == [
        ("The fuse", "pruned", "The fuse is ruled out.")
    ]
    assert "Mice" in thoughts(result)
    assert result.details["route"] == "tree"
    assert "visits/2027-01-04.md, line 1, 2027-01-04\nMice" in server.asked[1].prompt


def test_a_smaller_budget_gives_a_shallower_answer(serve, archive):
    server = serve(investigator(("h1", "search", "cable", "")))
    result = bw.ask(PUMP, archive(REPORTS), budget=bw.Budget(retrievals=2), **server.options)
    assert (result.status, result.choice) != ("answered", "Mice")
    assert "limit on retrievals" in " ".join(result.warnings)


def test_a_full_tree_of_depth_three_takes_one_request_a_level(serve, archive):
    def never_sure(asked):
        findings = [finding(asked, f"h{n}", f"Guess {n}", "open", "fuse") for n in (1, 2, 3)]
        lookups = [(f"h{n}", "search", f"pump {asked.number} {n}", "") for n in (1, 2, 3)]
        return judgement(
            findings,
            "look further",
            "" if may_look(asked) else "A guess",
            [sentence(asked, "A fuse.", "fuse")],
            lookups,
        )

    server = serve(never_sure)
    result = bw.ask(
        PUMP, archive(REPORTS), strategy=bw.Beam(2), branches=3, budget=bw.Budget(depth=3), **server.options
    )
    assert (result.status, result.usage.calls, len(thoughts(result))) == ("needs_review", 4, 3 + 3 + 2)


def test_sources_that_do_not_tell_give_no_answer_and_what_was_looked_for(serve, archive):
    def script(asked):
        if asked.number == 1:
            return judgement(progress="look further", lookups=[("", "match", "invoice", "")])
        return judgement(progress="not in the sources", gap="No report gives a cost.")

    result = bw.ask("What did the pump cost?", archive(REPORTS), **serve(script).options)
    assert (result.status, result.stop, result.choice) == ("no_answer", "collapsed", None)
    assert re.search('do not say.*match "invoice".*No report gives a cost', result.text)


def test_a_question_that_finds_nothing_is_still_put_to_the_model(serve, archive):
    server = serve(investigator(("", "search", "pump cable", "")))
    result = bw.ask("¿Por qué se paró la bomba?", archive(REPORTS), **server.options)
    assert result.choice == "Mice"
    assert "shift.md" in server.asked[0].prompt


def test_small_sources_are_simply_read(serve, notes):
    server = serve(investigator())
    assert bw.ask(PUMP, notes(REPORTS), **server.options).choice == "Mice"
    [asked] = server.asked
    assert not may_look(asked)


def test_each_part_of_a_question_is_followed_however_narrow_the_beam(serve, archive):
    mills = {"Alder": "ice", "Birch": "silt", "Cedar": "fire"}

    def script(asked):
        if asked.number < 3:
            findings = [finding(asked, name, "Unknown", "open", part=name) for name in mills]
            return judgement(
                findings,
                "look further",
                lookups=[(name, "match" if asked.number == 1 else "search", name, "") for name in mills],
            )
        findings = [finding(asked, name, cause, part=name) for name, cause in mills.items()]
        return judgement(
            findings,
            answer="Ice, silt and fire",
            sentences=[sentence(asked, f"{n}: {c}.", c) for n, c in mills.items()],
        )

    folder = archive(**{name: f"{name} shut for {cause}." for name, cause in mills.items()})
    result = bw.ask("Why did each mill stop?", folder, strategy=bw.Beam(1), **serve(script).options)
    assert (result.status, result.details["parts"], result.rivals) == ("answered", [*mills], [])
    assert {f'search "{name}"' for name in mills} <= {*result.details["lookups"]}


def test_what_the_sources_leave_out_is_said_and_lowers_the_status(serve):
    gap = "The report does not say who moved the schedule."
    result = bw.ask(QUESTION, FOLDER, **serve(lambda asked: reader()(asked) | {"gap": gap}).options)
    assert (result.status, result.answer.endswith(gap)) == ("needs_review", True)


def saying(text, words, inferred=False, answer="Mice"):
    return lambda asked: judgement(
        [finding(asked, "h1", "Mice")], answer=answer, sentences=[sentence(asked, text, words, inferred)]
    )


@pytest.mark.parametrize("inferred", [True, False])
def test_a_figure_that_follows_from_the_quotes_is_kept_and_marked(serve, notes, inferred):
    folder = notes(log="Mice stopped the pump at 3:18 and it was mended at 3:27.")
    text = "It was mended 9 minutes after it stopped."
    result = bw.ask(PUMP, folder, **serve(saying(text, "mended at 3:27", inferred)).options)
    assert (result.answer, result.warnings) == (f"{text} (inferred) [e1]", [])


@pytest.mark.parametrize(
    ("text", "words"),
    [("Repairs cost 740 euros.", "Mice had chewed"), ("Rats did it.", "Rats gnawed the cable")],
)
def test_an_invented_figure_or_quote_never_appears(serve, notes, text, words):
    result = bw.ask(PUMP, notes(REPORTS), **serve(saying(text, words)).options)
    assert text not in result.text
    assert "left out" in result.warnings[0]


def test_an_invented_figure_is_no_choice_either(serve, notes):
    result = bw.ask(
        PUMP, notes(REPORTS), **serve(saying("Mice did.", "Mice had chewed", answer="740 mice")).options
    )
    assert result.choice == "Mice did."


def test_an_answer_with_no_real_quote_is_no_answer(serve, notes):
    said = lambda asked: judgement(answer="Rats", sentences=[sentence(asked, "Rats did it.", "Rats gnawed")])  # noqa: E731
    result = bw.ask(PUMP, notes(REPORTS), **serve(said).options)
    assert (result.status, result.choice) == ("no_answer", None)


def test_a_quote_is_the_sources_whole_sentence_however_it_was_copied(serve, notes):
    folder = notes(
        log="Mice are about. It was *not* the [main fuse](http://a.example/f), we\nfound. All is well."
    )

    def script(asked):
        quote = {"passage": "p9", "text": "The main fuse... found"}
        return judgement(
            answer="Unknown", sentences=[{"text": "No fuse.", "quotes": [quote], "inferred": False}]
        )

    [citation] = bw.ask(PUMP, folder, **serve(script).options).citations
    assert (citation.quote, citation.locator) == (
        "It was *not* the [main fuse](http://a.example/f), we\nfound.",
        "lines 1-2",
    )


def test_a_cause_outside_the_choices_is_told_and_none_of_them_is_chosen(serve, notes):
    result = bw.ask(PUMP, notes(REPORTS), choices=["The fuse"], **serve(investigator()).options)
    assert (result.status, result.choice) == ("no_answer", None)
    assert re.search("none of the choices.*Mice chewed a cable", result.text)


def test_the_answer_model_sees_all_that_the_judge_saw(serve):
    server = serve(reader())
    result = bw.ask(QUESTION, FOLDER, answer_model="writer", **server.options)
    judge, writer = server.asked
    assert (writer.model, EXPLANATION in result.answer) == ("writer", True)
    passages = [sorted(re.findall(r"^\[p\d+\] (.*)", each.prompt, re.MULTILINE)) for each in (judge, writer)]
    assert passages[0] == passages[1] != []


def doubtful_replies(asked):
    sound = saying("Mice chewed a cable.", "Mice had chewed")(asked)
    mice, told = sound["hypotheses"][0], sound["sentences"]
    real, fake = mice["quotes"][0], {"passage": "p1", "text": "Rats gnawed"}
    return {
        "a sentence with no quote": {
            "sentences": [*told, {"text": "Nobody knows.", "quotes": [], "inferred": False}]
        },
        "half a word for a quote": {"sentences": [sentence(asked, "Mice chewed.", "hewe")]},
        "an inferred figure": {
            "sentences": [sentence(asked, "They drew 7431 amps.", "Mice had", inferred=True)]
        },
        "a misquoted conflict": {"conflicts": [{"one": real, "other": fake}]},
        "an unanswered part": {"hypotheses": [mice, mice | {"id": "h2", "part": "The fan", "answer": ""}]},
        "a ruled-out answer": {
            "answer": "Fuse",
            "hypotheses": [mice, finding(asked, "h2", "Fuse", "ruled out")],
        },
        "two parts under one id": {
            "hypotheses": [mice | {"part": "Fan", "standing": "open"}, mice | {"part": "Pump"}]
        },
    }


@pytest.mark.parametrize("flaw", range(7))
def test_a_reply_that_does_not_hold_together_needs_review(serve, notes, flaw):
    def script(asked):
        return (
            saying("Mice chewed a cable.", "Mice had chewed")(asked)
            | [*doubtful_replies(asked).values()][flaw]
        )

    result = bw.ask(PUMP, notes(REPORTS), **serve(script).options)
    assert (result.status, bool(result.details["doubts"])) == ("needs_review", True)


def test_an_earlier_hypothesis_lends_no_confidence_to_a_later_answer(serve, archive):
    def script(asked):
        if asked.number == 1:
            return judgement(
                [finding(asked, "h9", "The fuse", words="fuse")],
                "look further",
                lookups=[("", "search", "cable", "")],
            )
        return saying("Mice did.", "Mice had")(asked) | {
            "hypotheses": [finding(asked, "h1", "Mice", probability=0.5)]
        }

    result = bw.ask(PUMP, archive(REPORTS), **serve(script).options)
    assert (result.status, result.candidates[0].choice) == ("needs_review", "Mice")


def test_a_choice_in_other_words_is_still_chosen(serve, notes):
    script = saying("Mice did.", "Mice had", answer="It was mice")
    assert bw.ask(PUMP, notes(REPORTS), choices=["Mice", "Rats"], **serve(script).options).choice == "Mice"


def test_sources_that_a_cap_would_cut_are_not_called_whole(serve, notes):
    folder = notes(REPORTS, long=" ".join(f"word{number}" for number in range(2000)))
    server = serve(investigator(("", "search", "cable", "")))
    assert bw.ask(PUMP, folder, budget=bw.Budget(tokens=15_000), **server.options).choice == "Mice"
    assert may_look(server.asked[0])
