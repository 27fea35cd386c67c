"""Questions with a short answer: the documents that lead to it, a small model's reading, the router."""

import json
import math

import pytest
from outage import EXPORT, FOLDER, QUESTION, reader, step
from scripted import Said

import branchwise as bw

SMALL = "SmolLM2-1.7B"
RECORDS = {
    "Harbour Lights (film)": "Harbour Lights is a film directed by Ines Calder. It was shot in Port Avel.",
    "Ines Calder": "Ines Calder (born 4 May 1931 in Tornby) is a director. She studied at Wexmoor College.",
    "Port Avel": "Port Avel is a fishing town. It has 12,400 people and a lighthouse.",
    "Night Ferry": "Night Ferry is a 1962 film directed by Omar Voss.",
    "Omar Voss": "Omar Voss is a director from Sarn.",
    "Low Tide": "Low Tide is a 1950 film directed by Edda Roke.",
    "Edda Roke": "Edda Roke (1901 - 1999) was a director.",
    "Fog Bank": "Fog Bank is a 1955 film directed by Piet Lund.",
    "Piet Lund": "Piet Lund (2 June 1920 - 9 May 1970) was a director.",
    "Place of birth": "The place of birth is where a director or anyone else was born.",
    **{
        f"Film {n}": f"The director of this film was born when lights were new, in {1900 + n}."
        for n in range(12)
    },
}
BIRTH = "When was the director of Harbour Lights born?"


