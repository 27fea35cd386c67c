"""Writes the two example incidents. Both are invented; run this file to make them again."""

import csv
import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

HERE = Path(__file__).parent
chance = random.Random(7)


def near(level: float, share: float = 0.05) -> float:
    return float(f"{chance.gauss(level, level * share):.4g}")


def stamp(moment: datetime) -> str:
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def write(name: str, heading: str, rows: list[tuple[object, ...]]) -> None:
    (HERE / name).parent.mkdir(exist_ok=True)
    with (HERE / name).open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([heading.split(","), *rows])


def checkout() -> None:
    """A release of the ledger slows it, and so its callers. Search is noisy, and the mailer fails later."""
    onset = datetime(2025, 3, 12, 14, 31, tzinfo=UTC)
    usual_ms = {"checkout": 180, "payments": 90, "ledger": 14, "inventory": 30, "search": 60, "mailer": 200}
    calls = [
        ("checkout", "payments"),
        ("checkout", "inventory"),
        ("checkout", "mailer"),
        ("payments", "ledger"),
    ]
    write("checkout/calls.csv", "caller,callee", [*calls, ("search", "inventory")])
    metrics: list[tuple[object, ...]] = []
    for minute in range(-24, 12):
        for service, latency in usual_ms.items():
            added = 470 if minute >= 0 and service in ("ledger", "payments", "checkout") else 0
            cpu = 92 if service == "search" and minute % 5 < 2 else 35
            cpu = 96 if service == "mailer" and minute >= 8 else cpu
            moment = stamp(onset + timedelta(minutes=minute))
            metrics.append((moment, service, near(latency + added), near(cpu, 0.02), round(near(600))))
    write("checkout/metrics.csv", "time,service,latency_p90_ms,cpu_percent,requests", metrics)
    deploys = [
        (-190, "inventory", "v5.2.0", "Rename a dashboard"),
        (-2, "ledger", "v2.14.0", "Add an audit query"),
    ]
    rows = [(stamp(onset + timedelta(minutes=minute)), *rest) for minute, *rest in deploys]
    write("checkout/deploys.csv", "time,service,version,summary", rows)
    logs = {
        "ledger": ("INFO posted entry {}", 5, "WARN slow query on audit_log, rows scanned: {}"),
        "payments": ("INFO charged order {}", 45, "ERROR timeout calling ledger for order {}"),
        "search": ("ERROR synonym file missing, request {}", 9999, ""),
    }
    for service, (routine, lag, trouble) in logs.items():
        lines = [
            f"{stamp(onset + timedelta(seconds=second))} {message.format(chance.randrange(10_000, 99_999))}\n"
            for second in range(-600, 420, 5)
            for message in [routine] * (second % 30 == 0) + [trouble] * (second >= lag and second % 20 == 5)
        ]
        (HERE / "checkout" / f"{service}.log").write_text("".join(lines))


def yield_loss() -> None:
    """The pressure in one etcher creeps up, and the lots that pass through it lose yield."""
    onset = datetime(2025, 3, 12, tzinfo=UTC)
    lots: list[tuple[object, ...]] = []
    sensors: list[tuple[object, ...]] = []
    for number in range(120):
        hours = (number - 84) * 3
        moment, etcher = stamp(onset + timedelta(hours=hours)), f"ETCH-0{number % 3 + 1}"
        good = 86 if etcher == "ETCH-03" and hours >= 0 else 94
        resist = "PR-2207" if hours < -120 else "PR-2213"
        lots.append(
            (
                moment,
                f"L{4100 + number}",
                etcher,
                chance.choice(["CMP-A", "CMP-B"]),
                resist,
                near(good, 0.006),
            )
        )
        for tool in ("ETCH-01", "ETCH-02", "ETCH-03") if number % 2 else ():
            creep = max(0, hours + 60) * 0.04 * (tool == "ETCH-03")
            sensors.append((moment, tool, "chamber_pressure_mtorr", near(40 + creep, 0.004)))
            sensors.append((moment, tool, "particle_count", round(near(12, 0.25))))
    write("yield-loss/lots.csv", "time,lot,etch_tool,polish_tool,resist_batch,yield_percent", lots)
    write("yield-loss/sensors.csv", "time,tool,parameter,value", sensors)
    changes = [(stamp(onset - timedelta(days=9)), "CMP-B", "Replaced the pad conditioner")]
    write("yield-loss/maintenance.csv", "time,tool,description", changes)


if __name__ == "__main__":
    checkout()
    yield_loss()
