import asyncio

import pytest

from branchwise.documents import Sources


class Folder:
    """A user's folder. Each search opens it afresh, as each run of the command does."""

    def __init__(self, path):
        self.path = path
        self.warnings = []

    def write(self, name, content):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    def open(self):
        sources = Sources([self.path])
        self.warnings = asyncio.run(sources.open())
        return sources

    def search(self, query, limit=5, **options):
        return asyncio.run(self.open().search(query, limit, **options))

    def names(self, query, limit=5):
        return [passage.source for passage in self.search(query, limit)]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "docs").mkdir()
    return Folder(tmp_path / "docs")
