"""A small model reads a few excerpts, and is believed as far as its probabilities have earned."""

import json
import random

import pytest
from outage import (
    EXPORT,
    FOLDER,
    GATEWAY,
    QUESTION,
    RELEASE,
    SMALL,
    UNKNOWN,
    options_in,
    picking,
    readout,
    small_reader,
)

import branchwise as bw


def cited(result, candidate):
    return " ".join(each.quote for each in result.citations if each.id in candidate.citations)


def test_a_sure_answer_has_its_sentence_and_rivals_with_reasons(ask):
    tls = "An expired TLS certificate"
    result = ask(small_reader("The revenue export", rivals=(RELEASE, tls), standing=[tls]))
    assert (result.status, result.answer) == ("answered", "The revenue export. [e1]")
    assert result.citations[0].quote.startswith("At 09:40")
    assert [(each.choice, each.status, each.reason) for each in result.rivals] == [
        (tls, "evaluated", "The sources mention it, but do not give it as the answer."),
        (RELEASE, "pruned", "The sources rule it out."),
    ]


HELD = "The revenue export held 180 connections, which left too few for checkout."


@pytest.mark.parametrize(
    ("short", "in_full", "choice", "status"),
    [
        ("the revenue export", HELD, HELD, "answered"),
        ("the revenue export", "Checkout failed on the revenue export.", "the revenue export", "answered"),
        ("180", HELD, "180", "answered"),
        ("Connections", HELD, HELD, "answered"),
        ("It held 180 connections from 09:10, too many for checkout", HELD, HELD, "answered"),
        ("09:40", HELD, HELD, "needs_review"),
        ("the revenue export", HELD.replace("180", "740"), "the revenue export", "answered"),
        ("the revenue export", "Sunspots upset the ionosphere.", "the revenue export", "needs_review"),
    ],
    ids=[
        "adds",
        "adds nothing",
        "a figure",
        "a capital",
        "long",
        "another answer",
        "invented figure",
        "invented answer",
    ],
)
def test_a_sentence_fills_out_a_phrase_and_tests_it(ask, short, in_full, choice, status):
    result = ask(
        small_reader(short, lambda evidence: 0.99 if "too few" in evidence else 0.01, in_full=in_full)
    )
    assert (result.choice, result.status) == (choice, status)
    assert result.answer.startswith(result.choice.rstrip("."))


def test_the_requests_about_a_reading_start_with_the_same_evidence(ask):
    ask(small_reader(rivals=(RELEASE, GATEWAY)))
    assert len({each.prompt.partition("</evidence>")[0] for each in ask.server.asked[:3]}) == 1


def test_a_rival_that_the_evidence_never_mentions_is_left_out(ask):
    assert ask(small_reader(rivals=("Sunspots", "the revenue export"))).rivals == []


def test_it_declines_when_the_evidence_does_not_state_an_answer(ask):
    result = ask(small_reader("The manager", stated=0.001), "Who approved the export's new schedule?")
    assert (result.status, result.choice, result.citations) == ("no_answer", None, [])
    assert "manager" not in json.dumps([result.text, [each.thought for each in result.candidates]])


@pytest.mark.parametrize(("stated", "status"), [(0.99, "needs_review"), (0.001, "no_answer")])
def test_an_invented_figure_never_appears(ask, stated, status):
    result = ask(small_reader("740 orders", stated=stated), "How many orders failed on 14 March?")
    assert (result.status, "740" in f"{result.choice} {result.text}") == (status, False)


def test_an_answer_in_other_words_is_marked_as_inferred(ask):
    assert ask(small_reader("No"), "Was the gateway down?").answer == "No. (inferred) [e1]"


@pytest.mark.parametrize("choices", [(), (RELEASE, EXPORT)])
def test_with_no_probabilities_its_confidence_is_unknown(ask, choices):
    def plain(asked):
        said = small_reader()(asked)
        return getattr(said, "text", said)

    result = ask(plain, choices=choices)
    assert (result.status, result.choice, result.details["levels"][0]["confidence"]) == (
        "needs_review",
        EXPORT,
        None,
    )


