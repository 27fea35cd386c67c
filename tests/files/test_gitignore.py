import pytest

import branchwise as bw

FILES = [
    "a.md",
    "a.log",
    "keep.log",
    "build/b.md",
    "build/b.log",
    "docs/c.md",
    "docs/c.log",
    "docs/d.txt",
    "e.tmp",
]


@pytest.fixture
def repository(tmp_path):
    rules = {
        ".gitignore": "\ufeff*.log\r\n!keep.log\r\n[z-a]\r\n/build/\r\n*.txt\r\n",
        "docs/.gitignore": "!d.txt",
        ".git/info/exclude": "*.tmp",
    }
    for name, text in (dict.fromkeys(FILES, "gasket") | rules).items():
        (file := tmp_path / "repository" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode())
    return tmp_path / "repository"


@pytest.mark.parametrize(
    ("path", "read"),
    [
        (".", {"a.md", "keep.log", "docs/c.md", "docs/d.txt"}),
        ("docs", {"c.md", "d.txt"}),
        ("build", {"b.md", "b.log"}),
        ("a.log", {"a.log"}),
    ],
)
def test_what_git_ignores_is_skipped_unless_it_is_named(repository, path, read):
    assert {each.source for each in bw.retrieve("gasket", repository / path, warn=pytest.fail)} == read


def test_a_folder_of_ignored_files_says_why_it_is_empty(repository):
    (repository / "docs/.gitignore").write_text("*")
    with pytest.raises(bw.InputError, match="gitignore"):
        bw.retrieve("gasket", repository / "docs")
