"""A second, quicker model reads the same excerpts. It checks the answer, and alone makes none sure."""

import re
import threading
from dataclasses import replace
from types import SimpleNamespace

import pytest
from outage import (
    EXPLANATION,
    EXPORT,
    GATEWAY,
    QUESTION,
    RELEASE,
    SMALL,
    are_opposed,
    options_in,
    picking,
    readout,
    small_reader,
)
from scripted import HANG

import branchwise as bw
from branchwise.llm.profile import shipped_profile

PROFILE = replace(shipped_profile(SMALL), second_reader="google/flan-t5-small")
CLAIM = "The payment gateway was down on 14 March."
MEANINGS = {"holds": [0.9, 0.0, 0.1], "refuted": [0.0, 1.0, 0.0], "cannot tell": [0.1, 0.6, 0.3]}


class FakeT5:
    def __init__(self, answer, probability=0.95, entailment=(0.98, 0.01, 0.01), truth=None):
        self.answer, self.probability, self.entailment = answer, probability, list(entailment)
        self.truth, self.prompts = truth, []

    def reply(self, prompt):
        self.prompts.append(prompt)
        return self.answer, self.probability

    def chances(self, prompt, labels):
        if verdict := re.search(r"The result: (.*)\.", prompt):
            return MEANINGS.get(verdict[1], [0.1, 0.3, 0.6])
        if answers := re.match(r'(.+\?) (.+)\n\nBased on .* conclude that "\1 (.*)"', prompt):
            return [0.0, 1.0, 0.0] if are_opposed(answers[2], answers[3]) else [1.0, 0.0, 0.0]
        if "Is it true that" in prompt:
            return self.truth or [each / sum(self.entailment[:2]) for each in self.entailment[:2]]
        options = re.findall(r"^\([A-Z]\) (.*)", prompt, re.MULTILINE)
        return [0.999 if each == self.answer else 0.0005 for each in options] or self.entailment


@pytest.fixture
def ask_both(ask, monkeypatch):
    def run(script, second, *arguments, **options):
        monkeypatch.setattr("branchwise.models.auxiliary.t5.load_t5", lambda name: second)
        return ask(script, *arguments, **{"profile": PROFILE} | options)

    return run


def leaning(favourite, chance):
    def script(asked):
        return picking(asked, favourite, chance) if options_in(asked) else small_reader(EXPORT)(asked)

    return script


@pytest.mark.parametrize(
    ("stated", "second", "status"),
    [
        (0.99, "revenue export", "answered"),
        (0.99, GATEWAY, "needs_review"),
        (0.99, "unanswerable", "needs_review"),
        (0.7, "revenue export", "needs_review"),
        (0.1, "revenue export", "needs_review"),
        (0.1, GATEWAY, "no_answer"),
        (0.001, "revenue export", "no_answer"),
    ],
)
def test_it_can_doubt_an_open_answer_or_save_it_from_being_declined(ask_both, stated, second, status):
    assert ask_both(small_reader("The revenue export", stated), FakeT5(second)).status == status


@pytest.mark.parametrize(
    ("second", "entailed", "choice"),
    [
        ("export held connections", 0.98, EXPLANATION),
        ("export held connections", 0.3, None),
        (GATEWAY, 0.98, None),
    ],
)
def test_an_answer_that_both_give_and_the_evidence_entails_is_not_declined(
    ask_both, second, entailed, choice
):
    second = FakeT5(second, 0.5, entailment=(entailed, 0, 1 - entailed))
    assert ask_both(small_reader(EXPLANATION, stated=0.06), second).choice == choice


@pytest.mark.parametrize(("second", "status"), [("revenue export", "answered"), (GATEWAY, "needs_review")])
def test_a_long_answer_is_believed_by_its_entailment_and_not_by_its_wording(ask_both, second, status):
    def script(asked):
        said = small_reader(EXPLANATION)(asked)
        if "short_answer" in asked.fields:
            said.logprobs[0]["logprob"] = -0.7
        return said

    assert ask_both(script, FakeT5(second)).status == status


@pytest.mark.parametrize("answer", ["The revenue export", EXPLANATION])
def test_an_answer_that_both_give_needs_review_unless_the_evidence_entails_it(ask_both, answer):
    result = ask_both(small_reader(answer), FakeT5("revenue export", entailment=(0.7, 0.1, 0.2)))
    assert result.status == "needs_review"
    assert "bears the answer out" in result.details["doubts"][0]


