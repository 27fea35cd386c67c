"""Each reader gives the text that a person sees."""

import io
import json
from email.message import EmailMessage

import pytest
import xlsxwriter
from documents import document_builders as build
from hypothesis import given
from hypothesis import strategies as st
from pptx import Presentation

from branchwise.documents.readers import read
from branchwise.files import SourceFile


def passages(name, content, warn=pytest.fail):
    return read(SourceFile(name, name, content.encode() if isinstance(content, str) else content), warn)


def text_of(name, content):
    return "\n".join(each.text for each in passages(name, content))


@pytest.mark.parametrize("name", ["a.json", "a.jsonl", "a.har", "a.log", "a.txt", "state.tfstate"])
def test_json_is_read_by_its_decoded_values(folder, name):
    folder.write(name, '{"n": 1}\n' + json.dumps({"msg": 'Щит 🙂 "P7"\nturbine stopped\n'}) + '\n{"n": 2}')
    [passage] = folder.search("щит")
    assert '"msg": "Щит 🙂 "P7"\nturbine stopped"' in passage.text
    assert passage.cite().locator == "lines 1-3"


@given(st.text(st.sampled_from("ab \n\t\\/é東🙂"), min_size=1).map("x{}y".format))
def test_any_json_string_is_read_as_its_value(value):
    assert value in text_of("a.json", json.dumps({"note": value}))


def test_json_lines_are_located_in_the_file_however_many_newlines_their_values_hold():
    lines = [json.dumps({"n": f"row{n}", "trace": "at a\n" * 30 + "end"}) for n in range(1, 40)]
    for passage in passages("a.jsonl", "\n".join(lines)):
        numbers = [int(number) for number in passage.locator.split()[1].split("-")]
        held = [n for n in range(1, 40) if f'"row{n}"' in passage.text]
        assert all(numbers[0] <= n <= numbers[-1] for n in held)
        assert numbers[-1] - numbers[0] <= len(held)


def test_json_is_decoded_within_a_string_after_a_time_and_when_cut_off():
    assert "a\nfreezer" in text_of("a.log", json.dumps({"log": json.dumps({"msg": "a\nfreezer"})}))
    assert "a\nfreezer" in text_of("a.log", '2025-03-04T14:30:00Z stdout F {"msg": "a\\nfreezer"}')
    assert "café" in text_of("a.json", '// note\n{"a": [1,], "b": "caf\\u00e9')


def test_code_keeps_its_lines_indentation_and_escapes():
    code = "class A:\n" + '    def f(self):\n        return {"a": "b\\n"}\n' * 80
    found = passages("a.py", code)
    assert len(found) > 2
    assert "\n".join(each.text for each in found) == code.rstrip()
    assert found[1].cite().quote == found[1].text


def test_markdown_keeps_its_link_targets():
    assert text_of("a.md", "See [the runbook](ops/pump.md#wear).") == "See [the runbook](ops/pump.md#wear)."


def test_a_slack_export_is_read_as_messages():
    ann = {"type": "message", "user": "U1", "user_profile": {"real_name": "Ann Lee"}}
    messages = [
        ann
        | {"ts": "1741098600.000100", "text": "Update:\nfreezer &gt; 5 °C, see <https://x.test/7|the graph>"},
        {"type": "message", "user": "U2", "ts": "1741098660.000200", "text": "thanks <@U1>"},
        {
            "type": "message",
            "username": "pager",
            "ts": "1741098720.000300",
            "attachments": [{"text": "Resolved"}],
        },
    ]
    [passage] = passages("ops/2025-03-04.json", json.dumps(messages, indent=1))
    assert passage.locator == "messages 1-3"
    assert passage.text.split("\n\n") == [
        "2025-03-04 14:30:00 UTC Ann Lee: Update:\nfreezer > 5 °C, see the graph (https://x.test/7)",
        "2025-03-04 14:31:00 UTC U2: thanks @Ann Lee",
        "2025-03-04 14:32:00 UTC pager: Resolved",
    ]


