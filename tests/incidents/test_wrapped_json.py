"""JSON as it is pasted from a chat or a wiki, or saved with a note above it."""

import json

import pytest
from incidents.scenes import ONSET, iso

import branchwise as bw

SAMPLES = [(ONSET + 60 * n, (500 if n >= 0 else 20) + n % 3) for n in range(-20, 8)]
RECORDS = [{"time": iso(at), "service": "ledger", "latency_ms": value} for at, value in SAMPLES]
SERIES = {"metric": {"__name__": "latency_ms", "service": "ledger"}, "values": SAMPLES}
FORMS = {
    "array": json.dumps(RECORDS, indent=1),
    "one line": json.dumps(RECORDS),
    "lines": "\n".join(map(json.dumps, RECORDS)),
    "range query": json.dumps({"data": {"resultType": "matrix", "result": [SERIES]}}),
}
WRAPPINGS = [
    ("// exported 2019-01-01 09:00\n", ""),
    ('# from {"job": "api"} [[1, 2]]\n' * 6, ""),
    ("/* Latency,\n   by service */\n", ""),
    ("\n```json\n", "\n```\n"),
]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("above", "below"), WRAPPINGS)
def test_it_reads_as_it_would_under_blank_lines(tmp_path, form, above, below):
    def found(text):
        (tmp_path / "metrics.json").write_text(text)
        result = bw.diagnose(f"orders are slow since {iso(ONSET)}", tmp_path)
        return result.choice, result.citations, result.warnings

    plain = found("\n" * above.count("\n") + FORMS[form])
    assert found(above + FORMS[form] + below) == plain
    assert plain[0] == "ledger"
