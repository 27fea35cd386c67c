import pytest

from branchwise.cli import main


@pytest.fixture
def command(capsys):
    """Runs the command, and gives all that it printed."""

    def run(*arguments, status=(0, 1)):
        found = main(list(map(str, arguments)))
        printed = "".join(capsys.readouterr())
        assert found in status, printed
        return printed

    return run