def test_a_name_in_one_document_leads_to_the_next(ask, encyclopedia):
    folder = encyclopedia()
    result = ask(
        small_reader(lambda read: "Sarn" if "Sarn" in read else "?"),
        "Where did the author of Harbour Lights grow up?",
        folder,
    )
    assert (result.choice, result.details["route"]) == ("Sarn", "cheap")
    assert 'follow "Ida Kestrel"' in result.details["lookups"]


@pytest.mark.parametrize("question", ["Why did the pump stop?", "水泵为什么停了"])
def test_a_doubted_or_empty_first_look_leads_to_the_models_own_words(ask, archive, question):
    folder = archive(a="The pump stopped at night.", visit="Mice chewed through a cable.")
    script = small_reader(
        lambda read: "Mice" if "Mice" in read else "At night",
        lambda read: 0.99 if "Mice" in read else 0.01,
        search="cable",
    )
    result = ask(script, question, folder)
    assert (result.status, result.choice, result.details["route"]) == ("answered", "Mice", "tree")


def test_a_full_tree_of_depth_three_takes_at_most_ten_requests(ask, archive):
    causes = {"a": "ice", "b": "silt", "c": "rust"}
    folder = archive(
        d="A cable was loose.", **{name: f"The pump stopped for {cause}." for name, cause in causes.items()}
    )
    script = small_reader(
        lambda read: "ice" if "for ice" in read else "silt",
        lambda read: 0.05 if "for ice" in read else 0.9,
        ("silt", "rust"),
        "cable",
    )
    result = ask(
        script, "Why did the pump stop?", folder, strategy=bw.Beam(2), branches=3, budget=bw.Budget(depth=3)
    )
    assert result.details["route"] == "tree"
    assert result.usage.calls <= 10


def test_a_liking_for_the_first_option_cancels_out(ask):
    def biased(asked):
        chances = {letter: 0.2 if option == EXPORT else 0.01 for letter, option in options_in(asked).items()}
        return (
            readout(**chances | {"A": 0.7})
            if RELEASE in options_in(asked).values()
            else small_reader()(asked)
        )

    assert ask(biased, choices=[RELEASE, EXPORT, GATEWAY]).choice == EXPORT


def test_wording_has_no_say_against_the_model_in_prose(ask, archive):
    folder = archive(
        review="The outage was not triggered by the DNS change, although the DNS change was made "
        "at the time of the outage and many people in several teams suspected it "
        "all through that long afternoon and evening. A full disk did it."
    )
    result = ask(
        small_reader("A full disk"),
        "What triggered the outage?",
        folder,
        choices=["The DNS change", "A full disk"],
    )
    assert result.choice == "A full disk"


def test_a_chain_of_two_facts_settles_what_the_model_cannot(ask, archive):
    facts = [
        "The kiln is heated by the north boiler.",
        "The north boiler burns propane.",
        "Vans burn diesel.",
    ]
    folder = archive({f"{number}.txt": fact for number, fact in enumerate(facts)})

    def undecided(asked):
        return readout(A=0.5, B=0.5) if "diesel" in options_in(asked).values() else small_reader()(asked)

    result = ask(undecided, "What heats the kiln?", folder, choices=["diesel", "propane"])
    assert cited(result, result.candidates[0]) == " ".join(facts[:2])


@pytest.mark.parametrize("choices", [(), ["Aliens"], ["Ghosts", "Aliens"], [RELEASE]])
def test_an_answer_that_the_evidence_does_not_give_is_never_answered(ask, choices):
    assert ask(small_reader("Aliens"), choices=choices).status == "needs_review"


def test_a_cap_that_cuts_off_the_check_for_a_conflict_leaves_a_doubt(ask, notes):
    script = small_reader(lambda read: "ice" if "for ice" in read else "silt")
    folder = notes(a="The pump stopped for ice.", b="Silt stopped it, the pump.")
    assert ask(script, "Why did the pump stop?", folder, budget=bw.Budget(calls=3)).status == "needs_review"


def test_a_small_answer_model_reads_for_itself(serve):
    server = serve(small_reader("The revenue export"))
    result = bw.ask(QUESTION, FOLDER, model="none", answer_model=SMALL, answer_base_url=server.url)
    assert result.answer == "The revenue export. [e1]"