@pytest.mark.parametrize(("denial", "status"), [(0.01, "answered"), (0.7, "needs_review")])
def test_a_choice_that_another_document_denies_needs_review(ask_both, notes, denial, status):
    folder = notes(a="The fridge warmed because its door was ajar.", b="The fridge was shut throughout.")

    def in_report(value, otherwise):
        return lambda evidence: value if "ajar" in evidence else otherwise

    script = small_reader(in_report("Its door was ajar", ""), in_report(0.99, 0.01))
    second = FakeT5("Its door was ajar", entailment=(0.01, denial, 0.99 - denial))
    result = ask_both(
        script, second, "Why did the fridge warm?", folder, choices=[second.answer, "A power cut"]
    )
    assert (result.choice, result.status) == (second.answer, status)


def test_a_conflict_is_shown_though_the_second_reader_already_doubts_the_answer(ask_both, notes):
    folder = notes(a="The billing queue is named Marigold.", b="Our queue for billing has the name Kestrel.")
    script = small_reader(lambda evidence: "Marigold" if "Marigold" in evidence else "Kestrel")
    second = FakeT5("Kestrel", entailment=(0.3, 0.6, 0.1))
    result = ask_both(script, second, "What is the billing queue named?", folder)
    assert (len(result.details["conflicts"]), result.status) == (1, "needs_review")


def test_sources_are_said_to_disagree_only_if_both_readers_find_the_other_answer(ask_both, notes):
    folder = notes(a="The billing queue is named Marigold.", b="The queue for parcels is named Kestrel.")
    script = small_reader(lambda evidence: "Marigold" if "Marigold" in evidence else "Kestrel")
    second = FakeT5("")
    second.reply = lambda prompt: ("Marigold" if "Marigold" in prompt else "unanswerable", 0.9)
    result = ask_both(script, second, "What is the billing queue named?", folder)
    assert (result.choice, result.details["conflicts"], result.status) == ("Marigold", [], "needs_review")
    assert [(each.choice, bool(each.citations)) for each in result.rivals] == [("Kestrel", True)]


@pytest.mark.parametrize(("entailment", "is_kept"), [((0.98, 0.01, 0.01), True), ((0.5, 0.1, 0.4), False)])
def test_a_fuller_answer_in_other_words_is_kept_if_entailed(ask_both, notes, entailment, is_kept):
    folder = notes(a="Mal: For sunny days let us get umbrellas, so nobody bakes at the tables.")
    script = small_reader("umbrellas", in_full=(full := "Umbrellas, which would shade seated guests."))
    second = FakeT5("umbrellas", entailment=entailment)
    result = ask_both(script, second, "What does Mal suggest for sunny days?", folder)
    assert (result.choice == full, "(inferred)" in result.answer) == (is_kept, is_kept)


def test_a_sentence_that_differs_does_not_displace_what_both_readers_gave(ask_both):
    script = small_reader("09:40", in_full="The revenue export held 180 connections.")
    result = ask_both(script, FakeT5("09:40"))
    assert (result.choice, result.status) == ("09:40", "needs_review")


def test_an_invented_answer_is_not_borne_out_by_a_sentence_that_repeats_it(ask, notes):
    folder = notes(a="A fitter repaired the pump in the flooded north cellar on Monday.")
    script = small_reader("Zed", in_full="Zed, a fitter, repaired it in the flooded north cellar.")
    assert ask(script, "Who repaired the pump?", folder).status == "needs_review"
    script = small_reader("a robot", in_full="It was a robot, a fitter in the flooded north cellar.")
    result = ask(script, "Who repaired the pump?", folder)
    assert (result.status, "(inferred)" in result.answer) == ("needs_review", True)


def test_a_long_answer_that_one_reader_gave_is_asked_for_again(ask):
    script = small_reader(EXPLANATION, in_full="The payment gateway was healthy.")
    assert ask(script).status == "needs_review"