@pytest.fixture
def corpus(tmp_path):
    rows = ({"id": title, "title": title, "text": text} for title, text in RECORDS.items())
    (tmp_path / "corpus.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return tmp_path


def says(answer, chance=0.9, **nearly):
    """A reply with its probabilities, and the first words of what it nearly said."""
    others = [{"token": word, "logprob": math.log(each)} for word, each in nearly.items()]
    tokens = [
        {"token": '{"answer": "', "logprob": 0},
        {"token": answer, "logprob": math.log(chance), "top_logprobs": others},
        {"token": '"}', "logprob": 0},
    ]
    return Said("".join(each["token"] for each in tokens), logprobs=tokens)


def ask_small(server, question, corpus, **options):
    return bw.ask(question, corpus, model=SMALL, base_url=server.url, **{"method": "tree"} | options)


def test_a_name_in_one_document_leads_to_the_next(corpus):
    assert "Ines Calder" not in [each.id for each in bw.retrieve(BIRTH, corpus)[:5]]
    ranked = bw.ask(BIRTH, corpus, model="none").details["passages"]
    assert [each["id"] for each in ranked[:2]] == ["Harbour Lights (film)", "Ines Calder"]


def test_a_small_model_reads_that_trail_alone_and_both_steps_are_cited(serve, corpus):
    server = serve(lambda _: says("1931"))
    result = ask_small(server, BIRTH, corpus)
    [asked] = server.asked
    assert asked.prompt.count("\n[p") == 2
    assert (result.choice, result.status) == ("4 May 1931", "answered")
    assert {each.quote[:11] for each in result.citations} == {"Harbour Lig", "Ines Calder"}


@pytest.mark.parametrize(
    ("question", "said", "choice"),
    [
        ("Who directed Harbour Lights?", "Calder", "Ines Calder"),
        ("In what year was the director of Harbour Lights born?", "1931", "1931"),
        ("How many people live in Port Avel?", "12400", "12,400"),
        ("Which is a fishing town, Avel or Tornby?", "Avel", "Avel"),
    ],
)
def test_an_answer_is_spelled_as_the_sources_have_it(serve, corpus, question, said, choice):
    assert ask_small(serve(lambda _: says(said)), question, corpus).choice.endswith(choice)


def test_what_it_nearly_said_is_a_rival_with_a_reason(serve, corpus):
    server = serve(lambda _: says("Tornby", 0.6, Wex=0.2))
    winner, rival = ask_small(server, "Where was the director of Harbour Lights born?", corpus).candidates
    assert (winner.choice, rival.choice) == ("Tornby", "Wexmoor College")
    assert rival.reason
    assert rival.citations


@pytest.mark.parametrize("slip", ["Ines Calder", "1888", "Harbour Lights"])
def test_a_name_for_a_date_an_invention_or_an_echo_earns_a_second_reading(serve, corpus, slip):
    server = serve(lambda asked: says(slip if asked.number == 1 else "4 May 1931"))
    assert ask_small(server, BIRTH, corpus).choice == "4 May 1931"
    assert "4 May 1931" in server.asked[1].fields["answer"]["enum"]


def test_an_answer_that_is_nowhere_in_the_sources_is_no_answer(serve, corpus):
    result = ask_small(serve(lambda _: says("Atlantis")), "Where was Omar Voss born?", corpus)
    assert (result.status, result.choice) == ("no_answer", None)


@pytest.mark.parametrize(
    ("question", "offered"),
    [
        ("Are Ines Calder and Omar Voss both directors?", ["yes", "no"]),
        ("Which came first, Night Ferry or Harbour Lights?", ["Night Ferry", "Harbour Lights"]),
    ],
)
def test_alternatives_in_the_wording_become_the_rivals(serve, corpus, question, offered):
    result = ask_small(serve(lambda _: says(offered[0])), question, corpus)
    assert [each.choice for each in result.candidates] == offered
    assert "[e1]" in result.answer


def looks_up(chance):
    """Plain RAG's reply comes with this probability, and the tree agrees with it."""
    sentence = {"text": "Omar Voss is a director from Sarn.", "evidence": "p1"}

    def script(asked):
        if step(asked) != "rag":
            return reader(best="Sarn", proposals=["Sarn", "Tornby"])(asked)
        *tokens, _ = says("Sarn", chance).logprobs
        tokens.append({"token": f'", "sentences": {json.dumps([sentence])}}}', "logprob": 0})
        return Said("".join(each["token"] for each in tokens), logprobs=tokens)

    return script


def test_a_confident_lookup_goes_the_cheap_way(serve, corpus):
    result = bw.ask("Where is Omar Voss from?", corpus, **serve(looks_up(0.95)).options)
    assert (result.details["route"], result.choice, result.usage.calls) == ("cheap", "Sarn", 1)
    assert result.status == "answered"


def test_a_doubtful_one_escalates_and_its_sentences_are_not_written_again(serve, corpus):
    server = serve(looks_up(0.3))
    result = bw.ask("Where is Omar Voss from?", corpus, **server.options)
    assert (result.details["route"], result.choice) == ("tree", "Sarn")
    assert [step(asked) for asked in server.asked] == ["rag", "propose", "judge"]
    assert result.answer.startswith("Omar Voss is a director from Sarn.")


def test_a_cause_or_a_second_hop_goes_straight_to_the_tree(serve, corpus):
    for question, sources, best in ((QUESTION, FOLDER, EXPORT), (BIRTH, corpus, "4 May 1931")):
        server = serve(reader(best=best, proposals=[best]))
        result = bw.ask(question, sources, **server.options)
        assert (result.details["route"], result.choice, step(server.asked[0])) == ("tree", best, "propose")


def test_a_lone_answer_that_the_model_doubts_is_not_answered(serve, corpus):
    result = ask_small(serve(lambda _: says("Sarn", 0.05)), "Where is Omar Voss from?", corpus)
    assert (result.choice, result.status) == ("Sarn", "needs_review")


def test_a_doubted_answer_is_not_answered_because_the_tree_could_not_run(serve, corpus):
    options = serve(looks_up(0.6)).options
    result = bw.ask("Where is Omar Voss from?", corpus, budget=bw.Budget(calls=2), **options)
    assert (result.choice, result.status) == ("Sarn", "needs_review")


def test_confidence_is_in_the_answer_and_not_in_a_sentence_that_repeats_it(serve, corpus):
    *tokens, _ = says("Sarn", 0.2).logprobs
    tokens.append({"token": '", "sentences": [{"text": "Sarn", "evidence": "p1"}]}', "logprob": 0})
    server = serve(lambda _: Said("".join(each["token"] for each in tokens), logprobs=tokens))
    result = bw.ask("Where is Omar Voss from?", corpus, method="rag", **server.options)
    assert result.details["confidence"] == pytest.approx(0.2)


@pytest.mark.parametrize("stranger", ["payroll", "Zanzibar"])
def test_a_question_about_something_that_the_sources_lack_is_not_answered(serve, tmp_path, stranger):
    (tmp_path / "owners.md").write_text("Priya Nair owns the billing service.")
    server = serve(lambda _: says("Priya Nair"))
    assert ask_small(server, "Who owns the billing service?", tmp_path).status == "answered"
    result = ask_small(server, f"Who owns the {stranger} service?", tmp_path)
    assert result.status == "needs_review"
    assert stranger in result.warnings[0]


def test_a_polite_request_is_no_question_of_yes_or_no(serve, corpus):
    result = ask_small(serve(lambda _: says("Sarn")), "Can you tell me the home of Omar Voss?", corpus)
    assert result.choice == "Sarn"


def test_good_health_rules_nothing_out_when_it_is_what_is_asked(tmp_path):
    (tmp_path / "notes.md").write_text("On Monday the gateway was healthy. The database stalled.")
    result = bw.ask(
        "Which part was healthy on Monday?", tmp_path, choices=["database", "gateway"], model="none"
    )
    assert result.choice == "gateway"


@pytest.mark.parametrize(
    ("question", "right", "wrong"),
    [
        ("Which was released first, Night Ferry or Low Tide?", "Low Tide", "Night Ferry"),
        ("Which is newer, Night Ferry or Low Tide?", "Night Ferry", "Low Tide"),
        ("Which film has the director who died earlier, Low Tide or Fog Bank?", "Fog Bank", "Low Tide"),
    ],
)
def test_years_and_not_a_small_models_guess_say_which_came_first(serve, corpus, question, right, wrong):
    result = ask_small(serve(lambda _: says(wrong)), question, corpus)
    winner, loser = result.candidates
    assert (winner.choice, loser.choice, loser.status) == (right, wrong, "pruned")
    year = loser.reason.split()[3].rstrip(",")
    assert any(year in each.quote for each in result.citations if each.id in loser.citations)


def test_the_words_that_ask_for_a_count_are_not_looked_for_in_the_sources(serve):
    result = ask_small(
        serve(lambda _: says("180")), "How many connections did the revenue export hold?", FOLDER
    )
    assert (result.choice, result.status, result.warnings) == ("180", "answered", [])
