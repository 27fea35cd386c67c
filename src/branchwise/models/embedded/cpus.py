"""Counts the cores that this process can keep busy."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath


def usable_cores(root: Path = Path("/")) -> int:
    """The least of the physical cores, the CPU affinity and the cgroup quotas found under `root`.

    A fraction of a core is dropped: threads that are throttled hold up all the others.
    """
    import psutil  # type: ignore[import-untyped]

    limits = [psutil.cpu_count(logical=False) or os.cpu_count() or 1, *_quotas(root)]
    if hasattr(os, "sched_getaffinity"):
        limits.append(len(os.sched_getaffinity(0)))
    return max(int(min(limits)), 1)


def _quotas(root: Path) -> Iterator[float]:
    """Each CPU quota that applies to this process, in cores."""
    for group in _cgroups(root):
        with suppress(OSError, ValueError):  # no such group, or a quota of "max"
            files = ["cpu.max"] if (group / "cpu.max").exists() else ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
            quota, period = (int(word) for name in files for word in (group / name).read_bytes().split())
            if quota > 0:
                yield quota / period


def _cgroups(root: Path) -> Iterator[Path]:
    """The folders of this process's CPU cgroup and its ancestors, in version 1 or 2."""
    with suppress(OSError):  # not Linux
        for line in os.fsdecode((root / "proc/self/cgroup").read_bytes()).splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):
                group = PurePosixPath(name.lstrip("/"))
                yield from (root / "sys/fs/cgroup" / controllers / each for each in (group, *group.parents))
