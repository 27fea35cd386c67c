import json

import pytest
from scripted import anything

TOWNS = {"Alder": "Tromsø", "Birch": "Lyon", "Cedar": "Porto", "Damson": "Graz"}


@pytest.fixture
def write_set(tmp_path):
    """Writes cases beside a corpus of one fact a town, and gives the file."""
    passages = [{"id": name, "text": f"The {name} mill stands in {town}."} for name, town in TOWNS.items()]
    (tmp_path / "corpus.jsonl").write_text("\n".join(map(json.dumps, passages)))

    def write(cases, name="mills.jsonl"):
        (tmp_path / name).write_text("".join(json.dumps(case) + "\n" for case in cases))
        return tmp_path / name

    return write


@pytest.fixture
def cases():
    return [
        {
            "id": name,
            "question": f"Where does the {name} mill stand?",
            "choices": list(TOWNS.values()),
            "answer": town,
            "evidence": [name],
            "sources": ["corpus.jsonl"],
            "tags": ["early" if name < "C" else "late"],
        }
        for name, town in TOWNS.items()
    ]


@pytest.fixture
def golden(write_set, cases):
    return write_set(cases)


@pytest.fixture
def knowing():
    """Makes a script that gives the right town for the mills named, and a wrong one for the others."""

    def make(*names):
        def script(asked):
            [name] = [name for name in TOWNS if f"Where does the {name}" in asked.prompt]
            wrong = next(town for town in TOWNS.values() if town != TOWNS[name])
            return anything(asked) | {"answer": TOWNS[name] if name in names else wrong}

        return script

    return make
