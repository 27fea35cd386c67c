"""The lookups, as a problem of one's own makes them."""

import pytest

import branchwise as bw

CODE = "".join(f"def step_{n}():\n    return {n}\n\n" for n in range(2000))
FILES = {
    "docs/guide.md": "# Guide\n\nSee [the job](../src/job.py).\n\npassword = hunter2hunter2",
    "src/job.py": CODE,
    "src/a/x.txt": "one",
    "src/b/x.txt": "two",
}


@pytest.fixture
def look_up(notes):
    def run(*lookup, **options):
        found = []

        def propose(_, ctx):
            found.extend(ctx.look_up(*lookup))

        run.result = bw.solve(bw.Problem(0, propose), **{"sources": notes(FILES), "model": "none"} | options)
        return " ".join(each.text for each in found if not each.source), [
            each for each in found if each.source
        ]

    return run


def test_a_match_counts_all_and_shows_some_of_each_file(look_up):
    note, found = look_up("regex", r"RETURN \d+|guide")
    assert note.startswith("2001 matches in 2 files. 20 of their")
    assert {each.source for each in found} == {"docs/guide.md", "src/job.py"}


@pytest.mark.parametrize("place", ["3002", "def step_1000("])
def test_a_read_is_around_a_line_or_a_text_and_keeps_the_layout(look_up, place):
    note, found = look_up("read", place, "job.py")
    text = "\n".join(each.text for each in found)
    assert "def step_1000():\n    return 1000" in text
    assert len(text) < 10_000
    assert "The file ends at" in note


def test_a_link_is_followed_from_its_file(look_up):
    _, found = look_up("follow", "../src/job.py", "docs/guide.md")
    assert found[0].text.startswith("def step_0")
    assert sum(len(each.text) for each in found) < 30_000


def test_files_are_listed_by_a_pattern(look_up):
    assert look_up("list", "*.TXT") == ("2 files: src/a/x.txt, src/b/x.txt", [])


@pytest.mark.parametrize(
    ("lookup", "said"),
    [
        (("read", "", "../secret.txt"), "No file"),
        (("follow", "../../secret.txt", "docs/guide.md"), "No file"),
        (("follow", "https://example.com/", "docs/guide.md"), "No file"),
        (("read", "", "x.txt"), "could be src/a/x.txt, src/b/x.txt"),
        (("read", "absent", "job.py"), "not in that file"),
        (("regex", "(a"), "regular expression"),
        (("match", "hunter2"), "0 matches"),
    ],
)
def test_a_lookup_that_fails_says_why_and_finds_nothing_outside_the_masked_sources(
    look_up, tmp_path, lookup, said
):
    (tmp_path / "secret.txt").write_text("outside")
    note, found = look_up(*lookup)
    assert (said in note, found) == (True, [])


def test_a_lookup_is_metered_and_a_resumed_run_reads_its_record(look_up, notes):
    first = look_up("read", "", "src/a/x.txt")
    assert look_up.result.usage.retrievals == 1
    assert look_up("read", "", "src/a/x.txt", resume=look_up.result.run) == first
    assert look_up.result.usage.retrievals == 1
    assert look_up("list", budget=bw.Budget(retrievals=0)) == ("", [])