@pytest.mark.parametrize(("likelihood", "choice"), [(0.6, "Tolvik"), (0.9, "the Elda")])
def test_steps_displace_what_both_readers_gave_only_with_a_likelier_answer(
    ask_both, archive, likelihood, choice
):
    town = "the town where the kiln was built"

    class Stepping(FakeT5):
        def reply(self, prompt):
            if "through Sarn?" in prompt:
                return "the Elda", likelihood
            return ("Sarn", 0.9) if f"What is {town}?" in prompt else ("Tolvik", 0.8)

    folder = archive(
        kiln="The kiln was built in the town of Sarn.",
        sarn="Sarn stands on the Elda.",
        vans="Boats from Tolvik come up the river to the town.",
    )
    script = small_reader("Tolvik", stated=0.3, descriptions=[town])
    second = Stepping("", entailment=(0.4, 0.1, 0.5))
    assert ask_both(script, second, f"Which river runs through {town}?", folder).choice == choice


ROTAS = "\n\n".join(
    f"Part {n} covers rota{n} and the duties of crew{n} in the long winter." for n in range(24)
)


class Reading(FakeT5):
    """Its answer, and whether the evidence entails the model's, are functions of the prompt."""

    def reply(self, prompt):
        return self.answer(prompt), self.probability

    def chances(self, prompt, labels):
        return [0.98, 0.01, 0.01] if self.truth(prompt) else [0.3, 0.1, 0.6]


def test_reading_on_in_one_file_does_not_hide_another_that_disagrees(ask_both, archive):
    def name(read):
        return "Marigold" if "Marigold" in read else "Kestrel"

    folder = archive(queues=f"The billing queue is named Marigold.\n\n{ROTAS * 2}", b="Billing uses Kestrel.")
    second = Reading(name, truth=lambda prompt: "Kestrel" not in prompt)
    result = ask_both(small_reader(name), second, "What is the billing queue named?", folder, method="tree")
    assert (result.status, result.details["route"], len(result.details["conflicts"])) == (
        "needs_review",
        "tree",
        1,
    )


def test_a_name_that_changes_by_one_word_on_reading_again_needs_review(ask_both, archive):
    folder = archive(
        a=f"Anna Berg repaired the pump, Tom thought.\n\n{ROTAS}\n\nIt was Anna Lund who mended it."
    )
    script = small_reader(lambda read: "Anna Lund" if "Lund" in read else "Anna Berg")
    second = Reading(
        lambda prompt: "Anna Lund" if "Lund" in prompt else "unanswerable", truth=lambda p: "Lund" in p
    )
    result = ask_both(script, second, "Who repaired the pump?", folder, method="tree")
    assert (result.choice, result.status) == ("Anna Lund", "needs_review")


def test_doubtful_text_is_read_after_an_answer_that_was_not_borne_out(ask_both, archive):
    def name(read):
        return "Marigold" if "Marigold" in read else "nightly"

    folder = archive(a="The billing queue is drained nightly.", b="The billing queue is named Marigold.")
    script = small_reader(name, lambda read: 0.99 if "Marigold" in read else 0.1)
    second = Reading(name, truth=lambda prompt: "Marigold" in prompt)
    result = ask_both(script, second, "What is the billing queue named?", folder, distrust="b.md")
    assert (result.choice, result.status) == ("Marigold", "needs_review")


def test_a_sentence_that_names_both_readers_answers_is_no_agreement(ask_both, notes):
    told = "The plumber inspected the pump and the fitter repaired it."
    script = small_reader("the plumber", in_full=told)
    result = ask_both(script, FakeT5("the fitter"), "Who repaired the pump?", notes(a=told))
    assert result.status == "needs_review"


@pytest.mark.parametrize(
    ("second", "sentence", "status"),
    [
        ("approved", "The permit was approved.", "answered"),
        ("approved", "The permit was approved, and Ida did not object.", "answered"),
        ("not approved", "The permit was approved.", "needs_review"),
        ("approved", "The permit was not approved.", "needs_review"),
        ("approved", "Nobody approved the permit.", "needs_review"),
    ],
)
def test_a_reader_or_a_sentence_that_negates_the_answer_is_no_agreement(
    ask_both, notes, second, sentence, status
):
    script, folder = small_reader("Approved", in_full=sentence), notes(a=sentence)
    assert ask_both(script, FakeT5(second), "What became of the permit?", folder).status == status


def test_a_document_that_negates_the_answer_is_a_conflict(ask, notes):
    folder = notes(a="The board approved the permit in May.", b="Our permit was not approved, says Ida.")
    script = small_reader(lambda read: "Approved" if "board" in read else "Not approved")
    result = ask(script, "What became of the permit?", folder)
    assert (result.status, len(result.details["conflicts"])) == ("needs_review", 1)


