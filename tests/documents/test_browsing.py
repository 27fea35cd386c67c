import asyncio

import pytest

from branchwise import InputError
from branchwise.documents import grep


@pytest.fixture
def sources(folder):
    folder.write("b.log", "".join(f"request {n} failed with ERR-{n % 3}\n" for n in range(300)))
    folder.write("a.md", "The Zürich pump (P-7)\nfailed twice.\n\npassword = hunter2hunter2\n")
    return folder.open()


def test_a_file_is_listed_and_read_whole_and_in_order(sources, folder):
    assert asyncio.run(sources.names()) == ["a.md", "b.log"]
    whole = "\n".join(each.text for each in asyncio.run(sources.passages("b.log")))
    assert whole == (folder.path / "b.log").read_text().strip()
    assert asyncio.run(sources.passages("../b.log")) == []


def test_matches_are_counted_beyond_those_returned(sources):
    found = asyncio.run(sources.grep("FAILED", 2))
    assert [each.source for each in found.passages] == ["a.md", "b.log"]
    assert (found.count, found.files, found.complete) == (301, {"a.md": 1, "b.log": 300}, True)
    assert asyncio.run(sources.grep("failed", source="a.md")).count == 1


@pytest.mark.parametrize(
    ("pattern", "regex", "count"),
    [
        ("ZÜRICH pump (p-7) failed", False, 1),
        ("err-[12]", False, 0),
        ("^request .* err-[12]$", True, 200),
        (r"(\w+\s?)+!", True, 0),
        ("q*z*!*", True, 301),
        ("hunter2", False, 0),
    ],
)
def test_strings_and_regular_expressions_match_the_masked_text(sources, pattern, regex, count):
    assert asyncio.run(sources.grep(pattern, regex=regex)).count == count


@pytest.mark.parametrize("pattern", ["(", r"(a)\1", " ", "a" * 2000])
def test_a_bad_pattern_is_refused(sources, pattern):
    with pytest.raises(InputError):
        asyncio.run(sources.grep(pattern, regex=True))


def test_a_search_that_runs_out_of_time_says_so(sources, monkeypatch):
    monkeypatch.setattr(grep, "MOST_SECONDS", -1)
    assert not asyncio.run(sources.grep("failed")).complete
