"""One incident, saved in every form and reported a minute late, gives one answer."""

import gzip
import json
from datetime import datetime, timedelta, timezone
from functools import partial

import duckdb
import pytest
import xlsxwriter
from incidents.quoting import assert_quotes_hold
from incidents.scenes import METRICS, ONSET, Scene, iso, write_csv

import branchwise as bw

SCENE = Scene("errors", seed=3, step=60, samples=32, decoys=False)
ROWS, ENTRIES = SCENE.metrics(), SCENE.entries()


def at(time, form, hours=0):
    return datetime.fromtimestamp(time, timezone(timedelta(hours=hours))).strftime(form)


def wide(stamp=iso, heading="{service}_{metric}"):
    names = [heading.format(service=name, metric=metric) for name in SCENE.services for metric in METRICS]
    values = {time: [value for row in ROWS if row[0] == time for value in row[2:]] for time in SCENE.times}
    return [["time", *names], *([stamp(time), *values[time]] for time in SCENE.times)]


def by_service(stamp=iso):
    return [["timestamp", "service", *METRICS], *([stamp(time), *rest] for time, *rest in ROWS)]


def long():
    rows = (
        [iso(time), name, *pair] for time, name, *values in ROWS for pair in zip(METRICS, values, strict=True)
    )
    return [["ts", "app", "metric", "value"], *rows]


def csv_of(rows, name="metrics.csv", **dialect):
    return lambda folder: write_csv(folder / name, rows, **dialect)


