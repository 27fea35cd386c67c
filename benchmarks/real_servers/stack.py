"""A shop on real servers, each bound to loopback and writing its log to a folder of its own."""

import os
import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

HERE = Path(__file__).parent
_PORTS = iter(range(23100, 24000))
STACKS = {  # the program in each role, in the order of starting
    "haproxy": {"database": "mariadb", "cache": "memcached", "rates": "rates", "shop": "flask"},
    "apache": {
        "database": "postgres",
        "cache": "redis",
        "broker": "mosquitto",
        "rates": "rates",
        "shop": "node",
    },
    "nginx": {"database": "postgres", "cache": "redis", "rates": "rates", "shop": "flask"},
}
GUNICORN = "/usr/bin/gunicorn --pythonpath {here} --threads 8 -b 127.0.0.1:{port}"
COMMANDS = {
    "mariadb": "mariadbd --no-defaults --datadir={work}/data --socket={work}/socket --port={port} "
    "--bind-address=127.0.0.1 --innodb-buffer-pool-size=16M --lock-wait-timeout=2 --max-connections=20",
    "postgres": "postgres -D {work}/data -k {work} -p {port} -h 127.0.0.1 -c max_connections=20 "
    "-c log_lock_waits=on",
    "memcached": "memcached -v -l 127.0.0.1 -p {port}",
    "redis": "redis-server --bind 127.0.0.1 --port {port}",
    "mosquitto": "/usr/sbin/mosquitto -c {work}/mosquitto.conf",
    "rates": f"{GUNICORN} shop:rates",
    "flask": f"{GUNICORN} --access-logfile - shop:shop",
    "node": "node --max-old-space-size=128 {here}/shop.js",
    "haproxy": "haproxy -W -f {work}/haproxy.conf",
    "apache": "apache2 -DFOREGROUND -f {work}/apache.conf",
    "nginx": "nginx -e stderr -c {work}/nginx.conf",
}
CONFIGURATIONS = {
    "mosquitto": "listener {port} 127.0.0.1\nallow_anonymous true\n",
    "haproxy": """global
  log stdout format rfc3164 local0
defaults
  mode http
  log global
  option httplog
  timeout connect 1s
  timeout client 6s
  timeout server 4s
frontend site
  bind 127.0.0.1:{port}
  default_backend web
backend web
  server shop1 127.0.0.1:{shop} check
""",
    "apache": """LoadModule mpm_event_module /usr/lib/apache2/modules/mod_mpm_event.so
LoadModule authz_core_module /usr/lib/apache2/modules/mod_authz_core.so
LoadModule proxy_module /usr/lib/apache2/modules/mod_proxy.so
LoadModule proxy_http_module /usr/lib/apache2/modules/mod_proxy_http.so
ServerName localhost
Listen 127.0.0.1:{port}
PidFile {work}/apache.pid
ErrorLog "|/bin/cat"
CustomLog "|/bin/cat" "%h %l %u %t \\"%r\\" %>s %b"
ProxyPass / http://127.0.0.1:{shop}/ timeout=4
""",
    "nginx": """daemon off; pid {work}/nginx.pid; error_log stderr notice; events {{}}
http {{
  access_log {work}/access.log; limit_req_zone $binary_remote_addr zone=visitors:1m rate=30r/m;
  client_body_temp_path {work}; proxy_temp_path {work};
  fastcgi_temp_path {work}; uwsgi_temp_path {work}; scgi_temp_path {work};
  server {{
    listen 127.0.0.1:{port};
    location / {{ proxy_pass http://127.0.0.1:{shop}; proxy_read_timeout 4; }}
  }}
}}
""",
}
SETUP = {
    "mariadb": "CREATE DATABASE shop; CREATE TABLE shop.sales (item int); "
    "CREATE USER shop@localhost IDENTIFIED BY 'first'; GRANT ALL ON shop.* TO shop@localhost",
    "postgres": "CREATE TABLE sales (item int); CREATE USER shop PASSWORD 'first'; "
    "GRANT ALL ON sales TO shop; ALTER USER shop SET statement_timeout = 2500",
}


def free_port() -> int:
    """Below the range that the kernel hands out, so that no other program takes over a stopped server's."""
    for port in _PORTS:
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise SystemExit("No port is free.")


