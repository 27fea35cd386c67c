"""Each server's own log format gives the right time, severity and extent of an entry."""

import json
from datetime import UTC, datetime

import pytest
from telemetry.loading import entries, loaded

from branchwise.telemetry.logs.messages import ERROR, WARNING

NOON = datetime(2025, 3, 12, 12, tzinfo=UTC).timestamp()
ISO = "2025-03-12T12:00:00.000000000Z"
TRACEBACK = [
    "Traceback (most recent call last):",
    '  File "app.py", line 3, in pay',
    "    cart[key]",
    "KeyError: 'sku'",
]
HAPROXY = (
    "Mar 12 12:00:00 lb haproxy[7]: 10.0.0.1:5000 [12/Mar/2025:12:00:00.000] web app/app1 0/0/1/30/31 {} 212 "
    '- - ---- 1/1/0/0/0 0/0 "GET /cart HTTP/1.1"'
)
ONE_ENTRY = {
    "postgres": (
        ERROR,
        "2025-03-12 13:00:00.000 CET [71] shop@shop ERROR:  deadlock detected",
        "2025-03-12 13:00:00.000 CET [71] shop@shop DETAIL:  Process 71 waits for ShareLock.",
        "\tProcess 72 waits for ShareLock.",
        "2025-03-12 13:00:00.001 CET [71] shop@shop HINT:  See server log for query details.",
        "2025-03-12 13:00:00.001 CET [71] shop@shop STATEMENT:  UPDATE stock SET n = 0",
    ),
    "postgres notice": (
        0,
        "2025-03-12 12:00:00.000 UTC [71] LOG:  duration: 5.1 ms",
        "2025-03-12 12:00:00.000 UTC [71] STATEMENT:  SELECT error FROM jobs",
    ),
    "mysql": (ERROR, "2025-03-12T12:00:00.000000Z 0 [ERROR] [MY-012592] [InnoDB] Operating system number 28"),
    "mysql slow": (
        0,
        "# Time: 2025-03-12T12:00:00.000000Z",
        "# Query_time: 2.500000  Lock_time: 0.1",
        "DO 1;",
    ),
    "mariadb": (WARNING, "2025-03-12 12:00:00 9 [Warning] Aborted connection 9 to db: 'shop'"),
    "old mariadb": (ERROR, "250312 12:00:00 [ERROR] mysqld: Table 'orders' is marked as crashed"),
    "redis notice": (0, "41:M 12 Mar 2025 12:00:00.000 * DB saved on disk"),
    "redis warning": (WARNING, "41:M 12 Mar 2025 12:00:00.000 # User requested shutdown..."),
    "redis error": (ERROR, "41:C 12 Mar 2025 12:00:00.000 # Failed opening the temp RDB file"),
    "mongodb": (ERROR, '{"t":{"$date":"2025-03-12T12:00:00.000+00:00"},"s":"F","c":"-","msg":"Aborting"}'),
    "old mongodb": (WARNING, "2025-03-12T12:00:00.000+0000 W  STORAGE  [initandlisten] Unclean shutdown"),
    "nginx": (ERROR, "2025/03/12 12:00:00 [crit] 12#12: *5 open() of a file"),
    "nginx access": (ERROR, '::1 - - [12/Mar/2025:07:00:00 -0500] "GET /a HTTP/2.0" 502 1 "-" "curl"'),
    "apache": (ERROR, "[Wed Mar 12 12:00:00.000000 2025] [mpm_event:error] [pid 1:tid 2] AH00484: reached"),
    "apache notice": (0, "[Wed Mar 12 12:00:00.000000 2025] [core:notice] [pid 1] AH00094: Command line"),
    "haproxy": (0, HAPROXY.format(200)),
    "haproxy 503": (ERROR, HAPROXY.format(503)),
    "haproxy check": (ERROR, "Mar 12 12:00:00 lb haproxy[7]: Server app/app1 is DOWN, reason: Layer7 status"),
    "uwsgi": (
        ERROR,
        "[pid: 8] [Wed Mar 12 12:00:00 2025] GET /a => generated 4 bytes in 9 msecs (HTTP/1.1 500)",
    ),
    "rabbitmq": (
        WARNING,
        "2025-03-12 12:00:00.000000+00:00 [warning] <0.4.0> memory resource limit alarm set on node.",
        "2025-03-12 12:00:00.000000+00:00 [warning] <0.4.0> ",
        "2025-03-12 12:00:00.000000+00:00 [warning] <0.4.0> *** Publishers will be blocked ***",
    ),
    "erlang": (ERROR, "=ERROR REPORT==== 12-Mar-2025::12:00:00 ===", "closing AMQP connection"),
    "kafka": (
        ERROR,
        "[2025-03-12 12:00:00,000] ERROR Could not append (kafka.server.LogDirFailureChannel)",
        "java.io.IOException: No space left on device",
        "\tat java.base/sun.nio.ch.FileDispatcherImpl.write0(Native Method)",
    ),
    "cassandra": (WARNING, "WARN  [main] 2025-03-12 12:00:00,000 Startup.java:9 - Small commitlog volume"),
    "memcached": (ERROR, "Mar 12 12:00:00 host memcached[9]: Failed to write, and not due to blocking"),
    "gunicorn": (ERROR, "[2025-03-12 14:00:00 +0200] [9] [CRITICAL] WORKER TIMEOUT (pid:12)"),
    "systemd": (ERROR, "2025-03-12T12:00:00+0000 host systemd[1]: a.service: Failed with result 'signal'."),
    "rfc 5424": (ERROR, "<11>1 2025-03-12T12:00:00Z host ledger 9 - - the journal is closed"),
    "ruby": (WARNING, "W, [2025-03-12T12:00:00.000000 #9]  WARN -- : slow"),
    "dotnet": (ERROR, "2025-03-12 12:00:00 fail: Shop.Orders[0]", "      The order was lost"),
    "java.util.logging": (ERROR, "Mar 12, 2025 12:00:00 PM org.shop.Store save", "SEVERE: Order lost"),
    "in french": (ERROR, "mars 12, 2025 12:00:00 PM org.shop.Store save", "GRAVE: commande perdue"),
    "in german": (WARNING, "12. März 2025 12:00:00 WARN voll"),
    "in spanish": (0, "12 de marzo de 2025 12:00:00 INFO listo"),
    "in russian": (0, "мар 12 12:00:00 host cron[1]: started"),
    "in japanese": (0, " 3月 12 12:00:00 host cron[1]: started"),
    "docker json": (ERROR, json.dumps({"log": '{"level":"error","msg":"lost"}\n', "time": ISO})),
    "docker logfmt": (0, json.dumps({"log": 'level=info msg="error page cached"\n', "time": ISO})),
    "docker klog": (WARNING, json.dumps({"log": "W0312 12:00:00.000000 1 a.go:9] slow\n", "time": ISO})),
    "journald level": (ERROR, json.dumps({"time": ISO, "PRIORITY": "6", "MESSAGE": "ERROR lost"})),
    "journald stderr": (0, json.dumps({"time": ISO, "PRIORITY": "3", "MESSAGE": "INFO saved"})),
    "journald priority": (ERROR, json.dumps({"time": ISO, "PRIORITY": "2", "MESSAGE": "lost"})),
    "levels that count up": (0, json.dumps({"time": ISO, "level": 1, "message": "saved"})),
}
WRAPPERS = {
    "docker": lambda line: json.dumps({"log": f"{line}\n", "stream": "stderr", "time": ISO}),
    "kubelet": lambda line: f"{ISO} stderr F {line}",
    "timestamps": lambda line: f"{ISO} {line}",
    "syslog": lambda line: f"Mar 12 12:00:00 host orders[9]: {line}",
    "journald": lambda line: json.dumps({"time": ISO, "PRIORITY": "6", "MESSAGE": line}),
}


