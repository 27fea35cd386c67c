"""A slow network is found where no link is timed: from request ids in logs, or from callers' percentiles."""

import random
from datetime import UTC, datetime

import pytest
from incidents.quoting import assert_quotes_hold
from telemetry.loading import write

import branchwise as bw

NOON = 1_741_780_800
SYMPTOM = "slow since 2025-03-12T12:00:00Z"
CALLS = {"web": ["rates", "booking", "news"], "booking": ["rates", "billing", "mail"]}


def stamp(time):
    return datetime.fromtimestamp(time, UTC).isoformat(timespec="milliseconds")


def logs(slow):
    """Each service logs once on receiving a request and once on replying. All that `slow` sends is late."""
    chance, lines = random.Random(0), {}

    def visit(name, time, request):
        lines.setdefault(name, []).append(f"{stamp(time)} INFO received trace_id={request}")
        delay = 0.3 * (name == slow and time >= NOON)
        for callee in CALLS.get(name, ()):
            time = visit(callee, time + chance.uniform(0.002, 0.02) + delay, request)
        lines[name].append(f"{stamp(time + 0.002)} INFO replied trace_id={request}")
        return time + chance.uniform(0.004, 0.02) + delay

    for second in range(-60, 120, 3):
        visit("web", NOON + second + chance.random(), f"r{second + 1000}")
    return {f"{name}.log": "\n".join(own) for name, own in lines.items()}


@pytest.mark.parametrize("slow", ["rates", "booking", "billing", "mail", "news", None])
def test_gaps_between_the_lines_of_a_request_show_whose_network_is_slow(tmp_path, slow):
    result = bw.diagnose(SYMPTOM, write(tmp_path, logs(slow)))
    assert result.choice == slow
    assert_quotes_hold(result, tmp_path)


@pytest.mark.parametrize(("slow", "lowest_moved"), [("news", 90), ("mail", 99)])
def test_a_rarely_called_service_moves_only_its_callers_highest_percentile(tmp_path, slow, lowest_moved):
    traffic = {"web": 100, "news": 100, "mail": 4}
    rows = ["time,pod,requests,client_latency_p90,client_latency_p99,server_latency_p90,server_latency_p99"]
    for step, name in ((step, name) for step in range(-5, 3) for name in traffic):
        is_struck = name == "web" and step >= 0
        latencies = [rank / 5 + step % 2 + 500 * (is_struck and rank >= lowest_moved) for rank in (90, 99)]
        rows.append(",".join(map(str, [stamp(NOON + 30 + 60 * step), name, traffic[name], *latencies * 2])))
    files = {"pods.csv": "\n".join(rows), "calls.txt": "web -> news, mail"}
    assert bw.diagnose(SYMPTOM, write(tmp_path, files)).choice == slow