def test_a_notebook_is_read_by_its_cells():
    outputs = [
        {"output_type": "display_data", "data": {"image/png": "iVBORw0KGgo=", "text/plain": ["<Figure>"]}},
        {"output_type": "error", "traceback": ["\x1b[0;31mKeyError\x1b[0m: 'yield'"]},
    ]
    cells = [
        {"cell_type": "markdown", "source": ["Yield in\n", "Zürich"]},
        {"cell_type": "code", "source": "for lot in lots:\n    plot(lot)", "outputs": outputs},
    ]
    assert [(each.locator, each.text) for each in passages("a.ipynb", json.dumps({"cells": cells}))] == [
        ("cell 1, lines 1-2", "Yield in\nZürich"),
        ("cell 2, lines 1-2", "for lot in lots:\n    plot(lot)"),
        ("cell 2, output", "<Figure>\nKeyError: 'yield'"),
    ]


@pytest.mark.parametrize("cte", ["base64", "quoted-printable", "8bit"])
@pytest.mark.parametrize("charset", ["utf-8", "iso-8859-15", "utf-16"])
@pytest.mark.parametrize("subtype", ["plain", "html"])
def test_mail_is_read_in_any_encoding(cte, charset, subtype):
    said = "The lease costs 4,200 € a month, payable in Zürich" + ", and so on" * 9
    message = build.mail()
    params = {"charset": charset}
    message.set_content(said.encode(charset), "text", subtype, cte=cte, params=params)
    [passage] = passages("a.eml", bytes(message))
    assert passage.text == f"From: Zoë <zoe@example.org>\nSubject: Réunion\n\n{said}"


@pytest.mark.parametrize(
    ("plain", "html"),
    [
        ("The fee is 60.", "<p>The fee is 60.</p>"),
        ("See HTML", "<p>After a long talk: The fee is 60.</p>"),
        ("The fee is 55 60.", "<p>The fee is <s>55</s> 60.</p>"),
    ],
)
def test_one_alternative_of_a_mail_is_read(plain, html):
    message = build.mail(plain)
    message.add_alternative(html, subtype="html")
    assert text_of("a.eml", bytes(message)).count("The fee is") == 1
    assert "The fee is 60." in text_of("a.eml", bytes(message))


@pytest.mark.parametrize("name", ["in.mbox", "Inbox"])
def test_a_mailbox_gives_each_message_and_attachment(name):
    attached = {
        "report.pdf": build.pdf("Gasket"),
        "logs.zip": build.archive({"web.log": "Valve"}),
        "logo.png": b"\x89PNG",
        "cut.docx": b"PK",
    }
    second = build.mail("Second", attached)
    second.add_attachment(build.mail("Forwarded"))
    separator = b"From zoe@example.org Mon Mar  3 10:00:00 2025\n"
    warnings = []
    data = b"\n".join(separator + bytes(each) for each in (build.mail(">From the start"), second))
    found = passages(name, data, warnings.append)
    assert {each.locator: each.text.split("\n")[-1] for each in found} == {
        "message 1": "From the start",
        "message 2": "Second",
        "message 2, attachment report.pdf, page 1": "Gasket",
        "message 2, attachment logs.zip/web.log, line 1": "Valve",
        "message 2, attached message 5": "Forwarded",
    }
    assert {each.source for each in found} == {name}
    assert ["cut.docx" in each for each in warnings] == [True]


def test_untidy_headers_are_read():
    raw = b"Subject: caf\xe9 cr\xe8me\nFrom: <<@\n"
    raw += b"Content-Transfer-Encoding: base64 \nContent-Type: text/plain; charset=x\n"
    assert text_of("a.eml", raw + b"\nWsO8cmljaA==\n").endswith("Subject: café crème\n\nZürich")


def test_mail_nested_past_the_limit_is_named():
    message, warnings = EmailMessage(), []
    for _ in range(12):
        message = build.mail("Hello", {"inner.eml": bytes(message)})
    assert len(passages("a.eml", bytes(message), warnings.append)) == 10
    assert "limit of 10 messages" in warnings[0]


