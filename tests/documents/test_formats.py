import gzip
import json
import os
from dataclasses import asdict

import pytest
from documents import document_builders as build

from branchwise.documents import Passage

PAGE = """<html><head><title>Plant</title><script>var hidden = "gasket";</script></head>
<body><h2>Wear</h2><p>The <a href="/parts">gasket</a> <b>cracked</b>.</p></body></html>"""
FAR_CORNER = {"A1": ["near"], "XFD1048576": ["far"]}
FORMATS = [
    (
        "a.md",
        "---\ntitle: Plant \ndate: 2017-03-20\n--- \n## Wear\nThe gasket cracked.",
        "line 6",
        "Plant (2017-03-20) > Wear",
    ),
    ("a.rst", "Plant\n=====\n\nWear\n----\n\nThe gasket cracked.", "line 7", "Plant > Wear"),
    ("a.txt", "Hello.\r\n\r\nThe gasket\r\ncracked.\r\n", "lines 3-4", ""),
    ("a.py", "# Not a heading\nraise Leak('gasket cracked')\n", "line 2", ""),
    ("a.log", "10%\r100%\n\x1b[31mERROR\x1b[0m \x1b[1mgasket cracked\x1b[0m\n", "line 2", ""),
    ("a.log.1.gz", gzip.compress(b"started\ngasket cracked\n", mtime=0), "line 2", ""),
    ("a.csv", "Report;;\n\npart;state;age\ngasket;cracked;1,5\nfan;fine;2\n", "line 4", "part;state;age"),
    ("a.tsv", "part\tstate\ngasket\tcracked\n", "line 2", "part state"),
    ("a.jsonl", '\n{"id": "p4", "title": "Plant", "text": "The gasket cracked."}', "line 2, id p4", "Plant"),
    ("a.html", PAGE, "section Wear", "Plant > Wear"),
    ("a.PDF", build.pdf("Hello.", "", "The gasket cracked."), "page 3", ""),
    ("a.docx", build.docx(("Heading1", "Wear"), ("Normal", "The gasket cracked.")), "section Wear", "Wear"),
    ("b.docx", build.docx(("Normal", "The gasket cracked.")), "paragraph 1", ""),
    (
        "a.xlsx",
        build.xlsx(
            {"Empty": {}, "Parts": {"A3": ["part", "state"], "A4": ["fan", 2], "A6": ["gasket", "cracked"]}}
        ),
        "sheet Parts, row 6",
        "Parts > part | state",
    ),
    ("a.pptx", build.pptx(), "slide 2", "Review > Causes"),
    ("a.epub", build.epub(), "part 2, section Wear", "Pumps > Wear"),
]
UNREADABLE = [
    ("scan.pdf", build.pdf(build.SCAN), "no text layer"),
    ("locked.pdf", build.pdf("Hello.", encrypted=True), "encrypted"),
    ("locked.epub", build.epub(encrypted=True), "encrypted"),
    ("locked.docx", b"\xd0\xcf\x11\xe0" + bytes(600), "encrypted"),
    *(
        (f"cut.{suffix}", b"PK\x03\x04 and no more", "damaged")
        for suffix in ("pdf", "docx", "xlsx", "pptx", "epub")
    ),
    ("cut.gz", gzip.compress(b"gasket " * 99, mtime=0)[:-12], "cut off"),
    ("blank.docx", build.docx(), "no text"),
    ("old.doc", b"anything", "save it as DOCX"),
    ("data.bin", bytes(range(256)) * 9, "not text"),
    ("photo.png", b"\x89PNG", "not read"),
    ("sparse.xlsx", build.xlsx({"Sheet": FAR_CORNER}), "limit of 10,000,000 cells"),
    ("packed.docx", build.archive({"word/document.xml": bytes(31_000_000)}), "limit of 30 MB"),
    ("packed.log.gz", gzip.compress(bytes(1_000_000), mtime=0) * 101, "limit of 100 MB"),
]


