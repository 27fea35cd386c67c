"""Properties of the clock, of numbers, and of reading arbitrary text."""

from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from branchwise.files import SourceFile
from branchwise.telemetry.component_names import ComponentNames, component_of_file, split_heading
from branchwise.telemetry.detectors.detect import detect_changes
from branchwise.telemetry.detectors.level_shift import rise
from branchwise.telemetry.incident import load_incident
from branchwise.telemetry.origins import citations
from branchwise.telemetry.tables.numbers import NumberReader
from branchwise.telemetry.time.clock import Clock, TimeReader

ZONED = ["%Y-%m-%dT%H:%M:%S%z", "%d/%b/%Y:%H:%M:%S %z", "%a, %d %b %Y %H:%M:%S %z", "%Y%m%dT%H%M%S%z"]
UNZONED = ["%b %d %H:%M:%S", "I%m%d %H:%M:%S", "%d/%m/%Y %H:%M:%S", "%m/%d/%y %I:%M:%S %p", "%c", "%H:%M:%S"]
PIECES = [
    "2025-03-04T14:32:00Z",
    "14:33",
    "1741098720",
    "time",
    "cpu",
    "caller",
    "callee",
    "ERROR",
    "a -> b",
    "7",
]
PIECES += [",", ";", "\t", "\n", "\n", '"', "{", "}", "[", ":", "=", " ", "é", "\0", "-1e999", "service"]


@given(st.integers(1_000_000_000, 2_000_000_000), st.sampled_from(ZONED + UNZONED), st.integers(-24, 28))
def test_a_written_time_reads_back_as_the_same_moment(moment, form, half_hours):
    zone = timezone(timedelta(minutes=30 * half_hours)) if form in ZONED else UTC
    line = f"{datetime.fromtimestamp(moment, zone).strftime(form)} served 3 orders due on 2001-01-01 10:00"
    assert TimeReader(Clock(anchor=moment + 3000), "log", [line]).in_line(line)[0] == moment


@given(st.lists(st.integers(-(10**9), 10**9), min_size=1), st.sampled_from([",.", ".,", " ,", "'."]))
def test_numbers_read_back_whatever_their_separators(cents, marks):
    cells = [f"{each / 100:,.2f}".translate(str.maketrans(",.", marks)) for each in cents]
    assert list(map(NumberReader(cells), cells)) == pytest.approx([each / 100 for each in cents])


@given(st.integers(0, 999), st.integers(8, 50), st.floats(0.01, 1000))
def test_a_step_is_found_where_it_is_at_any_scale(seed, start, scale):
    values = np.random.default_rng(seed).normal(size=60) + 30 * (np.arange(60) >= start)
    shift = rise(np.arange(60) * 60.0, values * scale, np.empty(0), 0, (start - 2) * 60, np.inf)
    assert (shift.start, shift.plateau) == (start, None)
    assert shift.size > 8


@given(
    st.lists(st.sampled_from(PIECES), max_size=60),
    st.sampled_from(["a.log", "a.csv", "a.json", "deploys.csv"]),
)
def test_any_text_is_read_or_named_and_whatever_is_quoted_is_in_it(tmp_path_factory, pieces, name):
    path = tmp_path_factory.getbasetemp() / name
    path.write_text(text := "".join(pieces))
    warnings = []
    incident = load_incident("trouble", [SourceFile(path, name)], warnings.append)
    quotes = citations(
        location for finding in detect_changes(incident) for location in finding.locations
    ).values()
    assert len(incident.current) or incident.is_snapshot or warnings
    assert all(each.quote in text for each in quotes)


@pytest.mark.parametrize(
    ("heading", "component"),
    [
        ("order-api_latency_p99", "order-api"),
        ("p95 latency order-api (ms)", "order-api"),
        ("db-1.cpu", "db-1"),
        ("cache|hit rate|mean", "cache"),
        ("Error rate (%)", ""),
    ],
)
def test_a_heading_names_its_component(heading, component):
    assert split_heading(heading)[0] == component


def test_one_component_goes_by_one_name():
    names = ComponentNames([], ["order-api", "ETCH-01", "ETCH-02"])
    spellings = [
        "Order_API",
        "order-api-7d9c6b5f4-x2k8p",
        "order-api-2",
        component_of_file("order-api/error.log.2.gz"),
    ]
    assert {names.of(spelling) for spelling in spellings} == {"order-api"}
    assert names.of("ETCH-02") == "ETCH-02"
