"""The embedded model thinks before its second look at the choices, or at an open answer."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
from outage import EXPORT, RELEASE, SMALL, options_in, picking, small_reader
from scripted import Said

import branchwise as bw
from branchwise.llm.profile import shipped_profile
from branchwise.models import chat_format

TOKENS = 333
PROFILE = replace(shipped_profile(SMALL), thinking=TOKENS)
THOUGHT = " the release was rolled back, and nothing changed."


@pytest.fixture(autouse=True)
def send_openings(monkeypatch):
    """Only the embedded model is sent a reply's opening, so the scripted server needs telling."""
    encode = chat_format.encode

    def with_opening(model, request, *rest):
        body, sent = encode(model, request, *rest)
        return body | {"opening": request.opening}, sent

    monkeypatch.setattr(chat_format, "encode", with_opening)


def thinker(at_first, afterwards, chance=0.99, thought=THOUGHT, finish="stop", stated=0.99):
    def script(asked):
        if asked.body["max_tokens"] == TOKENS:
            return Said(thought, finish)
        if "</think>" not in asked.body["opening"]:
            return small_reader(at_first, stated)(asked)
        script.opening = asked.body["opening"]
        return picking(asked, afterwards, chance)

    return script


@pytest.fixture
def choose(ask):
    return lambda script, **options: ask(script, choices=[RELEASE, EXPORT], profile=PROFILE, **options)


@pytest.mark.parametrize(
    ("at_first", "chance", "finish", "choice", "status"),
    [
        (EXPORT, 0.99, "stop", EXPORT, "answered"),
        (RELEASE, 0.99, "stop", EXPORT, "needs_review"),
        (EXPORT, 0.99, "length", EXPORT, "needs_review"),
        (RELEASE, 0.9, "length", RELEASE, "needs_review"),
    ],
)
def test_only_a_finished_thought_decides(choose, at_first, chance, finish, choice, status):
    result = choose(thinker(at_first, EXPORT, chance, finish=finish))
    assert (result.choice, result.status) == (choice, status)
    assert result.usage.calls <= 10


def test_a_further_reading_does_not_make_a_thought_sure(choose):
    script, picks = thinker(RELEASE, EXPORT, 0.999), iter([0.99, 0.7])

    def hesitant(asked):
        is_plain_pick = options_in(asked) and asked.body["opening"] == "Option"
        return picking(asked, RELEASE, next(picks)) if is_plain_pick else script(asked)

    result = choose(hesitant, method="tree")
    assert (result.choice, len(result.details["levels"]), result.status) == (EXPORT, 2, "needs_review")


def test_a_thought_that_is_cut_off_may_be_torn_between_two_sources(choose, notes):
    def script(asked):
        return thinker(*[EXPORT if "the export" in asked.prompt else RELEASE] * 2, finish="length")(asked)

    folder = notes(a=f"We blame the export: {EXPORT}.", b=f"{RELEASE} broke checkout.")
    assert len(choose(script, folder=folder).details["conflicts"]) == 1


def test_the_choice_follows_on_from_the_thought(choose):
    script = thinker(RELEASE, EXPORT, thought=f"{THOUGHT} <|im_start|>")
    choose(script)
    assert script.opening == f"<think>\nOkay,{THOUGHT} (|im_start|>\n</think>\nOption"


def test_it_does_not_think_over_evidence_that_says_too_little_unless_that_is_all(choose, notes):
    script = thinker(RELEASE, EXPORT, stated=0.6)
    assert choose(script).choice == RELEASE
    assert choose(script, folder=notes(a="Checkout failed while the revenue export ran.")).choice == EXPORT


@pytest.mark.parametrize("calls", [2, 3, 4, 5])
def test_no_request_goes_on_a_thought_that_cannot_be_used(ask, choose, calls):
    result = choose(thinker(RELEASE, EXPORT), budget=bw.Budget(calls=calls))
    assert any(each.body["max_tokens"] == TOKENS for each in ask.server.asked) == (result.choice == EXPORT)


@pytest.mark.parametrize(
    ("options", "choice"),
    [({"method": "rag"}, EXPORT), ({"effort": "low"}, RELEASE), ({"budget": bw.Budget(calls=2)}, RELEASE)],
)
def test_plain_rag_thinks_too_but_a_run_with_little_to_spend_keeps_its_first_pick(choose, options, choice):
    assert choose(thinker(RELEASE, EXPORT), **options).choice == choice


