import asyncio
import itertools
import threading

import pytest

import branchwise as bw
from branchwise.documents import Passage, Sources
from branchwise.errors import InputError


def search(retriever, *paths, **options):
    return asyncio.run(Sources(paths, retriever).search("pump", **options))


async def coroutine(query):
    return [query]


async def stream(query):
    yield query


@pytest.mark.parametrize(
    "retriever",
    [str, lambda query: [query, " "], lambda query: iter([{"text": query}]), Passage, coroutine, stream],
)
def test_any_shape_of_retriever_works(retriever):
    assert search(retriever) == [Passage("pump")]


def test_fields_are_kept_and_masked():
    hit = {
        "text": "password=hunter2",
        "url": "https://ann:pw1@example.org",
        "id": 0,
        "title": None,
        "score": 1,
    }
    assert search(lambda query: [hit]) == [
        Passage("password=[masked]", "https://ann:[masked]@example.org", "id 0", id="0")
    ]


def test_results_take_turns_with_the_index_up_to_the_limit(folder):
    folder.write("a.md", "pump")

    def endless(query):
        return (Passage(str(number), f"web{number}") for number in itertools.count())

    assert [passage.source for passage in search(endless, folder.path, limit=3)] == ["a.md", "web0", "web1"]
    assert search(endless, folder.path, source="web9") == [Passage("9", "web9")]
    assert [passage.source for passage in search(endless, folder.path, source="a.md")] == ["a.md"]


def test_an_empty_folder_beside_a_retriever_is_only_a_warning(folder):
    [warning] = asyncio.run(Sources([folder.path], coroutine).open())
    assert "no readable text" in warning
    assert search(coroutine, folder.path) == [Passage("pump")]


def test_a_huge_result_is_cut_to_its_relevant_part():
    [passage] = search(lambda query: ["Filler here. " * 2000 + "The pump failed. " + "More filler. " * 2000])
    assert "The pump failed." in passage.text
    assert len(passage.text) <= 1100


def test_a_retriever_that_hangs_can_be_abandoned():
    released = threading.Event()

    def hanging(query):
        yield str(released.wait(5))

    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(Sources(retriever=hanging).search("pump"), 0.05))
    released.set()


@pytest.mark.parametrize(("result", "named"), [(7, "int"), ([7], "int"), ([{"body": "x"}], "body")])
def test_a_result_of_the_wrong_shape_is_explained(result, named):
    with pytest.raises(InputError, match=named):
        search(lambda query: result)


def test_retrieval_alone_reports_a_retrievers_error_as_ask_does():
    with pytest.raises(InputError, match="The retriever raised KeyError: 'pump'"):
        bw.retrieve("pump", retriever=lambda query: {}[query])