@pytest.mark.parametrize(("name", "content", "locator", "title"), FORMATS, ids=[row[0] for row in FORMATS])
def test_each_format_is_quoted_with_its_place(folder, name, content, locator, title):
    folder.write(name, content)
    [passage] = folder.search("cracks in gaskets")
    [citation] = [cited for span in passage.sentences() if "gasket" in (cited := passage.cite(*span)).quote]
    assert (citation.source, citation.locator, passage.title) == (name, locator, title)
    assert "cracked" in citation.quote
    assert folder.warnings == []
    assert Passage(**json.loads(json.dumps(asdict(passage)))) == passage


@pytest.mark.parametrize(("name", "content", "reason"), UNREADABLE, ids=[row[0] for row in UNREADABLE])
def test_an_unreadable_file_is_named_on_every_run_and_the_rest_goes_on(folder, name, content, reason):
    folder.write(name, content)
    folder.write("notes.md", "The gasket cracked.")
    for _ in range(2):
        assert folder.names("gasket") == ["notes.md"]
        [warning] = folder.warnings
        assert name in warning
        assert reason in warning


def test_a_file_over_the_limit_is_refused(folder):
    os.truncate(folder.write("huge.log", ""), 10**11)
    folder.write("notes.md", "Hello.")
    folder.open()
    assert folder.warnings == ["Skipped huge.log: it is larger than the limit of 100 MB."]


def test_scanned_pages_among_readable_ones_are_named(folder):
    folder.write("mixed.pdf", build.pdf("The gasket cracked.", build.SCAN))
    assert folder.names("gasket") == ["mixed.pdf"]
    assert "mixed.pdf: there is no text layer on page 2" in folder.warnings[0]


def test_a_slide_gives_its_groups_tables_charts_and_notes(folder):
    folder.write("deck.pptx", build.pptx())
    text = folder.search("gasket")[0].text
    assert all(part in text for part in ("Grouped remark", "Tabulated", "| Lisbon | 7", "warranty"))


def test_a_page_is_quoted_as_it_reads(folder):
    folder.write("page.html", PAGE)
    assert folder.search("gasket")[0].text == "## Wear\n\nThe gasket cracked."


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("name,city\nSusi 👨‍🎨 ✅,Köln", "utf-8"),
        ("name: Zoë", "utf-8-sig"),
        ("name: Zoë", "utf-16"),
        ("name,city\nZoë,Köln\nFrançois,Besançon à côté", "cp1252"),
        ("name,年齢,住所\n佐藤太郎,30,東京\n髙橋淳,35,名古屋", "cp932"),
        ("name,city\nZoë\0,Köln", "utf-8"),
    ],
)
def test_common_encodings_are_read(folder, text, encoding):
    folder.write("people.csv", text.encode(encoding))
    assert folder.search("name")[0].text == text


def test_each_line_of_a_json_log_is_read_for_what_it_is(folder):
    lines = [
        "== banner ==",
        '{"level": "error", "msg": "disk full"}',
        '{"id": 7, "text": "caf\\u00e9 \\ud800"}',
    ]
    folder.write(
        "app.jsonl", "\n".join([*lines, '{"msg": "half a rec', "Traceback (most recent call last):"])
    )
    for query, locator in [
        ("banner", "line 1"),
        ("disk", "line 2"),
        ("half", "line 4"),
        ("Traceback", "line 5"),
    ]:
        [passage] = folder.search(query)
        start = passage.text.index(query)
        assert passage.cite(start, start + len(query)).locator == locator
    assert [(passage.id, passage.locator) for passage in folder.search("cafe")] == [("7", "line 3, id 7")]


@pytest.mark.parametrize("name", ["a.md", "a.log", "a.jsonl"])
@pytest.mark.parametrize("filler", ["word ", "x", "東京"])
def test_no_passage_is_huge(folder, name, filler):
    folder.write(name, json.dumps({"text": f"{filler * 20_000} gasket"}, ensure_ascii=False))
    [passage] = folder.search("gasket")
    assert len(passage.text) <= 1100