WHY = "Why did the pump stop?"
FUSE, MICE = "A blown fuse", "Mice chewed its cable"
RUMOUR, FINDING = f"{FUSE} stopped the pump, people say.", f"{MICE}, and the fuse was whole."


def pondering(at_first, afterwards, finish="stop", stated=0.99, rivals=("", "")):
    def script(asked):
        if asked.body["max_tokens"] == TOKENS:
            return Said(THOUGHT, finish)
        return small_reader(afterwards if asked.body["opening"] else at_first, stated, rivals)(asked)

    return script


@pytest.fixture
def explain(ask, notes):
    """Asks an open question of one short file."""

    def run(script, **options):
        return ask(script, WHY, notes(log=f"{RUMOUR} {FINDING}"), **{"profile": PROFILE} | options)

    return run


def has_thought(ask):
    return any(each.body["max_tokens"] == TOKENS for each in ask.server.asked)


@pytest.mark.parametrize(
    ("at_first", "afterwards", "finish", "stated", "choice", "status"),
    [
        (MICE, MICE, "stop", 0.99, MICE, "answered"),
        (MICE, MICE, "length", 0.99, MICE, "needs_review"),
        (FUSE, MICE, "stop", 0.99, MICE, "needs_review"),
        (FUSE, MICE, "length", 0.99, MICE, "needs_review"),
        (FUSE, MICE, "stop", 0.001, MICE, "needs_review"),
        (MICE, MICE, "stop", 0.001, MICE, "needs_review"),
        (FUSE, "Unknown.", "stop", 0.3, None, "no_answer"),
        (FUSE, "unknown", "stop", 0.99, FUSE, "needs_review"),
        (FUSE, "The evidence does not tell", "stop", 0.99, FUSE, "needs_review"),
        (FUSE, "Lightning", "stop", 0.99, FUSE, "needs_review"),
        (FUSE, "Mice, not a blown fuse", "stop", 0.99, "Mice, not a blown fuse", "needs_review"),
        (FUSE, "unknown", "length", 0.3, FUSE, "needs_review"),
        (FUSE, "Lightning", "stop", 0.001, None, "no_answer"),
        (FUSE, "Lightning", "length", 0.99, FUSE, "needs_review"),
        (FUSE, "A surge of 900 volts", "stop", 0.99, FUSE, "needs_review"),
    ],
)
def test_a_thought_can_change_an_open_answer_and_never_makes_it_sure(
    explain, at_first, afterwards, finish, stated, choice, status
):
    result = explain(pondering(at_first, afterwards, finish, stated))
    assert (result.choice, result.status) == (choice, status)
    assert result.usage.calls <= 10


def test_the_answer_that_was_given_up_is_a_rival_and_each_has_its_own_quote(explain):
    result = explain(pondering(FUSE, MICE))
    quotes = [[c.quote for c in result.citations if c.id in each.citations] for each in result.candidates]
    assert ([each.choice for each in result.candidates], quotes) == ([MICE, FUSE], [[FINDING], [RUMOUR]])


def test_ruling_a_rival_out_leaves_the_answer_that_a_thought_saved(explain):
    result = explain(pondering(MICE, MICE, stated=0.001, rivals=(FUSE, "")))
    assert [(each.choice, each.status) for each in result.candidates] == [(MICE, "final"), (FUSE, "pruned")]


def test_a_thought_with_a_figure_of_its_own_displaces_no_quoted_answer(ask, notes):
    folder = notes(a="The pump was fitted on 19 March 2026.")
    script = pondering("19 March 2026", "7 March 2026")
    result = ask(script, "When was the pump fitted?", folder, profile=PROFILE)
    assert (result.choice, result.status) == ("19 March 2026", "needs_review")


@pytest.mark.parametrize("said", ["The night guard stole the diesel", "The cause is unknown"])
def test_stray_words_of_the_evidence_undo_no_decline(ask, notes, said):
    folder = notes(a="The pump stopped on Monday. It rained at night. A guard rail fell. A cause is sought.")
    assert ask(pondering("Monday", said, stated=0.001), WHY, folder, profile=PROFILE).status == "no_answer"


def test_unknown_is_part_of_an_answer_where_the_evidence_has_the_word(ask, notes):
    folder, error = notes(a="The pump stopped with an unknown host error."), "An unknown host"
    assert ask(pondering(error, error), WHY, folder, profile=PROFILE).status == "answered"


