import os

import psutil
import pytest

from branchwise.models.embedded.cpus import usable_cores

V1 = "5:memory:/docker/a\n4:cpu,cpuacct:/docker/a"


def v1_quota(microseconds):
    return {"cpu,cpuacct/cpu.cfs_quota_us": microseconds, "cpu,cpuacct/cpu.cfs_period_us": "100000"}


@pytest.mark.parametrize(
    ("groups", "files", "cores"),
    [
        (None, {}, 32),
        ("0::/", {"cpu.max": "max 100000"}, 32),
        ("0::/", {"cpu.max": "250000 100000"}, 2),
        ("0::/", {"cpu.max": "50000 100000"}, 1),
        ("0::/", {"cpu.max": "9900000 100000"}, 32),
        ("0::/pod/box", {"pod/cpu.max": "300000 100000", "pod/box/cpu.max": "max 100000"}, 3),
        (V1, v1_quota("400000"), 4),
        (V1, v1_quota("-1"), 32),
    ],
)
def test_a_containers_quota_limits_the_threads(tmp_path, monkeypatch, groups, files, cores):
    monkeypatch.setattr(psutil, "cpu_count", lambda logical: 32)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": groups} if groups else {}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert usable_cores(tmp_path) == cores
