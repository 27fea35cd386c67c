import pickle

import pytest

import branchwise as bw
from branchwise.runs import read_run


@pytest.fixture
def run(tmp_path):
    (tmp_path / "a.md").write_text("The gasket cracked.")
    (tmp_path / "old.doc").write_text("Unread.")

    def propose(state, ctx):
        ctx.warn("Skipped nothing at all.")
        return []

    return lambda: bw.solve(bw.Problem(start=0, propose=propose), sources=tmp_path, model="none")


def test_codes_outlast_the_index_the_journal_and_a_pickle(run):
    first, second = run(), run()
    for result in (first, second, read_run(second.run).result, pickle.loads(pickle.dumps(second))):
        assert result.warning_codes == result.to_json()["warning_codes"] == ["source_skipped", "other"]
        assert result.warnings[1] == "Skipped nothing at all."


def test_a_result_stored_without_codes_keeps_its_warnings(run):
    stored = run().to_json()
    del stored["warning_codes"]
    result = bw.Result.from_json(stored)
    assert (result.warnings, result.warning_codes) == (stored["warnings"], ["other", "other"])