@pytest.mark.parametrize("second", [None, "google/flan-t5-small"])
def test_an_answer_that_its_own_quote_denies_needs_review(ask_both, notes, second):
    folder = notes(a="The board approved the permit in May.", b="The permit was not approved.")
    script = small_reader(lambda read: "Approved" if "board" in read else "Not approved")
    profile = replace(PROFILE, second_reader=second)
    result = ask_both(script, FakeT5("approved"), "What became of the permit?", folder, profile=profile)
    assert (result.status, result.citations[0].quote) == ("needs_review", "The permit was not approved.")


@pytest.mark.parametrize(
    ("denial", "status", "conflicts"),
    [(0.1, "answered", 0), (0.55, "needs_review", 0), (0.9, "needs_review", 1)],
)
def test_answers_in_like_words_conflict_only_on_a_sure_denial(ask, notes, denial, status, conflicts):
    folder = notes(a="The board chose the Marigold queue.", b="Ida says our queue is Marigold EU.")
    reader = small_reader(lambda read: "Marigold" if "board" in read else "Marigold EU")

    def script(asked):
        is_pair = "First answer: Marigold EU\n" in asked.prompt
        return readout(Yes=1 - denial, No=denial) if is_pair else reader(asked)

    result = ask(script, "Which queue was chosen?", folder)
    assert (result.status, len(result.details["conflicts"])) == (status, conflicts)


def test_a_rival_that_denies_the_answer_in_its_words_is_listed(ask_both, notes):
    folder = notes(a="The board approved the permit. It was not approved by Ida, who has no say.")
    script = small_reader("Approved", rivals=("Not approved by Ida", ""))
    result = ask_both(script, FakeT5("approved"), "What did the board do with the permit?", folder)
    assert [each.choice for each in result.candidates] == ["Approved", "Not approved by Ida"]


def test_it_is_not_shown_an_earlier_answer(ask_both):
    first = ask_both(small_reader(), second := FakeT5("revenue export"))
    ask_both(small_reader(), second, "How many connections did the export hold?", after=first.run)
    assert "How many" in second.prompts[-1]
    assert QUESTION not in second.prompts[-1]


@pytest.mark.parametrize("method", ["auto", "rag"])
def test_it_tips_a_close_choice_and_does_not_make_it_sure(ask_both, method):
    result = ask_both(leaning(RELEASE, 0.55), FakeT5(EXPORT), choices=[RELEASE, EXPORT], method=method)
    assert (result.choice, result.status) == (EXPORT, "needs_review")


@pytest.mark.parametrize(("second", "status"), [(EXPORT, "answered"), (RELEASE, "needs_review")])
def test_a_sure_choice_needs_review_if_it_picks_another(ask_both, second, status):
    assert ask_both(leaning(EXPORT, 0.999), FakeT5(second), choices=[RELEASE, EXPORT]).status == status


@pytest.mark.parametrize("method", ["auto", "rag"])
@pytest.mark.parametrize("choices", [[*MEANINGS], [*MEANINGS][::-1]])
@pytest.mark.parametrize("verdict", MEANINGS)
def test_a_claim_gets_the_verdict_that_the_evidence_entails(ask_both, method, choices, verdict):
    second = FakeT5("", entailment=[0.8 if each == verdict else 0.1 for each in MEANINGS])
    result = ask_both(leaning("holds", 0.9), second, CLAIM, choices=choices, method=method)
    assert (result.choice, result.status) == (verdict, "needs_review")


def test_a_plain_question_tells_a_true_claim_from_a_false_one(ask_both):
    second = FakeT5("", entailment=(0.6, 0.3, 0.1), truth=[0.2, 0.8])
    assert ask_both(small_reader(), second, CLAIM, choices=[*MEANINGS]).choice == "refuted"


@pytest.mark.parametrize("method", ["auto", "rag"])
@pytest.mark.parametrize(("relevance", "verdict"), [(8.0, "holds"), (-5.0, "cannot tell")])
def test_evidence_that_is_about_something_else_settles_no_claim(
    ask_both, monkeypatch, method, relevance, verdict
):
    reranker = SimpleNamespace(scores=lambda query, texts: [relevance] * len(texts))
    monkeypatch.setattr("branchwise.models.auxiliary.reranker.load_reranker", lambda name: reranker)
    second, profile = FakeT5("", entailment=(0.7, 0.1, 0.2)), replace(PROFILE, reranker="fake")
    result = ask_both(small_reader(), second, CLAIM, choices=[*MEANINGS], method=method, profile=profile)
    assert result.choice == verdict


