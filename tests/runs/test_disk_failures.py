"""A full disk, a read-only source, a spoilt index and an interrupted download."""

import asyncio
import json
import os
import resource
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from filelock import FileLock
from scripted import anything

import branchwise as bw
from branchwise.documents import index_updates
from branchwise.models.embedded import download
from branchwise.runs.database import database

OUTAGE = Path(__file__).parents[2] / "examples/outage"


@contextmanager
def room_for(pages):
    """SQLite then fails just as it does on a full disk."""
    [(used,)] = database().execute("PRAGMA page_count")
    database().execute(f"PRAGMA max_page_count = {used + pages}")
    yield
    database().execute("PRAGMA max_page_count = 1000000")


@pytest.mark.parametrize("pages", [2, 5])
def test_a_full_disk_stops_a_run_that_can_then_be_resumed(pages, run, serve, caplog):
    server = serve(anything)
    with room_for(pages):
        status, _, err = run("solve", "think", "Why? " * 200, "--depth", 5, *server.flags)
    [stored] = bw.list_runs()
    assert (status, stored["status"], caplog.text) == (2, "unfinished", "")
    assert f"free some space. Run {stored['run']} can be resumed" in err
    lost = len(server.asked) - bw.read_run("last").spent("calls")
    assert json.loads(run("resume", "--json")[1])["usage"]["calls"] == len(server.asked) - lost


def test_a_full_disk_under_the_nodes_alone_is_one_error(caplog):
    with room_for(1), pytest.raises(bw.StorageError, match="free some space"):
        bw.solve(bw.Problem(0, lambda n: [2 * n + 1, 2 * n + 2] if n < 300 else []))
    assert caplog.text == ""


def test_a_full_disk_calls_off_the_rest_of_the_round():
    done, turn = [], asyncio.Lock()

    async def score(n, ctx):
        async with turn:
            return len(await ctx.once(n, lambda: done.append(n) or "x" * 100_000))

    with room_for(5), pytest.raises(bw.StorageError, match="free some space"):
        bw.solve(bw.Problem(0, lambda n: [] if n else range(1, 50), score=score))
    assert len(done) <= 2  # the one that could not be recorded, and one that had begun by then


def test_a_full_disk_leaves_no_half_of_an_index(home, tmp_path):
    (tmp_path / "a.txt").write_text(" ".join(f"pump{n}" for n in range(5000)))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (8000, limits[1]))
    try:
        with pytest.raises(bw.InputError, match="free some space"):
            bw.retrieve("pump7", tmp_path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(home.glob("indexes/*/*"))
    assert bw.retrieve("pump7", tmp_path)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_output_to_a_full_disk_is_explained():
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(
            [sys.executable, "-m", "branchwise", "runs"], stdout=full, stderr=subprocess.PIPE
        )
    assert done.returncode == 2
    assert done.stderr.decode().endswith("No space left on device.\n")


def test_a_read_only_source_is_only_read(tmp_path):
    source = Path(shutil.copytree(OUTAGE, tmp_path / "source"))
    for path in [*source.iterdir(), source]:
        path.chmod(0o500)

    def stamps():
        return {path: path.stat().st_ctime_ns for path in [source, *source.rglob("*")]}

    before = stamps()
    assert bw.ask("Why did checkout fail?", source, model="none").citations
    bw.diagnose("checkout failed", source)
    assert stamps() == before  # which shows it even for root, whom no permission stops


@pytest.mark.parametrize("part", ["meta.json", "*.term", "*.fast", "*.idx", "*.store"])
def test_an_index_spoilt_under_an_unbroken_seal_is_rebuilt(part, home):
    found = bw.retrieve("checkout", OUTAGE)
    spoilt = next(home.glob(f"indexes/*/{part}"))
    spoilt.write_bytes(b"\xff" * spoilt.stat().st_size)
    manifest = spoilt.with_name(index_updates.MANIFEST)
    manifest.write_text(
        json.dumps(
            json.loads(manifest.read_text()) | {"fingerprint": index_updates._fingerprint(spoilt.parent)}
        )
    )
    assert bw.retrieve("checkout", OUTAGE) == found


def test_a_killed_download_is_cleared_before_the_next_and_a_live_one_is_not(tmp_path, monkeypatch):
    def fail(*_, **__):
        raise OSError(28, os.strerror(28))

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", fail)
    (blobs := tmp_path / "models--a--b/blobs").mkdir(parents=True)
    for blob in ("killed", "live"):
        (blobs / f"{blob}.0123abcd.incomplete").touch()
    with FileLock(tmp_path / ".locks/models--a--b/live.lock"), pytest.raises(OSError, match="No space"):
        download.download("a/b", "model.gguf")
    assert [path.name for path in blobs.iterdir()] == ["live.0123abcd.incomplete"]
