"""A secret in any format that is read reaches no prompt, index, journal, export or error."""

import gzip
import html
import json
import random
import string

import pytest
from documents import document_builders as build

import branchwise as bw
from branchwise.documents import readers
from branchwise.runs.exports import WRITERS

SETTINGS = ["password={}", "DB_PASSWORD: {}", '{{"apiKey": "{}"}}', "postgres://ann:{}@db/shop"]


def mail(text, subtype, cte):
    message = build.mail()
    message.set_content(text, subtype, cte=cte)
    return bytes(message)


def in_each_format(said, setting, secret):
    """Files that each hold `said`, and `setting` on the next line."""
    text = f"{said}\n{setting}"
    page = f"<title>{setting}</title><p>{said}<br>{html.escape(setting).replace(secret, f'<b>{secret}</b>')}"
    cell = {"cell_type": "code", "source": text, "outputs": [{"output_type": "stream", "text": [text]}]}
    slack = {"type": "message", "ts": "1741098600.000100", "text": text}
    files = {
        **dict.fromkeys(["a.md", "a.log", "a.py"], text),
        "a.csv": f"note,password\n{said},{secret}",
        "a.json": json.dumps({"note": text, "password": f'x"{secret}'}, indent=1),
        "escaped.json": json.dumps({"note": text}).replace("a", r"\u0061"),
        "a.har": json.dumps({"postData": {"text": json.dumps({"note": text, "password": secret})}}),
        "a.jsonl": json.dumps({"msg": text}),
        "corpus.jsonl": json.dumps({"title": setting, "text": text}),
        "slack.json": json.dumps(
            [slack | {"attachments": [{"fields": [{"title": "Password", "value": secret}]}]}]
        ),
        "a.ipynb": json.dumps({"cells": [cell]}),
        "a.html": page,
        "a.eml": mail(f"{said} {'and so on ' * 4}{setting}", "plain", "quoted-printable"),
        "a.mbox": b"From ann Mon Mar  3 10:00:00 2025\n" + mail(page, "html", "base64"),
        "attached.eml": bytes(build.mail("See", {"b.log": text.encode(), "cut.docx": setting.encode()})),
        "a.pdf": build.pdf(f"{said} {setting}"),
        "a.docx": build.docx(("Normal", said), ("Heading1", setting), ("Normal", said)),
        "a.xlsx": build.xlsx({"Keys": {"A1": ["note", "password"], "A2": [said, secret], "A3": [setting]}}),
        "a.pptx": build.pptx(text),
        "a.epub": build.epub(text=page),
        "a.zip": build.archive({"a.log": text, "cut.pdf": setting}),
        "a.tar.gz": gzip.compress(build.tar({"a.json": json.dumps([text]).encode()})),
        "utf16.txt": text.encode("utf-16"),
        "cut.json": json.dumps({"note": text, "password": secret})[:-2],
    }
    return {name: each.encode() if isinstance(each, str) else each for name, each in files.items()}


def test_every_reader_is_covered():
    files = in_each_format("", "", "x").items()
    used = {readers.reader_of(readers.SourceFile(name, name), data) for name, data in files}
    assert {f"{each.__module__.rpartition('.')[2]}.{each.__name__}" for each in used} >= set(readers.SUFFIXES)


@pytest.mark.parametrize("form", SETTINGS)
def test_a_planted_secret_goes_nowhere(folder, home, serve, form):
    secret = "Zq7" + "".join(random.Random(form).choices(string.ascii_letters + string.digits, k=15))
    files = in_each_format("The gasket cracked.", form.format(secret), secret)
    for name, data in files.items():
        folder.write(name, data)

    async def read_all(state, ctx):
        found = await ctx.retrieve("gasket", limit=99)
        assert {each.source.partition("/")[0] for each in found} == set(files)
        await ctx.ask("\n".join(f"{each.title}\n{each.locator}\n{each.text}" for each in found))
        raise RuntimeError(f"Read {found}")

    server = serve(lambda asked: "Wear.")
    result = bw.solve(bw.Problem(start=0, propose=read_all), sources=folder.path, **server.options)

    assert "RuntimeError: Read" in result.warnings[-1]
    assert "gasket" in server.asked[0].prompt
    outputs = [repr(result), *(each.prompt for each in server.asked)]
    outputs += [bw.export("last", each) for each in WRITERS]
    outputs += [file.read_bytes().decode("latin-1") for file in home.rglob("*") if file.is_file()]
    assert not [each for each in outputs if secret[-8:].lower() in each.lower()]
    assert folder.search(secret) == []