def workbook(folder):
    with xlsxwriter.Workbook(folder / "metrics.xlsx", {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        book.add_worksheet("Cover").write(0, 0, "Exported for the review")
        sheet = book.add_worksheet("Data")
        rows = by_service(lambda time: datetime.fromisoformat(iso(time)[:-1]))
        for number, row in enumerate([["Service metrics"], [], *rows]):
            sheet.write_row(number, 0, row)


def parquet(folder):
    write_csv(source := folder / "source.csv", by_service())
    duckdb.read_csv(str(source)).write_parquet(str(folder / "metrics.parquet"))
    source.unlink()


def prometheus(folder, indent=None):
    for index, metric in enumerate(METRICS, 2):
        result = [
            {
                "metric": {"__name__": metric, "job": "pods", "service": name},
                "values": [[row[0], str(row[index])] for row in ROWS if row[1] == name],
            }
            for name in SCENE.services
        ]
        reply = {"status": "success", "data": {"resultType": "matrix", "result": result}}
        (folder / f"query{index}.json").write_text(json.dumps(reply, indent=indent))


def json_records(folder):
    heading, *rows = by_service()
    (folder / "metrics.json").write_text(
        json.dumps([dict(zip(heading, row, strict=True)) for row in rows], indent=1)
    )


def file_for_each(folder):
    for name in SCENE.services:
        write_csv(
            folder / f"{name}.csv", [["time", *METRICS], *([iso(r[0]), *r[2:]] for r in ROWS if r[1] == name)]
        )


def commas(rows):
    return [
        [str(cell).replace(".", ",") if isinstance(cell, float) else cell for cell in row] for row in rows
    ]


METRIC_FORMS = {
    "by service": csv_of(by_service()),
    "long": csv_of(long()),
    "wide": csv_of(wide()),
    "wide, metric first": csv_of(wide(heading="{metric}.{service}")),
    "wide, selectors": csv_of(wide(heading='{metric}{{service="{service}"}}')),
    "tabs": csv_of(long(), "metrics.tsv", delimiter="\t"),
    "tabs in UTF-16": csv_of(wide(), "metrics.txt", delimiter="\t", encoding="utf-16"),
    "semicolons": csv_of(commas(wide(partial(at, form="%d.%m.%Y %H:%M"))), delimiter=";"),
    "byte-order mark": csv_of(by_service(), encoding="utf-8-sig"),
    "title rows": csv_of([["Dashboard export"], ["Exported", "2025-03-05 09:00"], [], *by_service()]),
    "day first": csv_of(by_service(partial(at, form="%d/%m/%Y %H:%M:%S"))),
    "month first": csv_of(by_service(partial(at, form="%m/%d/%Y %I:%M %p"))),
    "epoch seconds": csv_of(by_service(int)),
    "epoch milliseconds": csv_of(wide(lambda time: int(time * 1000))),
    "offsets": csv_of(by_service(partial(at, form="%Y-%m-%dT%H:%M:%S%z", hours=-8))),
    "newest first": csv_of([by_service()[0], *by_service()[:0:-1]]),
    "date and time apart": csv_of(
        [["date", "time", "service", *METRICS], *([iso(t)[:10], iso(t)[11:19], *rest] for t, *rest in ROWS)]
    ),
    "workbook": workbook,
    "parquet": parquet,
    "prometheus": prometheus,
    "prometheus, indented": partial(prometheus, indent=2),
    "json records": json_records,
    "a file for each": file_for_each,
}
TRACE = '\nTraceback (most recent call last):\n  File "app.py", line 9, in post\nValueError: no account'
LINE_FORMS = {
    "plain": lambda t, _, level, text: f"{at(t, '%Y-%m-%d %H:%M:%S,000')} [{level}] {text}",
    "klog": lambda t, _, level, text: f"{level[0]}{at(t, '%m%d %H:%M:%S.%f')} 1 main.go:{len(level)}] {text}",
    "access": lambda t, _, level, text: (
        f'10.0.0.1 - - [{at(t, "%d/%b/%Y:%H:%M:%S %z", 2)}] "GET /orders/{t} HTTP/1.1" '
        f'{500 if level == "ERROR" else 200} 12 "-" "curl"'
    ),
    "nginx errors": lambda t, _, level, text: f"{at(t, '%Y/%m/%d %H:%M:%S')} [{level.lower()}] 7#7: {text}",
    "traces": lambda t, _, level, text: f"{iso(t)} {level} {text}{TRACE * (level == 'ERROR')}",
    "docker": lambda t, _, level, text: json.dumps({"log": f"{level} {text}\n", "time": iso(t)}),
}
SHARED_FILE_FORMS = {
    "syslog": lambda t, name, level, text: (
        f"{at(t, 'Mar  4 %H:%M:%S')} host1 {name}[71]: {level.lower()}: {text}"
    ),
    "logfmt": lambda t, name, level, text: f'ts={iso(t)} level={level.lower()} service={name} msg="{text}"',
    "json": lambda t, name, level, text: json.dumps(
        {"time": t * 1000, "level": level, "app": name, "msg": text}
    ),
    "tagged": lambda t, name, level, text: f"{iso(t)} {level} [{name}] {text}",
    "compose": lambda t, name, level, text: f"{name}-1  | {iso(t)} {level} {text}",
}


def lines(form, only=None):
    return [f"{form(*entry)}\n" for entry in ENTRIES if only in (None, entry[1])]


@pytest.fixture
def folder(tmp_path):
    return SCENE.save(tmp_path / "incident", logs=False, metrics=False)


def assert_same_answer(folder):
    result = bw.diagnose(SCENE.symptom(late=60), folder)
    assert (result.status, result.choice) == ("answered", SCENE.cause)
    assert result.details["timeline"][0]["time"] == iso(ONSET)
    assert not [warning for warning in result.warnings if "read all" in warning or "Skipped" in warning]
    assert_quotes_hold(result, folder)


@pytest.mark.parametrize("form", METRIC_FORMS)
def test_metrics(folder, form):
    METRIC_FORMS[form](folder)
    assert_same_answer(folder)


@pytest.mark.parametrize("form", LINE_FORMS)
def test_a_log_for_each_service(folder, form):
    for name in SCENE.services:
        (folder / f"{name}.log").write_text("".join(lines(LINE_FORMS[form], name)))
    assert_same_answer(folder)


@pytest.mark.parametrize("form", SHARED_FILE_FORMS)
def test_one_log_for_all(folder, form):
    (folder / "all.log").write_text("".join(lines(SHARED_FILE_FORMS[form])))
    assert_same_answer(folder)


def test_a_log_exported_as_a_table(folder):
    write_csv(
        folder / "export.csv", [("time", "service", "level", "message"), *((iso(t), *r) for t, *r in ENTRIES)]
    )
    assert_same_answer(folder)


def test_a_table_with_a_row_for_each_request(folder):
    rows = ((iso(time), name, 500 if level == "ERROR" else 200, 12) for time, name, level, _ in ENTRIES)
    write_csv(folder / "requests.csv", [("time", "service", "status", "latency_ms"), *rows])
    assert_same_answer(folder)


def test_rotated_and_gzipped_logs(folder):
    for name in SCENE.services:
        (folder / name).mkdir()
        own = lines(LINE_FORMS["plain"], name)
        (folder / name / "app.log.2.gz").write_bytes(gzip.compress("".join(own[:100]).encode()))
        (folder / name / "app.log.1.gz").write_bytes(gzip.compress("".join(own[100:-20]).encode()))
        (folder / name / "app.log").write_text("".join(own[-20:]))
    assert_same_answer(folder)


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("graph.dot", lambda calls: "digraph {\n" + "".join(f'  "{a}" -> "{b}";\n' for a, b in calls) + "}"),
        ("README.md", lambda calls: "# Services\n" + "".join(f"- {a} calls {b}\n" for a, b in calls)),
        ("edges.json", lambda calls: json.dumps({"edges": [{"source": a, "target": b} for a, b in calls]})),
        ("needs.json", lambda calls: json.dumps({a: [b for c, b in calls if c == a] for a, _ in calls})),
    ],
)
def test_call_graphs(folder, name, written):
    (folder / "calls.csv").unlink()
    (folder / name).write_text(written([(caller, callee) for callee, caller in SCENE.parent.items()]))
    METRIC_FORMS["long"](folder)
    assert_same_answer(folder)
