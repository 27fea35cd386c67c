import json

import pytest
from outage import FOLDER, QUESTION, SMALL, filler

import branchwise as bw

CORPUS = {
    "Harbour Lights": "Harbour Lights is a novel by Ida Kestrel.",
    "Ida Kestrel": "Ida Kestrel is a writer. She grew up in Sarn.",
    "Lighthouses": "Harbour lights guide ships into a town.",
}


@pytest.fixture
def notes(tmp_path):
    """Writes files, given as name=text or in a dict, and gives their folder."""

    def write(files=(), **more):
        for name, text in {**dict(files), **{f"{name}.md": text for name, text in more.items()}}.items():
            (file := tmp_path / "notes" / name).parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text, "utf-8")
        return tmp_path / "notes"

    return write


@pytest.fixture
def archive(notes, tmp_path):
    """`notes`, among more text than a model may simply read."""
    filler(tmp_path / "notes/other")
    return notes


@pytest.fixture
def ask(serve):
    """Asks with a scripted small model."""

    def run(script, question=QUESTION, folder=FOLDER, **options):
        run.server = serve(script)
        return bw.ask(question, folder, model=SMALL, base_url=run.server.url, **options)

    return run


@pytest.fixture
def encyclopedia(archive):
    """A corpus of titled documents, with more given as title=text."""

    def write(**more):
        rows = [{"id": title, "title": title, "text": text} for title, text in (CORPUS | more).items()]
        return archive({"corpus.jsonl": "\n".join(map(json.dumps, rows))})

    return write