@pytest.mark.parametrize(("elsewhere", "status"), [(0.001, "answered"), (0.3, "needs_review")])
def test_another_document_that_may_bear_on_the_answer_leaves_a_doubt(ask, notes, elsewhere, status):
    script = small_reader(
        lambda read: "ice" if "for ice" in read else "warmth",
        lambda read: 0.99 if "for ice" in read else elsewhere,
    )
    folder = notes(a="The pump stopped for ice.", b="The logger shows that it was warm all night.")
    assert ask(script, "Why did the pump stop?", folder).status == status


def test_an_excerpt_from_a_chat_keeps_its_speaker(ask, archive):
    talk = "We went over it once more. " * 14
    folder = archive({"chat.txt": f"Ida: {talk * 2}\nBram: {talk}The pump stopped for ice.\nIda: {talk * 2}"})
    ask(small_reader("Bram"), "Who said why the pump stopped?", folder)
    assert f"Bram: {talk}The pump" in ask.server.asked[0].prompt


def test_a_speaker_is_cited_with_what_they_said(ask, notes):
    said = "Bram: Hello there! The pump stopped for ice."
    folder = notes({"chat.txt": f"Ida: Any news?\n{said} See you."})
    assert ask(small_reader("Bram"), "Who said why the pump stopped?", folder).citations[0].quote == said


@pytest.mark.parametrize(
    ("stated", "last", "choice", "status"),
    [
        (0.99, UNKNOWN, EXPORT, "answered"),
        (0.7, UNKNOWN, EXPORT, "needs_review"),
        (0.3, UNKNOWN, UNKNOWN, "needs_review"),
        (0.3, GATEWAY, EXPORT, "needs_review"),
    ],
)
def test_a_choice_that_abstains_wins_where_the_evidence_does_not_settle_it(ask, stated, last, choice, status):
    result = ask(small_reader(stated=stated), choices=[RELEASE, EXPORT, last])
    assert (result.choice, result.status) == (choice, status)
    assert result.citations


def test_a_doubted_answer_leads_to_what_the_first_reading_had_no_room_for(ask, archive):
    chatter = {
        f"{number}.txt": f"Why did the pump stop? {' '.join(f'w{number}x{each}' for each in range(50))}."
        for number in range(4)
    }
    folder = archive(
        chatter | {"late.txt": f"{'Nobody went there for a long while. ' * 6}Mice got at the pump."}
    )
    script = small_reader(
        lambda read: "Mice" if "Mice" in read else "w0x1", lambda read: 0.99 if "Mice" in read else 0.01
    )
    result = ask(script, "Why did the pump stop?", folder)
    assert [each["choice"] for each in result.details["levels"]] == ["w0x1", "Mice"]


@pytest.mark.parametrize("place", ["before", "after"])
def test_a_second_reading_reads_on_in_the_leading_file(ask, archive, place):
    cause = f"## Finding\n\nMice chewed through a cable. {words('c', 110)}."
    symptom = f"## Log\n\nThe pump stopped at night. {words('s', 110)}."
    folder = archive(report="\n\n".join([cause, symptom] if place == "before" else [symptom, cause]))
    script = small_reader(
        lambda read: "Mice" if "Mice" in read else "Night", lambda read: 0.99 if "Mice" in read else 0.01
    )
    result = ask(script, "Why did the pump stop?", folder)
    assert [each["choice"] for each in result.details["levels"]] == ["Night", "Mice"]
    assert result.citations[0].quote.startswith("Mice chewed through a cable.")


@pytest.mark.parametrize(("in_full", "ending"), [("", "..."), (HELD, "too few for checkout.")])
def test_an_answer_that_ran_out_of_room_is_asked_for_again_or_else_marked(ask, in_full, ending):
    cut_off = (HELD[:-1] + " and for checkout" * 9)[:160]
    assert ask(small_reader(cut_off, in_full=in_full)).answer.partition(" [")[0].endswith(ending)


