"""A large log, read in bulk, gives what its lines give one at a time."""

import gzip
import json
import random
import uuid
from datetime import UTC, datetime, timedelta

import pytest

from branchwise.files import SourceFile
from branchwise.telemetry import origins
from branchwise.telemetry.incident import load_incident
from branchwise.telemetry.logs import reader as logs
from branchwise.telemetry.tables import reader as tables

START = datetime(2025, 3, 12, 23, 55, tzinfo=UTC)
TRACEBACK = "\nTraceback (most recent call last):\n  File 'a.py', line 3\n\nKeyError: 7"
FORMS = {
    "plain": lambda at, pick: (
        f"{at.isoformat()} INFO order {pick(9999)} in {pick(90)} ms trace_id={uuid.UUID(int=pick(2**128))}"
        + TRACEBACK * (pick(30) == 0)
    ),
    "nginx": lambda at, pick: (
        f'10.0.0.{pick(255)} - - [{at:%d/%b/%Y:%H:%M:%S} -0{pick(2)}00] "GET /v1/items/{pick(999)} HTTP/1.1" '
        f'{(200, 404, 502)[pick(3)]} {pick(999)} "-" "curl" {pick(2000) / 1000:.3f}'
    ),
    "pino": lambda at, pick: json.dumps(
        {"level": 30 + 10 * pick(3), "time": int(at.timestamp() * 1000), "service": f"db-{pick(2)}"}
        | {"msg": "saved", "reqId": f"req-{pick(99)}-{pick(99)}", "duration_ms": pick(999) / 10}
    ),
    "syslog": lambda at, pick: f"{at:%b %d %H:%M:%S} web cron[{pick(999)}]: done, {pick(3)} errors\x1b[0m",
    "klog": lambda at, pick: f"{'IE'[pick(2)]}{at:%m%d %H:%M:%S.%f} 1 main.go:{10 + pick(3)}] synced",
}


def written(form):
    pick = random.Random(0).randrange
    return "".join(FORMS[form](START + timedelta(seconds=n // 2 * 1.25), pick) + "\n" for n in range(1000))


def read(path):
    warnings = []
    log = load_incident(
        "since 2025-03-13T00:00:00Z", [SourceFile(path, path.name)], warnings.append
    ).current.log
    said = [(each.component, each.pattern, each.severity, each.example) for each in log.templates]
    rounded = [f"{time:.5f} {duration:.3f}" for time, duration in zip(log.time, log.duration, strict=True)]
    columns = log.line, log.lines, log.trace, rounded, [said[number] for number in log.template]
    return list(zip(*columns, strict=True)), warnings


@pytest.fixture
def read_in_bulk(monkeypatch):
    """Also says how many lines DuckDB stood in for."""

    def reading(path):
        counts, add = [], logs.LogWriter.add_bulk
        monkeypatch.setattr(logs, "LEAST_IN_BULK", 100)
        monkeypatch.setattr(origins, "BATCH_LINES", 600)
        monkeypatch.setattr(
            logs.LogWriter, "add_bulk", lambda *given: (counts.append(len(given[1].lines)), add(*given))
        )
        return read(path), sum(counts)

    return reading


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_entries_and_warnings(tmp_path, read_in_bulk, form):
    (path := tmp_path / "orders.log").write_text(written(form))
    singly = read(path)
    together, spared = read_in_bulk(path)
    assert together == singly
    assert spared > 700


@pytest.mark.parametrize(
    ("form", "troubled", "calm"),
    [
        ("{} import done: {} errors, {} failed", (5, 3), (0, 0)),
        ('{{"time": "{}", "level": {}, "status": {}, "msg": "done"}}', (50, 500), (30, 200)),
    ],
)
def test_two_signs_of_trouble_in_a_first_line_do_not_hide_each_other(
    tmp_path, read_in_bulk, form, troubled, calm
):
    pick = random.Random(0).choice
    signs = [troubled, *(map(pick, zip(troubled, calm, strict=True)) for _ in range(500))]
    (path := tmp_path / "orders.log").write_text(
        "".join(form.format(START.isoformat(), *each) + "\n" for each in signs)
    )
    singly = read(path)
    together, spared = read_in_bulk(path)
    assert together == singly
    assert spared > 400


def test_quotes_and_control_characters_are_only_text(tmp_path, read_in_bulk):
    said = ['it\'s "odd"); --', "$moulds ? \\0 %s {}", "torn \0 write", "größer 慢 ٣", "10%\r20%", "x" * 9000]
    lines = (f"{START.isoformat()} WARN {said[n // 90]} trace_id=ü-{n}\n" for n in range(540))
    (path := tmp_path / "o'rders [*].log").write_text("".join(lines), "utf-8")
    singly = read(path)
    together, spared = read_in_bulk(path)
    assert together == singly
    assert spared > 400


def test_a_log_with_no_two_lines_alike_is_read_line_by_line(tmp_path, read_in_bulk):
    chance = random.Random(0)
    lines = (f"2025-03-13T00:00:00Z {''.join(chance.sample('ghijklmnop', 8))}\x1f\n" for _ in range(300))
    (path := tmp_path / "orders.log").write_text("".join(lines))
    (entries, _), spared = read_in_bulk(path)
    assert (len(entries), spared) == (300, 0)


def test_a_truncated_archive_gives_what_it_holds(tmp_path, read_in_bulk):
    (path := tmp_path / "orders.log.gz").write_bytes(gzip.compress(written("nginx").encode())[:-200])
    (entries, warnings), _ = read_in_bulk(path)
    assert len(entries) > 800
    assert "Could not read all of orders.log.gz" in warnings[0]


@pytest.mark.parametrize("labels", ["service,", ""])
def test_a_table_gives_the_same_series_whatever_is_among_its_rows(tmp_path, monkeypatch, labels):
    pick = random.Random(0).randrange
    odd = {50: "", 90: "n/a", 200: "12 %", 700: "1,extra", 800: '"3"', 1300: '"7\n"'}
    lines = ["Export", "", heading := f"time,{labels}cpu_percent,latency_ms"]
    for n in range(1500):
        when = "soon" if n == 400 else (START + timedelta(seconds=n)).isoformat()
        lines.append(f"{when},{(' ' * pick(2) + 'ab'[n % 2] + ',') * bool(labels)}{pick(99)},{odd.get(n, n)}")
        lines += ["", heading] * (n == 300)
    (path := tmp_path / "metrics.csv").write_text("\n".join(lines))

    def series():
        warnings = []
        found = load_incident("trouble", [SourceFile(path, path.name)], warnings.append).current.series
        return [(each.key, *map(list, (each.times, each.values, each.rows))) for each in found], warnings

    singly = series()
    monkeypatch.setattr(tables, "LEAST_IN_BULK", 100)
    monkeypatch.setattr(origins, "BATCH_LINES", 600)
    assert series() == singly
    assert len(singly[0]) == (4 if labels else 2)
