"""The faults to inject: where each applies, whose it is, and what a right mechanism must say."""

from collections.abc import Callable
from signal import SIGKILL, SIGSTOP, SIGTERM
from typing import NamedTuple

from stack import Stack

STOPPED = "shut ?down|sigterm|sigint|stopped|exit|terminat"
GONE = "refused|down|stopped|killed|crash|died|not (running|listening)"
HUNG = "time[ds]? ?out|hang|hung|stopped|frozen|unresponsive|not (respond|answer)"
LOGIN = "password|auth|denied|login"
SLOW_TRIGGER = (
    "CREATE FUNCTION audit() RETURNS trigger AS 'BEGIN PERFORM pg_sleep(3); RETURN NEW; END' "
    "LANGUAGE plpgsql;"
    "CREATE TRIGGER audit BEFORE INSERT ON sales FOR EACH ROW EXECUTE FUNCTION audit()"
)


class Fault(NamedTuple):
    name: str
    stacks: str
    culprit: str | None  # a role
    mechanism: str
    inject: Callable[[Stack], object]


def send(role: str, number: int) -> Callable[[Stack], object]:
    return lambda stack: stack.signal(role, number)


def sql(*statements: str) -> Callable[[Stack], object]:
    return lambda stack: stack.sql(*statements)


def redis(*commands: str) -> Callable[[Stack], object]:
    return lambda stack: [stack.redis(command) for command in commands]


def switch_on(name: str) -> Callable[[Stack], object]:
    return lambda stack: (stack.work / name).touch()


def restart_shop(**variables: str) -> Callable[[Stack], object]:
    return lambda stack: (stack.environment.update(variables), stack.restart("shop"))


def misroute(stack: Stack) -> None:
    stack.reconfigure("proxy", f":{stack.ports['shop']}", f":{stack.wrong_port}")


def take_connections(stack: Stack) -> None:
    sleep = "SELECT SLEEP(99)" if stack.programs["database"] == "mariadb" else "SELECT pg_sleep(99)"
    for _ in range(21):
        stack.sql(sleep)