@pytest.mark.parametrize("seed", range(12))
def test_no_run_of_replies_takes_more_than_ten_requests(ask, archive, seed):
    pick, causes = random.Random(seed).choice, ["ice", "silt", "rust", "mice"]

    def script(asked):
        if "order of two events" in asked.prompt or "Event: " in asked.prompt:
            return readout(Yes=(yes := pick([0.1, 0.7])), No=1 - yes)
        parts = ("the pump stopped", "the north well")
        return small_reader(
            pick(causes),
            pick([0.01, 0.1, 0.3, 0.9]),
            parts,
            "cable",
            descriptions=["the pump of the north well"],
        )(asked)

    texts = [f"The pump of the north well stopped for {each}, by the cable." for each in causes]
    folder = archive(**{f"2024-01-0{day}": text for day, text in enumerate(texts, 1)})
    choices = causes if seed % 4 == 0 else ()
    result = ask(script, "Why has the pump of the north well stopped?", folder, choices=choices)
    assert 2 <= result.usage.calls <= 10


def test_a_cap_that_cuts_off_the_sentence_leaves_a_doubt(ask, notes):
    folder = notes(a="The billing queue is named Marigold. The parcel queue is named Kestrel.")
    result = ask(
        small_reader("Kestrel"), "What is the billing queue named?", folder, budget=bw.Budget(calls=3)
    )
    assert (result.choice, result.status) == ("Kestrel", "needs_review")


def test_doubtful_text_is_checked_though_the_ten_requests_are_spent(ask, archive):
    files = {
        "2024-03-01": "The billing queue is drained nightly.",
        "2024-03-02": "The invoices channel is slow.",
    }
    reader = small_reader(
        "nightly", lambda read: 0.001 if "green" in read else 0.1, search="invoices channel"
    )

    def script(asked):
        return readout(Yes=0.1, No=0.9) if "order of two events" in asked.prompt else reader(asked)

    folder = archive(**files, rumour="The billing queue is painted green.")
    result = ask(script, "What is the billing queue named?", folder, distrust="rumour.md")
    assert (result.status, result.usage.calls) == ("no_answer", 11)


def test_an_answer_that_joins_two_sentences_cites_both(ask, archive):
    facts = ["Mice chewed the feeder cable of the pump.", "The sump then flooded the control cabinet."]
    answer = "Mice chewed the feeder cable and the sump flooded the cabinet"
    result = ask(small_reader(answer), "Why did the pump stop?", archive(a=" ".join(facts)))
    assert [each.quote for each in result.citations] == facts


@pytest.mark.parametrize(("stated", "choice"), [(0.99, RELEASE), (0.3, EXPORT)])
def test_plausibility_counts_only_where_the_evidence_does_not_settle_it(ask, stated, choice):
    def script(asked):
        if not options_in(asked):
            return small_reader(stated=stated)(asked)
        return picking(asked, RELEASE, 0.7 if "<evidence>" in asked.prompt else 0.05)

    result = ask(script, choices=[RELEASE, EXPORT])
    assert (result.choice, result.status) == (choice, "needs_review")


def test_an_answer_that_two_documents_give_is_in_no_conflict_with_a_third(ask, archive):
    folder = archive(
        a="The pump stopped as mice chewed the feeder cable.",
        b="The pump stopped, and the sump flooded the cabinet.",
        c="Last year the pump stopped for ice.",
    )
    answer = "Mice chewed the feeder cable and the sump flooded the cabinet"
    script = small_reader(lambda read: answer if "mice" in read or "sump" in read else "Ice")
    result = ask(script, "Why did the pump stop?", folder)
    assert (len(result.citations), result.details["conflicts"]) == (2, [])


@pytest.mark.parametrize(("other", "choice"), [("Ida Kestrel", "No"), ("Moby Dick", None)])
def test_a_comparison_is_declined_only_if_a_side_was_not_found(ask, encyclopedia, other, choice):
    question = f"Are Harbour Lights and {other} both novels?"
    assert ask(small_reader("No", stated=0.05), question, encyclopedia()).choice == choice


def test_a_small_figure_that_the_evidence_lacks_is_marked_and_needs_review(ask):
    result = ask(small_reader("The revenue export held 7 connections", rivals=("storefront release 740", "")))
    assert (result.status, "(inferred)" in result.answer, result.rivals) == ("needs_review", True, [])


def test_a_document_that_disputes_a_chain_is_shown(ask, encyclopedia):
    folder = encyclopedia(Gossip="The author of Harbour Lights grew up in Tolvik.")
    script = small_reader(lambda read: "Sarn" if "Sarn" in read else "Tolvik")
    result = ask(script, "Where did the author of Harbour Lights grow up?", folder)
    assert (result.status, len(result.details["conflicts"])) == ("needs_review", 1)


