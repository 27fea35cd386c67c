import re
import tomllib
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import branchwise as bw
from branchwise.cli import main
from branchwise.problems.decide import decide

FOLDER = Path(__file__).parents[2] / "examples" / "plans" / "queue"
DECISION = tomllib.loads((FOLDER / "decision.toml").read_text()) | {"sources": [str(FOLDER / "documents")]}
READINGS = {  # the verdict, and words of the sentence that it rests on
    ("Redis", "Throughput"): ("excellent", "9,000"),
    ("Redis", "Upkeep"): ("excellent", "for sessions"),
    ("Redis", "Durability"): ("fails", "lost 212"),
    ("PostgreSQL", "Throughput"): ("good", "1,100"),
    ("PostgreSQL", "Upkeep"): ("good", "six years"),
    ("PostgreSQL", "Durability"): ("passes", "the standby"),
    ("RabbitMQ", "Throughput"): ("excellent", "4,000"),
    ("RabbitMQ", "Upkeep"): ("poor", "Nobody"),
    ("RabbitMQ", "Durability"): ("passes", "RabbitMQ lost no"),
}


def subject(asked):
    return re.search(r"Option: (.*)\n\w+: (\w+)", asked.prompt).groups()


@pytest.fixture
def reader(serve):
    def start(changes=()):
        def model(asked):
            if "option_1" in asked.fields:
                return dict(zip(asked.fields, ["Redis", "PostgreSQL", "redis"], strict=True))
            verdict, words = (READINGS | dict(changes))[subject(asked)]
            found = re.search(rf"\[(\d+)\][^\[]*{words}", asked.prompt)
            return {"evidence": [int(found[1]) if found else 99], "reason": "So it says.", "verdict": verdict}

        return serve(model)

    return start


def run(server, decision=DECISION, **options):
    return bw.solve(decide(decision), **server.options | options)


def test_a_failed_gate_sends_the_search_back_to_the_next_option(reader):
    result = run(server := reader())
    assert (result.status, result.stop, result.choice) == ("answered", "solved", "PostgreSQL")
    asked = list(map(subject, server.asked))
    assert asked[6:] == [("Redis", "Durability"), ("PostgreSQL", "Durability")]
    assert "Kafka" not in dict(asked)  # its cost ruled it out for nothing
    assert [(each.choice, each.status, each.reason) for each in result.candidates] == [
        ("PostgreSQL", "final", "Its score is 0.67."),
        ("RabbitMQ", "evaluated", "Its score is 0.33, against 0.67."),
        ("Redis", "pruned", "It fails the gate Durability."),
        ("Kafka", "pruned", "It fails the gate Budget."),
    ]


def test_the_record_gives_the_rejected_options_and_quotes_the_documents(reader):
    result = run(reader())
    rejected = result.answer.partition("## Rejected options")[2]
    assert "Its monthly cost is 1,400, over the limit of 500." in rejected
    cited = {each.id: each for each in result.citations}
    assert "lost 212 jobs" in cited[re.search(r"Durability: fails.*\[(e\d+)\]", rejected)[1]].quote
    assert set(re.findall(r"\[(e\d+)\]", result.answer.partition("## Sources")[0])) == cited.keys()
    for each in result.citations:
        lines = (FOLDER / "documents" / each.source).read_text().splitlines()
        assert each.quote.splitlines()[0] in lines[int(re.search(r"\d+", each.locator)[0]) - 1]