@pytest.mark.parametrize(
    "struck",
    [
        "<s>55</s>",
        "<DEL>55</DEL>",
        "<strike><b>55</b></strike>",
        '<span style="color: red; text-decoration-line: underline line-through">55</span>',
        '<span class="c1 old">55</span>',
    ],
)
def test_struck_out_html_is_left_out(struck):
    style = "<style>.c1{color:red} .gone, .old{text-decoration:line-through} p:hover{x:line-through}</style>"
    assert text_of("a.html", f"{style}<p>The fee is {struck} <i class=c1>60</i>.</p>") == "The fee is 60."


def word_run(text, properties=""):
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>"


@pytest.mark.parametrize(
    "runs",
    [
        word_run("500", "<w:strike/>") + word_run("800", '<w:strike w:val="false"/>'),
        word_run("500", '<w:strike w:val="0"/><w:dstrike/>') + word_run("800"),
        word_run("500", '<w:rStyle w:val="Old"/>')
        + word_run("800", '<w:rStyle w:val="Old"/><w:strike w:val="0"/>'),
        f"<w:del><w:r><w:delText>500</w:delText></w:r></w:del><w:ins>{word_run('800')}</w:ins>",
        f"<w:moveFrom>{word_run('500')}</w:moveFrom><w:moveTo>{word_run('800')}</w:moveTo>",
    ],
)
def test_struck_out_words_are_left_out_of_a_word_file(runs):
    style = '<w:style w:type="character" w:styleId="Old"><w:rPr><w:strike/></w:rPr></w:style>'
    parts = {
        "word/document.xml": f"<w:document {build.WORD}><w:body><w:p>{runs}</w:p></w:body></w:document>",
        "word/header1.xml": f"<w:hdr {build.WORD}><w:p>{runs}</w:p></w:hdr>",
        "word/styles.xml": f"<w:styles {build.WORD}>{style}</w:styles>",
    }
    assert text_of("a.docx", build.archive(parts)) == "800\n800"


def test_a_slide_leaves_out_struck_text_and_repeats_merged_cells():
    deck = Presentation()
    table = deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_table(2, 2, 0, 0, 9, 9).table
    table.cell(0, 0).merge(table.cell(1, 0))
    table.cell(0, 0).text, table.cell(0, 1).text, table.cell(1, 1).text = "North", "55", "60"
    table.cell(0, 1).text_frame.paragraphs[0].runs[0].font._element.set("strike", "sngStrike")
    deck.save(data := io.BytesIO())
    assert text_of("a.pptx", data.getvalue()) == "| North |  |\n| North | 60 |"


def test_a_merged_cell_labels_each_row_of_an_html_table():
    rows = "<tr><td rowspan=2>North<td>bolts<td rowspan='3'>EUR<tr><td>nails<tr><td>South<td>pins"
    assert text_of("a.html", f"<table><tr><th>a<th>b<th>c{rows}</table>").split("\n")[2:] == [
        "| North | bolts | EUR |",
        "| North | nails | EUR |",
        "| South | pins | EUR |",
    ]


def test_cells_read_as_they_are_displayed():
    shown = [
        (0.095, "0.0%", "9.5%"),
        (0.5, 9, "50%"),
        (44, "00000", "00044"),
        (-1234.5, '#,##0.00 "€";(#,##0.00 "€")', "(1,234.50 €)"),
        (1234.5, "[$$-409]#,##0.00", "$1,234.50"),
        (45720, 14, "2025-03-04"),
        (45720, "d mmmm yyyy", "4 March 2025"),
        (1.25, "[h]:mm", "30:00"),
        (0.1 + 0.2, "General", "0.3"),
    ]
    with xlsxwriter.Workbook(data := io.BytesIO()) as workbook:
        sheet, struck = workbook.add_worksheet(), workbook.add_format({"font_strikeout": True})
        sheet.merge_range(0, 0, len(shown) + 1, 0, "North")
        for row, (value, code, _) in enumerate(shown):
            sheet.write(row, 1, value, workbook.add_format({"num_format": code}))
        sheet.write(len(shown), 1, 500, struck)
        sheet.write_rich_string(len(shown) + 1, 1, struck, "55", " 60")
        sheet.write_formula(len(shown) + 1, 2, "=1/0", None, "#DIV/0!")
    expected = [*(f"North | {text}" for *_, text in shown), "North", "North | 60 | #DIV/0!"]
    assert text_of("a.xlsx", data.getvalue()).split("\n") == expected
