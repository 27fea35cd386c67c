"""Large input, and small files that would unpack to more than memory holds."""

import gzip
import json
import subprocess
import sys
from itertools import islice, product
from string import ascii_lowercase

import duckdb
import pytest
from documents.document_builders import xlsx
from incidents.scenes import ONSET, iso, write_csv

import branchwise as bw
from branchwise.files import child_parser

SYMPTOM = f"orders are slow since {iso(ONSET)}"
RECORDS = [
    json.dumps(
        {"time": iso(ONSET + 60 * n), "service": "ledger", "latency_ms": (500 if n >= 0 else 20) + n % 3}
    )
    for n in range(-20, 8)
]
TOO_LARGE, TOO_MANY, TOO_DEEP = "larger than the limit of", "limit of 50 million", "nested"
CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2 * 10**9,) * 2)
from branchwise.cli import main
main(sys.argv[1:])
"""


def parquet(column, rows):
    return lambda path: duckdb.sql(f"SELECT {column} AS said FROM range({rows})").write_parquet(str(path))


def packed(opening):
    """Archives may be laid end to end."""
    blanks = gzip.compress((b" " * 999 + b"\n") * 10_000)
    return lambda path: path.write_bytes(gzip.compress(opening) + blanks * 500)


def text(content):
    return lambda path: path.write_text(content)


REFUSED = {
    "cells.parquet": (parquet("true", 51 * 10**6), TOO_MANY),
    "repeats.parquet": (parquet("repeat('x', 20000)", 10**5), TOO_LARGE),
    "deep.parquet": (parquet("{'a':" * 101 + "1" + "}" * 101, 1), TOO_DEEP),
    "array.json.gz": (packed(b'[{"value": 1},'), TOO_LARGE),
    "query.json.gz": (packed(b'{"resultType": "matrix",'), TOO_LARGE),
    "sparse.json": (text(json.dumps([{f"key{n}": 1} for n in range(8000)])), TOO_MANY),
    "deep.json": (text("[" + '{"a":' * 10**5), TOO_DEEP),
    "deep-query.json": (text('{"resultType":' + "[" * 10**5), TOO_DEEP),
}


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
def test_each_is_named_with_its_limit_under_a_cap_on_memory(tmp_path):
    (tmp_path / "metrics.jsonl").write_text("\n".join(RECORDS))
    for name, (write, _) in REFUSED.items():
        write(tmp_path / name)
    command = [sys.executable, "-c", CAPPED, "diagnose", SYMPTOM, tmp_path, "--json"]
    result = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert result["choice"] == "ledger"
    for name, (_, reason) in REFUSED.items():
        assert any(f" {name}: " in each and reason in each for each in result["warnings"]), name


def test_a_workbook_is_read_under_the_parsers_limits(tmp_path, monkeypatch):
    (tmp_path / "metrics.jsonl").write_text("\n".join(RECORDS))
    (tmp_path / "wide.xlsx").write_bytes(xlsx({"Load": {"A1": ["time"], "I1000000": [1]}}))
    monkeypatch.setattr(child_parser, "MOST_MEMORY", 120_000_000)
    result = bw.diagnose(SYMPTOM, tmp_path)
    assert result.choice == "ledger"
    assert any("wide.xlsx: it needs more than the limit of 120 MB" in each for each in result.warnings)


def test_broken_records_leave_the_others_on_their_own_lines(tmp_path):
    lines = [*RECORDS[:5], *(line for record in RECORDS[5:] for line in ('{"time": oops', record))]
    (tmp_path / "metrics.jsonl").write_bytes("\r\n".join(lines).encode())
    result = bw.diagnose(SYMPTOM, tmp_path)
    assert result.choice == "ledger"
    for citation in result.citations:
        assert citation.quote in RECORDS
        assert citation.locator == f"line {lines.index(citation.quote) + 1}"


def test_services_are_told_apart_when_there_are_more_than_a_sample_of_rows_can_repeat(tmp_path):
    names = ["".join(letters) + "api" for letters in islice(product(ascii_lowercase, repeat=3), 1900)]
    rows = [
        (iso(ONSET + 60 * n), name, 500 if n >= 0 and name == names[-1] else 20)
        for n in range(-5, 3)
        for name in names
    ]
    write_csv(tmp_path / "metrics.csv", [("time", "service", "latency_ms"), *rows])
    assert bw.diagnose(SYMPTOM, tmp_path).choice == names[-1]