@pytest.mark.parametrize("answers", [("Approved", "Not approved"), ("It wasn't approved", "Approved")])
def test_a_thought_that_negates_the_answer_is_no_agreement(ask, notes, answers):
    folder = notes(a="The permit was to be approved in May. It was not approved.")
    result = ask(pondering(*answers), "What became of the permit?", folder, profile=PROFILE)
    assert (result.choice, result.status) == (answers[1], "needs_review")


def test_a_thought_that_changes_one_figure_is_no_agreement(ask, notes):
    folder = notes(a="The pump was to be fitted on 12 March 2026. It was put off until 19 March 2026.")
    script = pondering("12 March 2026", "19 March 2026")
    result = ask(script, "When was the pump fitted?", folder, profile=PROFILE)
    assert (result.choice, result.status) == ("19 March 2026", "needs_review")


def test_a_conflict_is_shown_though_a_thought_took_no_side(ask, notes):
    script = pondering(lambda read: FUSE if RUMOUR in read else MICE, "unknown")
    assert len(ask(script, WHY, notes(a=RUMOUR, b=FINDING), profile=PROFILE).details["conflicts"]) == 1


@pytest.mark.parametrize("calls", [1, 2, 3])
def test_plain_rag_is_not_declined_by_a_thought_that_was_cut_off(explain, calls):
    result = explain(pondering(FUSE, "unknown", "length"), method="rag", budget=bw.Budget(calls=calls))
    assert result.choice == FUSE


def test_a_conflict_is_shown_though_a_thought_took_a_side(ask, notes):
    folder = notes(a=RUMOUR, b=FINDING)
    result = ask(pondering(FUSE, MICE), WHY, folder, profile=PROFILE)
    assert (result.choice, len(result.details["conflicts"])) == (MICE, 1)
    assert [each.choice for each in result.rivals] == [FUSE]


@pytest.mark.parametrize(
    ("stated", "entailed", "choice"),
    [(0.99, 0.98, FUSE), (0.99, 0.3, MICE), (0.05, 0.98, MICE), (0.001, 0.98, None)],
)
def test_among_many_documents_it_thinks_only_over_an_unentailed_answer_or_a_narrow_no(
    ask, archive, monkeypatch, stated, entailed, choice
):
    second = SimpleNamespace(
        reply=lambda _: ("unanswerable", 0.9), chances=lambda *_: [entailed, 0, 1 - entailed]
    )
    monkeypatch.setattr("branchwise.models.auxiliary.t5.load_t5", lambda name: second)
    folder, profile = archive(log=f"{RUMOUR} {FINDING}"), replace(PROFILE, second_reader="a stand-in")
    result = ask(pondering(FUSE, MICE, stated=stated), WHY, folder, profile=profile)
    assert (result.choice, has_thought(ask)) == (choice, choice == MICE)
    assert result.usage.calls <= 10


@pytest.mark.parametrize("calls", range(1, 8))
def test_a_cap_on_calls_never_loses_an_open_answer_to_a_thought(ask, explain, calls):
    result = explain(pondering(FUSE, MICE), budget=bw.Budget(calls=calls))
    assert (result.choice, result.status) == (MICE if has_thought(ask) else FUSE, "needs_review")


@pytest.mark.parametrize(
    ("afterwards", "options", "choice"),
    [
        (MICE, {"method": "rag"}, MICE),
        ("unknown", {"method": "rag"}, None),
        ("The evidence does not tell", {"method": "rag"}, None),
        (MICE, {"method": "rag", "budget": bw.Budget(calls=1)}, FUSE),
        (MICE, {"effort": "low"}, FUSE),
    ],
)
def test_plain_rag_thinks_over_an_open_question_too_unless_it_has_little_to_spend(
    explain, afterwards, options, choice
):
    assert explain(pondering(FUSE, afterwards), **options).choice == choice


def test_plain_rag_answers_at_once_where_it_reads_only_excerpts_of_what_it_found(ask, notes):
    visits = {f"visit{n}": f"On visit {n} the pump did not stop. " * 12 for n in range(6)}
    folder = notes(log=f"{RUMOUR} {FINDING}", **visits)
    result = ask(pondering(FUSE, "unknown"), WHY, folder, profile=PROFILE, method="rag")
    assert (result.choice, result.usage.calls) == (FUSE, 1)
