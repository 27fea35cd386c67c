"""Runs Prometheus and its exporters beside a stack, and saves what it scraped."""

import json
import time
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

from stack import Stack, free_port

EXPORTERS = {
    "postgres": "env DATA_SOURCE_NAME=postgresql://nobody@:{database}/shop?host={work} "
    "prometheus-postgres-exporter",
    "mariadb": "env DATA_SOURCE_NAME=nobody@unix({work}/socket)/ prometheus-mysqld-exporter",
    "redis": "prometheus-redis-exporter --redis.addr=127.0.0.1:{cache}",
}
PLAIN = (
    "up pg_up pg_locks_count pg_stat_activity_count pg_settings_max_connections pg_stat_database_xact_commit "
    "mysql_up mysql_global_status_threads_connected mysql_global_variables_max_connections redis_up "
    "redis_connected_clients redis_memory_used_bytes redis_memory_max_bytes redis_commands_processed_total "
    "process_resident_memory_bytes process_open_fds process_max_fds"
)
QUERIES = {
    name: f'{name}{{job=~"shop|rates"}}' if name.startswith("process") else name for name in PLAIN.split()
} | {
    "request_rate": "sum by (job) (rate(request_seconds_count[15s]))",
    "error_rate": 'sum by (job) (rate(request_seconds_count{status="500"}[15s]))',
    "latency_p95_seconds": "histogram_quantile(0.95, sum by (job, le) (rate(request_seconds_bucket[15s])))",
}
STEP = 5


class Prometheus:
    def __init__(self, stack: Stack) -> None:
        self._port, self._started = free_port(), time.time()
        targets = {role: stack.ports[role] for role in ("shop", "rates") if stack.programs[role] != "node"}
        for program in EXPORTERS.keys() & stack.programs.values():
            targets[program] = free_port()
            command = EXPORTERS[program].format(work=stack.work, **stack.ports).split()
            stack.spawn([*command, f"--web.listen-address=127.0.0.1:{targets[program]}"])
        jobs = [
            {"job_name": job, "static_configs": [{"targets": [f"127.0.0.1:{port}"]}]}
            for job, port in targets.items()
        ]
        settings = {"global": {"scrape_interval": f"{STEP}s", "scrape_timeout": "4s"}, "scrape_configs": jobs}
        (stack.work / "prometheus.yml").write_text(json.dumps(settings))
        flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=tsdb"]
        stack.spawn(["prometheus", *flags, f"--web.listen-address=127.0.0.1:{self._port}"])

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True)
        for name, query in QUERIES.items():
            asked = urlencode(
                {"query": query, "start": int(self._started), "end": int(time.time()), "step": STEP}
            )
            with build_opener(ProxyHandler({})).open(
                f"http://127.0.0.1:{self._port}/api/v1/query_range?{asked}"
            ) as reply:
                if b'"values"' in (body := reply.read()):
                    (folder / f"{name}.json").write_bytes(body)