class Stack:
    """The servers run as `nobody`, since databases refuse to run as root."""

    def __init__(self, proxy: str, work: Path, logs: Path) -> None:
        self.programs = STACKS[proxy] | {"proxy": proxy}
        self.ports = {role: free_port() for role in self.programs}
        self._refusing = socket.socket()  # bound but not listening: the address of the faults that misroute
        self._refusing.bind(("127.0.0.1", 0))
        self.wrong_port = self._refusing.getsockname()[1]
        self.work, self.logs = work, logs
        self.environment = {f"{role.upper()}_PORT": str(port) for role, port in self.ports.items()}
        self.environment |= {"FAULTS": str(work), "DATABASE": self.programs["database"]}
        self._servers: dict[str, subprocess.Popen[bytes]] = {}
        self._processes: list[subprocess.Popen[bytes]] = []

    def name(self, role: str) -> str:
        return role if role == "shop" else self.programs[role]

    def start(self, role: str) -> None:
        (folder := self.logs / self.name(role)).mkdir(parents=True, exist_ok=True)
        command = self._filled(COMMANDS[self.programs[role]], role).split()
        with (folder / "output.log").open("a") as log:
            self._servers[role] = self.spawn(command, log, PORT=str(self.ports[role]))

    def signal(self, role: str, number: int) -> None:
        """SIGKILL and SIGSTOP reach the server's workers too, since it cannot pass them on."""
        send = os.killpg if number in (signal.SIGKILL, signal.SIGSTOP) else os.kill
        send(self._servers[role].pid, number)

    def restart(self, role: str) -> None:
        self.signal(role, signal.SIGTERM)
        self._servers[role].wait()
        self.start(role)

    def reconfigure(self, role: str, old: str, new: str) -> None:
        path = self.work / f"{self.programs[role]}.conf"
        path.write_text(path.read_text().replace(old, new))
        self.signal(role, {"haproxy": signal.SIGUSR2, "apache": signal.SIGUSR1}.get(path.stem, signal.SIGHUP))

    def sql(self, *statements: str) -> subprocess.Popen[bytes]:
        if self.programs["database"] == "mariadb":
            return self.spawn(["mariadb", "-S", "socket", "-u", "nobody", "-e", ";".join(statements)])
        login = ["-h", str(self.work), "-p", str(self.ports["database"]), "-U", "nobody", "shop"]
        return self.spawn(["psql", *login, *(f"--command={each}" for each in statements)])

    def redis(self, command: str) -> None:
        self.spawn(["redis-cli", "-p", str(self.ports["cache"]), *command.split()]).wait()

    def open(self) -> None:
        if (database := self.programs["database"]) == "mariadb":
            self.spawn(
                [
                    "mariadb-install-db",
                    "--no-defaults",
                    f"--datadir={self.work}/data",
                    "--auth-root-socket-user=nobody",
                ]
            ).wait()
        else:
            self.spawn(["initdb", "--no-sync", "--auth-host=md5", "data"]).wait()
            self.spawn(["sh", "-c", "echo CREATE DATABASE shop | postgres --single -D data postgres"]).wait()
        for role, program in self.programs.items():
            if program in CONFIGURATIONS:
                (self.work / f"{program}.conf").write_text(self._filled(CONFIGURATIONS[program], role))
            self.start(role)
            self._await_port(role)
        if self.sql(SETUP[database]).wait():
            raise SystemExit(f"The shop's table could not be made: see {self.logs}.")

    def close(self) -> None:
        for process in self._processes:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        self._refusing.close()
        if (access := self.work / "access.log").exists():
            (self.logs / "nginx" / "access.log").write_bytes(access.read_bytes())

    def _await_port(self, role: str) -> None:
        for _ in range(120):
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.ports[role])):
                return
            time.sleep(0.5)
        raise SystemExit(f"{self.name(role)} did not start: see {self.logs}.")

    def _filled(self, text: str, role: str) -> str:
        return text.format(here=HERE, work=self.work, port=self.ports[role], shop=self.ports["shop"])

    def spawn(self, command: list[str], log: IO[str] | None = None, **more: str) -> subprocess.Popen[bytes]:
        inherited = {name: os.environ.get(name, "") for name in ("PATH", "NODE_PATH")}
        process = subprocess.Popen(
            command,
            stdout=log or subprocess.DEVNULL,
            stderr=subprocess.STDOUT,
            env=inherited | self.environment | more,
            cwd=self.work,
            user="nobody",
            start_new_session=True,
        )
        self._processes.append(process)
        return process


@contextmanager
def running(proxy: str, logs: Path) -> Iterator[Stack]:
    with TemporaryDirectory() as work:
        Path(work).chmod(0o777)
        stack = Stack(proxy, Path(work), logs)
        try:
            stack.open()
            yield stack
        finally:
            stack.close()
