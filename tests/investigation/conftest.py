import pytest
from outage import filler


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
