import asyncio

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from branchwise.documents import Sources, terms


@pytest.mark.parametrize(
    ("text", "queries"),
    [
        ("The builds were failing.", ["build fails"]),
        ("Set max_pool_size to 5.", ["max_pool_size", "maxPoolSize", "pool"]),
        ("It was OOMKilled.", ["OOMKilled", "oomkilled", "OOM", "killed"]),
        ("The data100 hub", ["Data 100"]),
        ("数据库连接池耗尽导致服务中断。", ["连接池", "为什么服务中断", "池"]),
        ("東京のサーバーでOOMが発生した。", ["サーバー", "ｻｰﾊﾞｰ", "東京", "oom"]),
        ("서버가 중단되었습니다", ["서버"]),
        ("Un café à Zürich", ["cafe", "ZURICH"]),
        ('{"msg": "\\u6771\\u4eac"}', ["東京"]),
    ],
)
def test_text_is_found_however_it_is_asked_for(folder, text, queries):
    folder.write("wanted.md", text)
    folder.write("other.md", "Something else. 大阪")
    assert {query: folder.names(query) for query in queries} == {query: ["wanted.md"] for query in queries}


@pytest.mark.parametrize(
    "written", ["2017-03-20", "2017-03-20T10:00:00Z", "20/Mar/2017:10:00", "March 20th, 2017"]
)
def test_dates_match_across_spellings(folder, written):
    folder.write("a.md", "Down on 2017-04-20.")
    folder.write("b.md", "Down on 2018-03-20.")
    folder.write("c.md", f"Down on {written}.")
    for query in ("March 2017", "20 March 2017", "2017-03-20", "mar. 2017"):
        assert folder.names(query)[0] == "c.md"


def test_a_whole_name_outranks_its_scattered_parts(folder):
    folder.write("a.md", "size pool max; api checkout")
    folder.write("b.md", "max_pool_size; checkout-api")
    assert folder.names("max_pool_size") == folder.names("checkout-api") == ["b.md", "a.md"]


def test_titles_and_file_names_count(folder):
    folder.write("billing-outage.md", "# Grant ran dry\n\n" + "Nothing would start. " * 200)
    last = folder.search("billing", 99)[-1]
    assert last in folder.search("grant", 99)
    assert "Grant" not in last.text


def test_any_text_is_a_query(folder):
    folder.write("a.log", "checkout: fail in [/var/log]")
    sources = folder.open()

    @given(st.text(st.characters()))
    @example('title:( AND "x* -y^2 \ud800 \0')
    @example("word " * 5000 + "x" * 100_000)
    def check(noise):
        assert asyncio.run(sources.search(f"checkout: {noise}"))[0].text == "checkout: fail in [/var/log]"

    check()
    assert folder.search("") == folder.search("the ?") == folder.search("checkout", 0) == []


def test_ties_come_in_order_of_name_whenever_the_files_were_added(folder):
    for numbers in (range(40, 80), range(10, 40)):
        for number in numbers:
            folder.write(f"{number}.md", "The pump failed.")
        folder.open()
    assert folder.names("pump", 3) == ["10.md", "11.md", "12.md"]


def test_a_search_can_keep_to_one_document(folder):
    folder.write("a.md", "pump pump pump")
    folder.write("b.md", "A pump, among other things.")
    assert [passage.source for passage in folder.search("pump", source="b.md")] == ["b.md"]
    assert folder.search("things", source="a.md") == folder.search("pump", source="c.md") == []


def test_rarer_terms_weigh_more(folder):
    folder.write("a.md", "The pump leaked.")
    folder.write("b.md", "The pump stopped.")
    absent, rare, common = map(folder.open().rarity, terms("Why are the valves leaking by the pumps?"))
    assert absent > rare > common > 0
    assert Sources(retriever=list).rarity("pump") > 0
