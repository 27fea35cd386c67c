import pytest

from branchwise.cli import main, progress


@pytest.fixture
def documents(tmp_path, monkeypatch):
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 1000)
    monkeypatch.setattr(progress, "MANY_FILES", 3)
    for name in "abc":
        (tmp_path / f"{name}.md").write_text("The gasket cracked.")
    return str(tmp_path)


def stderr_of(capsys, *arguments):
    main(list(arguments))
    return capsys.readouterr().err


@pytest.mark.parametrize("command", [["search"], ["ask", "--model", "none"]])
def test_a_pipe_is_told_of_files_done_only_while_there_is_work(documents, capsys, command):
    arguments = [*command, "What cracked?", documents]
    lines = [line for line in stderr_of(capsys, *arguments).splitlines() if "Indexing" in line]
    assert lines == ["Indexing: 0 of 3 files", "Indexing: 3 of 3 files"]
    assert "Indexing" not in stderr_of(capsys, *arguments)
