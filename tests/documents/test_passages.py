import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from branchwise.documents import Passage

FRAGMENTS = [
    "# Title\n",
    "\n## Part\n",
    "\n\n",
    "\n",
    "- item ",
    "```\n",
    "---\n",
    "| a | b |\n",
    "東京。",
    "  ",
    "\f",
]
FRAGMENTS += ["It broke. ", "Then it was mended and ", "long " * 250, "x" * 1200]


def quotes(passage):
    return [passage.cite(*span).quote for span in passage.sentences()]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("## Cause\nThe pump failed in\nParis. It was old.", ["The pump failed in\nParis.", "It was old."]),
        ("Cause\n-----\nWear\n\n---", ["Wear"]),
        ("Steps:\n- drain the\n  node\n2. Restart", ["Steps:", "drain the\n  node", "Restart"]),
        ("Dr. J. Smith ran v1.2, e.g. Helm. Why?", ["Dr. J. Smith ran v1.2, e.g. Helm.", "Why?"]),
        ("Run:\n```sh\n# as root\nls\n```\nThen\nwait.", ["Run:", "# as root", "ls", "Then\nwait."]),
        (
            "09:00 alert fired\n09:05 it ends at\n09:30 sharp",
            ["09:00 alert fired", "09:05 it ends at\n09:30 sharp"],
        ),
        ("| a | b |\n|---|---|\n| 1 | 2 |", ["| a | b |", "| 1 | 2 |"]),
        ("Invoice 12\nTotal $40", ["Invoice 12", "Total $40"]),
        ("停止した。原因は不明。", ["停止した。", "原因は不明。"]),
    ],
)
def test_sentences(text, expected):
    assert quotes(Passage(text)) == expected


@given(st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=5)).map("".join), st.booleans())
def test_sentences_are_ordered_and_never_blank(text, by_line):
    end = 0
    for start, stop in Passage(text, by_line=by_line).sentences():
        assert end <= start < stop
        assert text[start:stop] == text[start:stop].strip()
        end = stop


def test_a_citation_is_narrowed_only_where_lines_are_known():
    text = "one\ntwo\nthree"
    assert Passage(text, "a", "lines 10-12").cite().locator == "lines 10-12"
    assert Passage(text, "a", "lines 10-12").cite(3, 8).locator == "line 11"
    assert Passage(text, "a", "sheet A, B, rows 2-4").cite(4).locator == "sheet A, B, rows 3-4"
    for locator in ("page 3", "line 12, id p4", "lines 1-90", ""):
        assert Passage(text, "a", locator).cite(4, 7).locator == locator


@pytest.mark.parametrize("suffix", ["md", "log"])
def test_passages_are_exact_slices_that_cover_the_document(folder, suffix):
    chance = random.Random(7)
    texts = {f"sample-{n}.{suffix}": "".join(chance.choices(FRAGMENTS, k=60)) for n in range(25)}
    for name, text in texts.items():
        folder.write(name, text)
    covered = dict.fromkeys(texts, 0)
    for passage in folder.search("sample", 10_000):
        assert len(passage.text) <= 1100
        covered[passage.source] += len("".join(passage.text.split()))
        for span in [(0, None), *passage.sentences()]:
            citation = passage.cite(*span)
            numbers = [int(number) for number in citation.locator.split()[1].split("-")]
            lines = texts[passage.source].split("\n")[numbers[0] - 1 : numbers[-1]]
            assert citation.quote in "\n".join(lines)
            assert citation.quote.count("\n") == len(lines) - 1
    assert covered == {name: len("".join(text.split())) for name, text in texts.items()}


def test_prose_is_cut_between_sentences_and_keeps_its_headings(folder):
    sentence = "The pump on the second floor\nfailed once again that night. "
    folder.write("a.md", f"# Report\n\n## Cause\n\n{sentence * 40}\n\n## Repair\n\n{sentence * 10}")
    passages = folder.search("pump", 99)
    assert {quote for passage in passages for quote in quotes(passage)} == {sentence.strip()}
    assert {passage.title for passage in passages} == {"Report > Cause", "Report > Repair"}
    assert all(500 <= len(passage.text) <= 900 for passage in passages)


def test_a_passage_that_begins_inside_a_code_block_is_read_by_line(folder):
    folder.write("a.md", "```\n" + "# step\nrun it\n" * 100 + "```\nThe gasket\ncracked.")
    [passage] = folder.search("gasket")
    assert quotes(passage)[-3:] == ["# step", "run it", "The gasket\ncracked."]