@pytest.mark.parametrize("server", ONE_ENTRY)
def test_a_native_entry_is_read_whole(tmp_path, server):
    severity, *lines = ONE_ENTRY[server]
    [entry] = entries(loaded(tmp_path, {"a.log": "\n".join(lines)}))
    assert (entry.time, entry.severity, entry.quote) == (NOON, severity, "\n".join(lines))


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_a_traceback_is_one_entry_though_each_line_is_stamped(tmp_path, wrapper):
    lines = ["INFO paid", "ERROR cannot pay", *TRACEBACK, *TRACEBACK, "INFO paid"]
    read = entries(loaded(tmp_path, {"a.log": "\n".join(map(WRAPPERS[wrapper], lines))}))
    assert [(each.severity, each.quote.count("\n") + 1) for each in read] == [(0, 1), (2, 5), (2, 4), (0, 1)]
    assert read[1].example.endswith("KeyError: 'sku'")


def test_errors_differ_by_their_words_and_their_exception(tmp_path):
    nginx = [f"2025/03/12 12:00:00 [error] 12#12: *5 {words}" for words in ("timed out", "no live upstreams")]
    flask = [f"{ISO} ERROR in /pay\n{name}: sku" for name in ("KeyError", "ValueError")]
    read = entries(loaded(tmp_path, {"a.log": "\n".join(nginx + flask)}))
    assert len({each.example for each in read}) == 4