def test_a_lone_fact_that_echoes_the_question_is_tested_against_the_other_documents(ask, archive):
    folder = archive(
        notice="The Harbour library will close for roof repairs.",
        minutes="The slates of the Orchard library will not last. It will shut while its roof is redone.",
        menu="Soup is served at noon. " * 60,
    )
    script = small_reader(lambda read: "Harbour" if "Harbour" in read else "Orchard")
    result = ask(script, "Which library will close for roof repairs?", folder, choices=["Harbour", "Orchard"])
    assert result.details["levels"][0]["measures"]["Harbour"]["evidence"] > 0.55
    assert (result.status, len(result.details["conflicts"])) == ("needs_review", 1)


def test_a_second_reading_that_finds_no_answer_does_not_displace_one_that_stands(ask, encyclopedia):
    folder = encyclopedia(Ferries="Boats sail from Tolvik.", Menu="Soup is served. " * 60)
    script = small_reader(
        lambda read: "Tolvik" if "Boats" in read else "grew up in sarn",
        lambda read: 0.005 if "Boats" in read else 0.0001,
        search="boats",
    )
    result = ask(script, "Where did the author of Harbour Lights grow up?", folder, method="tree")
    assert (result.choice, result.details["route"]) == ("grew up in sarn", "tree")


def words(stem, count):
    return " ".join(f"{stem}{number}" for number in range(count))


@pytest.mark.parametrize(
    ("chance", "stated", "choice", "readings"),
    [(0.6, 0.6, "Mice", 2), (0.6, 0.1, "Mice", 2), (0.999, 0.6, "Frost", 1), (0.6, 0.99, "Frost", 1)],
)
def test_an_unsure_choice_leads_to_a_reading_about_each(ask, archive, chance, stated, choice, readings):
    def script(asked):
        if not options_in(asked):
            return small_reader(stated=lambda read: 0.99 if "feeder cable" in read else stated)(asked)
        if "feeder cable" in asked.prompt:
            return picking(asked, "Mice", 0.95)
        return picking(asked, "Frost", chance if "<evidence>" in asked.prompt else 1 / 3)

    reports = {f"{n}.txt": f"Why did the pump stop? {words(f'w{n}x', 60)}." for n in range(4)}
    folder = archive(reports, barn=f"{words('b', 40)}. Mice got at the feeder cable.")
    result = ask(script, "Why did the pump stop?", folder, choices=["Frost", "Mice", UNKNOWN])
    assert (result.choice, len(result.details["levels"]), result.status) == (choice, readings, "needs_review")
    assert result.usage.calls <= 10


@pytest.mark.parametrize("method", ["auto", "tree"])
def test_a_second_reading_does_not_hide_a_conflict_in_the_first(ask, archive, method):
    folder = archive(
        a=f"Is the billing queue durable? Yes, it is durable, as the operators set it up {words('a', 22)}.",
        b=f"Audit finding: messages on the billing queue vanish at each restart {words('b', 22)}.",
        c=f"No parking on Fridays, no exceptions {words('c', 22)}.",
        d=f"Yes, lunch is at noon, yes {words('d', 22)}.",
    )
    script = small_reader(
        lambda read: "Yes" if "operators" in read else "No", lambda read: 0.99 if "billing" in read else 0.01
    )
    result = ask(script, "Is the billing queue durable?", folder, choices=["Yes", "No"], method=method)
    assert (result.status, len(result.details["conflicts"])) == ("needs_review", 1)
    assert result.usage.calls <= 10


def test_a_rivals_chain_does_not_spare_the_answer_from_being_checked(ask, archive):
    def script(asked):
        return picking(asked, "Mice", 0.9999) if options_in(asked) else small_reader("Mice", 0.05)(asked)

    folder = archive(a="Frost made the pump stop.", b=f"The pump's barn has mice, {words('q', 25)}.")
    result = ask(script, "Why did the pump stop last Tuesday night?", folder, choices=["Frost", "Mice"])
    assert result.details["levels"][0]["measures"]["Frost"]["evidence"] > 0.55
    assert (result.choice, result.status) == ("Mice", "needs_review")