@pytest.mark.parametrize(
    ("changes", "choice", "doubt"),
    [
        (
            {("Redis", "Durability"): ("fails", "no such words")},
            "Redis",
            "not shown to pass the gate Durability",
        ),
        ({("Redis", "Durability"): ("passes", "no such words")}, "Redis", "not shown to pass the gate"),
        (
            {("RabbitMQ", "Upkeep"): ("good", "Nobody"), ("RabbitMQ", "Throughput"): ("good", "4,000")},
            "PostgreSQL",
            "not clearly lead RabbitMQ",
        ),
        (
            {("PostgreSQL", "Upkeep"): ("unknown", "six years")},
            "PostgreSQL",
            "could undo its lead over RabbitMQ",
        ),
    ],
)
def test_what_is_not_shown_needs_review(reader, changes, choice, doubt):
    result = run(reader(changes))
    assert (result.status, result.choice) == ("needs_review", choice)
    assert doubt in result.answer.partition("## To review")[2]


def test_a_small_models_verdicts_are_never_final(reader):
    small = {("Redis", "Durability"): ("passes", "lost 212")}
    result = run(reader(small), model="smollm2")
    assert (result.status, "small model" in result.answer) == ("needs_review", True)


def test_no_score_outweighs_a_gate(reader):
    result = run(
        reader(), DECISION | {"gates": [{"name": "Budget", "fact": "monthly cost", "at_least": 2000}]}
    )
    assert (result.status, result.choice, result.usage.calls) == ("no_answer", None, 0)
    assert "every option that was weighed fails a gate" in result.answer


def test_the_model_suggests_options_where_none_are_given(reader):
    result = run(reader(), DECISION | {"options": [], "gates": DECISION["gates"][1:]})
    assert [each.choice for each in result.candidates] == ["PostgreSQL", "Redis"]


@pytest.mark.parametrize("calls", [2, 6, 7])
def test_a_limit_leaves_a_record_to_review_and_a_run_to_resume(reader, calls):
    stopped = run(server := reader(), budget=bw.Budget(calls=calls))
    assert (stopped.status, stopped.stop) == ("needs_review", "budget")
    assert (run(server, resume=stopped.run).choice, len(server.asked)) == ("PostgreSQL", 8)


def test_an_option_that_was_left_out_is_a_point_to_review(reader):
    result = run(reader(), branches=2)
    assert (result.status, "A limit left RabbitMQ unweighed." in result.answer) == ("needs_review", True)


def test_names_and_quotes_stay_text_in_the_record(serve, tmp_path):
    name = "<b>a|b</b> [c](d)"
    (tmp_path / "notes.txt").write_text("The speed of a|b is ![fine](pixel.png) and <i>high</i>.")
    server = serve(lambda _: {"evidence": [1], "reason": "# <u>Yes</u>", "verdict": "good"})
    decision = {"question": "*Which*?", "options": [name], "criteria": ["1. speed"]}
    record = bw.solve(decide(decision), sources=tmp_path, **server.options).answer
    page = MarkdownIt().enable("table").render(record)
    assert not re.search(r"<(b|i|u|a|img|em|ol)\b", page)
    assert "<th>&lt;b&gt;a|b&lt;/b&gt; [c](d)</th>" in page
    assert "![fine](pixel.png)" in page


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"criteria": []}, "criteria"),
        ({"constraints": []}, "constraints: Extra inputs"),
        ({"gates": ["Budget"]}, "gates, number 1: a gate has either"),
        ({"gates": [{"name": "Budget", "fact": "price", "at_most": 1}]}, "'price', which no option has"),
        ({"options": ["Redis", "Redis"]}, "both called 'Redis'"),
        ({"sources": ["missing"]}, "no file or folder"),
        ({"sources": []}, "needs sources"),
    ],
)
def test_bad_input_is_named(reader, change, cause):
    with pytest.raises(bw.InputError, match=cause):
        run(reader(), DECISION | change)


def test_the_command_prints_the_record_alone_and_finds_the_sources_beside_the_file(reader, capsys):
    assert main(["solve", "decide", str(FOLDER / "decision.toml"), *reader().flags]) == 0
    assert capsys.readouterr().out == run(reader()).answer + "\n"


def test_a_missing_file_is_named():
    with pytest.raises(bw.InputError, match=r"Cannot read missing\.toml"):
        decide("missing.toml")