def test_with_no_choice_for_unknown_a_denial_stands_however_irrelevant_it_seems(ask_both, monkeypatch):
    reranker = SimpleNamespace(scores=lambda query, texts: [-5.0] * len(texts))
    monkeypatch.setattr("branchwise.models.auxiliary.reranker.load_reranker", lambda name: reranker)
    second, profile = FakeT5("holds", entailment=(0.05, 0.75, 0.2)), replace(PROFILE, reranker="fake")
    result = ask_both(small_reader("holds"), second, CLAIM, choices=["holds", "refuted"], profile=profile)
    assert (result.choice, result.status) == ("refuted", "needs_review")


def test_a_verdict_cites_the_sentence_closest_to_the_claim(ask_both):
    result = ask_both(small_reader(), FakeT5("", entailment=(0.1, 0.8, 0.1)), CLAIM, choices=[*MEANINGS])
    assert result.answer == "refuted. (inferred) [e1]"
    assert result.citations[0].quote.startswith("The payment gateway was healthy")


@pytest.mark.parametrize(
    ("question", "entailment"), [(CLAIM, (0.06, 0.04, 0.9)), ("Was the gateway down? Check.", (0.9, 0.1, 0))]
)
def test_entailment_decides_neither_a_question_nor_what_it_cannot_tell(ask_both, question, entailment):
    second = FakeT5("refuted", entailment=entailment)
    result = ask_both(leaning("refuted", 0.9), second, question, choices=["holds", "refuted"])
    assert result.choice == "refuted"


def test_choices_that_are_no_verdicts_are_compared_as_answers(ask_both):
    result = ask_both(
        small_reader(), FakeT5(EXPORT), "Checkout failed on 14 March.", choices=[RELEASE, EXPORT]
    )
    assert (result.choice, result.status) == (EXPORT, "answered")


@pytest.mark.parametrize("fails_to_load", [True, False])
def test_a_run_goes_on_without_a_model_that_fails(ask, monkeypatch, fails_to_load):
    tries = []

    def load(name):
        tries.append(name)
        if fails_to_load:
            raise RuntimeError("the download broke off")
        return object()

    monkeypatch.setattr("branchwise.models.auxiliary.t5.load_t5", load)
    result = ask(small_reader(), choices=[RELEASE, EXPORT], profile=PROFILE)
    assert (result.choice, result.status, len(tries)) == (EXPORT, "answered", 1)
    assert "without google/flan-t5-small" in result.warnings[0]


@pytest.mark.parametrize("slow", ["the download", "a check"])
def test_the_answer_survives_a_deadline_that_falls_after_it(ask, notes, monkeypatch, slow):
    def script(asked):
        return small_reader()(asked) if slow == "the download" or asked.fields else HANG

    downloaded = threading.Event()
    monkeypatch.setattr("branchwise.models.auxiliary.t5.load_t5", lambda name: downloaded.wait())
    bw.retrieve("warm the index", folder := notes(a=f"Checkout failed on 14 March. {EXPORT}."))
    result = ask(script, QUESTION, folder, profile=PROFILE, budget=bw.Budget(seconds=3))
    downloaded.set()
    assert (result.choice, result.status) == (EXPORT, "needs_review")
    assert sum("short_answer" in each.fields for each in ask.server.asked) == 1
    assert any("deadline" in each for each in result.warnings)


@pytest.mark.real_model
@pytest.mark.parametrize(("answer", "status"), [("Ida Kestrel", "needs_review"), ("Bram", "no_answer")])
def test_the_real_one_saves_only_the_right_answer_from_being_declined(ask, notes, answer, status):
    folder = notes(a="The pump in the cellar was repaired by Ida Kestrel. Bram painted the roof.")
    # A narrow No, since the smallest Flan-T5 is unsure of any entailment, and its rounding varies by CPU.
    script = small_reader(answer, 0.18, in_full=f"{answer} repaired the pump.")
    assert ask(script, "Who repaired the pump?", folder, profile=PROFILE).status == status