FAULTS = [
    Fault("healthy", "haproxy apache nginx", None, "", lambda stack: None),
    Fault("harmless-reload", "nginx haproxy", None, "", lambda stack: stack.reconfigure("proxy", "", "")),
    Fault("database-stopped", "haproxy apache", "database", STOPPED, send("database", SIGTERM)),
    Fault("database-killed", "haproxy nginx", "database", GONE, send("database", SIGKILL)),
    Fault("database-frozen", "nginx apache", "database", HUNG, send("database", SIGSTOP)),
    Fault("connections", "haproxy apache nginx", "database", "connection|clients", take_connections),
    Fault("password", "haproxy", "database", LOGIN, sql("ALTER USER shop@localhost IDENTIFIED BY 'next'")),
    Fault("password", "apache nginx", "database", LOGIN, sql("ALTER USER shop PASSWORD 'next'")),
    Fault("read-only", "haproxy", "database", "read.only", sql("SET GLOBAL read_only = 1")),
    Fault(
        "read-only",
        "nginx",
        "database",
        "read.only",
        sql("ALTER USER shop SET default_transaction_read_only = on"),
    ),
    Fault("lock", "haproxy", "database", "lock", sql("LOCK TABLES shop.sales WRITE", "SELECT SLEEP(99)")),
    Fault("lock", "apache", "database", "lock", sql("BEGIN", "LOCK sales", "SELECT pg_sleep(99)")),
    Fault("schema", "haproxy", "database", "column", sql("ALTER TABLE shop.sales RENAME COLUMN item TO sku")),
    Fault("grant", "apache", "database", "permission|privilege", sql("REVOKE ALL ON sales FROM shop")),
    Fault("cache-stopped", "haproxy apache", "cache", f"{STOPPED}|{GONE}", send("cache", SIGTERM)),
    Fault("cache-killed", "nginx", "cache", GONE, send("cache", SIGKILL)),
    Fault("cache-frozen", "haproxy apache nginx", "cache", HUNG, send("cache", SIGSTOP)),
    Fault("cache-full", "apache", "cache", "memory", redis("CONFIG SET maxmemory 1")),
    Fault(
        "cache-password",
        "nginx",
        "cache",
        LOGIN,
        redis("CONFIG SET requirepass next", "-a next CLIENT KILL TYPE normal"),
    ),
    Fault(
        "cache-replica",
        "nginx apache",
        "cache",
        "read.?only|replica",
        lambda stack: stack.redis(f"REPLICAOF 127.0.0.1 {stack.wrong_port}"),
    ),
    Fault("broker-stopped", "apache", "broker", STOPPED, send("broker", SIGTERM)),
    Fault(
        "broker-login", "apache", "broker", LOGIN, lambda stack: stack.reconfigure("broker", "true", "false")
    ),
    Fault("rates-stopped", "haproxy apache", "rates", STOPPED, send("rates", SIGTERM)),
    Fault("rates-killed", "nginx apache", "rates", GONE, send("rates", SIGKILL)),
    Fault("rates-slow", "haproxy apache nginx", "rates", f"slow|latency|{HUNG}", switch_on("slow-rates")),
    Fault("rates-bug", "nginx apache", "rates", "ValueError", switch_on("bad-rates")),
    Fault("shop-killed", "haproxy apache nginx", "shop", GONE, send("shop", SIGKILL)),
    Fault("shop-frozen", "haproxy nginx", "shop", HUNG, send("shop", SIGSTOP)),
    Fault("shop-bug", "haproxy apache", "shop", "ZeroDivisionError|TypeError", switch_on("bug")),
    Fault("shop-leak", "apache", "shop", "memory|heap", switch_on("leak")),
    Fault("shop-disk", "nginx", "shop", "space|disk", switch_on("disk")),
    Fault("shop-cannot-start", "haproxy nginx", "shop", "ValueError", restart_shop(CACHE_PORT="none")),
    Fault(
        "shop-wrong-port",
        "haproxy nginx",
        "shop",
        "port|address|config",
        lambda stack: restart_shop(DATABASE_PORT=str(stack.wrong_port))(stack),
    ),
    Fault("misroute", "haproxy apache", "proxy", "upstream|port|reload|config", misroute),
    Fault(
        "rate-limit",
        "nginx",
        "proxy",
        "limit",
        lambda stack: stack.reconfigure("proxy", "location / {", "location / { limit_req zone=visitors;"),
    ),
    Fault("cache-paused", "nginx", "cache", HUNG, redis("CLIENT PAUSE 60000")),
    Fault(
        "cache-cannot-save",
        "nginx",
        "cache",
        "save|persist|rdb|misconf",
        lambda stack: ((stack.work / "dump.rdb").mkdir(), stack.redis("BGSAVE")),
    ),
    Fault(
        "constraint",
        "nginx",
        "database",
        "constraint",
        sql("ALTER TABLE sales ADD CHECK (item < 0) NOT VALID"),
    ),
    Fault("table-dropped", "nginx", "database", "exist|missing|drop", sql("DROP TABLE sales")),
    Fault("slow-trigger", "nginx", "database", "slow|long|time ?out", sql(SLOW_TRIGGER)),
    Fault("shop-files", "nginx", "shop", "files|descriptor", switch_on("file-leak")),
    Fault("shop-wrong-password", "nginx", "shop", LOGIN, restart_shop(PASSWORD="stale")),
    Fault("rates-frozen", "haproxy", "rates", HUNG, send("rates", SIGSTOP)),
    Fault("rates-refuse", "haproxy", "rates", "stale", switch_on("rates-refuse")),
    Fault(
        "maintenance",
        "nginx",
        "proxy",
        "reload|config",
        lambda stack: stack.reconfigure("proxy", "location / {", "location / { return 503;"),
    ),
    Fault(
        "short-timeout",
        "haproxy",
        "proxy",
        "reload|config",
        lambda stack: stack.reconfigure("proxy", "server 4s", "server 5ms"),
    ),
]