def test_durations_are_read_from_haproxy_and_the_slow_log(tmp_path):
    files = {"a.log": HAPROXY.format(200), "b.log": "\n".join(ONE_ENTRY["mysql slow"][1:])}
    assert sorted(loaded(tmp_path, files).current.log.duration) == [31, 2500]


@pytest.mark.parametrize(
    "path",
    [
        "pods/shop_ledger-7d9f8b6c5d-x2x9k_3f2b1c4e-1111-2222-3333-44445555aaaa/server/0.log.20250312-120000",
        f"containers/ledger-7d9f8b6c5d-x2x9k_shop_server-{'a1' * 32}.log",
    ],
)
def test_the_kubelets_paths_name_the_workload(tmp_path, path):
    [entry] = entries(loaded(tmp_path, {path: f"{ISO} stdout F ready"}))
    assert entry.component == "ledger"


def test_git_log_gives_a_change_for_each_commit(tmp_path):
    commit = "commit {0}\nAuthor: A <a@example.com>\nDate:   Wed Mar 12 {1} 2025 +0100\n\n    {2}\n\n"
    text = commit.format("a" * 40, "13:00:00", "Shrink the pool") + " ledger/db.py | 2 +-\n\n"
    text += commit.format("b" * 40, "12:00:00", "Fix a typo")
    changes = loaded(tmp_path, {"git.txt": text}).current.annotations
    assert [(each.time, each.text) for each in changes] == [
        (NOON, "Shrink the pool ledger/db.py"),
        (NOON - 3600, "Fix a typo"),
    ]


@pytest.mark.parametrize(
    ("file", "programs", "components"),
    [
        ("vm7.log", ["cart", "ledger", "systemd"], ["cart", "ledger", "ledger"]),
        ("ledger.log", ["gunicorn", "systemd"], ["ledger", "ledger"]),
    ],
)
def test_a_hosts_journal_is_divided_by_program_and_a_services_is_not(tmp_path, file, programs, components):
    lines = (f"Mar 12 12:00:00 vm7 {name}[1]: ledger.service: Main process exited" for name in programs)
    assert [each.component for each in entries(loaded(tmp_path, {file: "\n".join(lines)}))] == components


def test_journalds_json_is_divided_by_unit(tmp_path):
    writers = [{"_SYSTEMD_UNIT": "cart.service"}, {"_SYSTEMD_UNIT": "init.scope", "UNIT": "db@15.service"}]
    lines = (
        json.dumps({"__REALTIME_TIMESTAMP": f"{NOON:.0f}000000", "MESSAGE": "up"} | each) for each in writers
    )
    assert [each.component for each in entries(loaded(tmp_path, {"j.json": "\n".join(lines)}))] == [
        "cart",
        "db",
    ]
