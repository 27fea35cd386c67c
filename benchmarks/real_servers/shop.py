"""A small Flask shop, and the service that gives it rates. A file in FAULTS switches a fault on."""

import logging
import os
import random
import resource
import time
from pathlib import Path

import requests
from flask import Flask, g
from prometheus_client import Histogram, generate_latest

logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
shop, rates = Flask("shop"), Flask("rates")
FAULTS = Path(os.environ["FAULTS"])
PORTS = {name: int(os.environ[f"{name.upper()}_PORT"]) for name in ("database", "cache", "rates")}
LOGIN = {
    "host": "127.0.0.1",
    "port": PORTS["database"],
    "user": "shop",
    "password": os.environ.get("PASSWORD", "first"),
}
REQUESTS = Histogram("request_seconds", "Time to answer", ["status"])
leaked = []

if os.environ["DATABASE"] == "mariadb":
    import pymemcache
    import pymysql as driver

    cache = pymemcache.Client(
        ("127.0.0.1", PORTS["cache"]), connect_timeout=1, timeout=1, default_noreply=False
    )
else:
    import psycopg2 as driver
    import redis

    cache = redis.Redis("127.0.0.1", PORTS["cache"], socket_timeout=1)


def start_timer():
    g.started = time.monotonic()


def observe(response):
    REQUESTS.labels(response.status_code).observe(time.monotonic() - g.started)
    return response


for app in (shop, rates):
    app.before_request(start_timer)
    app.after_request(observe)
    app.get("/metrics", endpoint="metrics")(lambda: (generate_latest(), {"Content-Type": "text/plain"}))


@shop.get("/basket/<int:number>")
def basket(number):
    if (FAULTS / "file-leak").exists():
        resource.setrlimit(resource.RLIMIT_NOFILE, (200, 200))
        leaked.extend(os.open(os.devnull, os.O_RDONLY) for _ in range(100))
    if random.random() < 0.05:
        shop.logger.error("could not send the newsletter to customer %s: mailbox unavailable", number)
    cache.set(f"basket{number}", "1")
    return "ok"


@shop.get("/pay/<int:number>")
def pay(number):
    reply = requests.get(f"http://127.0.0.1:{PORTS['rates']}/rate/{number}", timeout=2)
    reply.raise_for_status()
    connection = driver.connect(**LOGIN, database="shop", connect_timeout=2)
    try:
        connection.cursor().execute("INSERT INTO sales (item) VALUES (%s)", [number])
        connection.commit()
    finally:
        connection.close()
    Path("/dev/full" if (FAULTS / "disk").exists() else os.devnull).write_text("receipt")
    return str(number / (not (FAULTS / "bug").exists()))


@rates.get("/rate/<int:number>")
def rate(number):
    started = time.monotonic()
    time.sleep(3 if (FAULTS / "slow-rates").exists() else 0.01)
    if (FAULTS / "rates-refuse").exists():
        rates.logger.warning("the feed of rates is stale, so item %s gets no price", number)
        return "stale", 503
    answer = float("n/a" if (FAULTS / "bad-rates").exists() else "1.1")
    rates.logger.info("rate for item %s took %.0f ms", number, 1000 * (time.monotonic() - started))
    return str(answer)
