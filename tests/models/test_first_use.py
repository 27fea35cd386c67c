"""Fetching and converting, against a loopback stand-in for Hugging Face and an empty cache."""

import io
import json
import os
import subprocess
import sys
import time

import pytest
from models.loopback import QuietHandler, serving
from rich.console import Console
from rich.live import Live

from branchwise.models import progress_to
from branchwise.models.embedded.progress import ProgressStep

OPEN = "import asyncio, sys, branchwise.models as m; asyncio.run(m.load_model(sys.argv[1]).open())"
WEIGHTS = "model.safetensors"


class HubHandler(QuietHandler):
    def do_HEAD(self):
        path = self.server.files / self.path.rpartition("/")[2]
        named = self.path.split("/")[-2]
        commit = self.server.commit if named == "main" else named
        self.begin(200, path.stat().st_size, {"etag": path.stem, "x-repo-commit": commit})
        return path

    def do_GET(self):
        self.server.seen.append(self.path.rpartition("/")[2])
        if self.server.refused in self.path:
            self.begin(403, 0, {})
        elif self.path.startswith("/api/"):
            files = [
                {"type": "file", "path": path.name, "size": 1, "oid": "a"}
                for path in self.server.files.iterdir()
            ]
            listing = json.dumps(files if "/tree/" in self.path else {}).encode()
            self.begin(200, len(listing), {})
            self.wfile.write(listing)
        elif (path := self.do_HEAD()).stem == "model" and self.server.script:
            if self.server.script.pop() == "hang":
                self.server.stopping.wait()
            self.wfile.write(b"only the start")
        else:
            with path.open("rb") as file:
                self.connection.sendfile(file)


@pytest.fixture
def hub():
    with serving(HubHandler) as server:
        server.commit, server.refused = "a" * 40, "no/repository"
        yield server


@pytest.fixture
def start(hub, tmp_path):
    """Opens the model in a new process."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    env = inherited | {"HF_ENDPOINT": hub.url, "HF_HOME": str(tmp_path / "cache"), "no_proxy": "127.0.0.1"}
    return lambda name="local:some/model": subprocess.Popen(
        [sys.executable, "-c", OPEN, name], env=env, stderr=subprocess.PIPE, text=True
    )


def stderr_of(child, status=0):
    _, said = child.communicate(timeout=120)
    assert child.returncode == status, said
    return said


@pytest.mark.real_model
def test_a_killed_download_then_two_racing_processes_then_no_network(hub, start, small_snapshot, tmp_path):
    hub.files, hub.script, hub.refused = small_snapshot, ["hang"], "ggml-org"
    with start("local") as killed:
        while hub.script and killed.poll() is None:
            time.sleep(0.02)
        killed.kill()
    assert list(tmp_path.rglob("*.incomplete"))

    hub.seen.clear()
    hub.commit = "b" * 40  # its owner has edited the repository meanwhile
    said = "".join(map(stderr_of, [start("local"), start("local")]))
    assert hub.seen.count(WEIGHTS) == 1
    assert said.count("Downloading the model (0.3 GB, once) [####################] 100%") == 1
    assert said.count("Quantising the model (once) [####################] 100%") == 1
    assert not [*tmp_path.rglob("*.incomplete"), *tmp_path.rglob("*.draft")]
    large = [path for path in tmp_path.rglob("*") if path.stat().st_size > 1e7]
    assert [path.suffix for path in large] == [".gguf"]

    hub.shutdown()
    hub.server_close()
    assert stderr_of(start("local")) == ""


def test_the_default_model_comes_as_a_ready_gguf_where_there_is_one(hub, start, tmp_path):
    (files := tmp_path / "files").mkdir()
    for build in ("f16", "Q4_K_M", "Q8_0"):
        (files / f"SmolLM3-{build}.gguf").write_text("Not a model.")
    hub.files = files
    assert "could not load" in stderr_of(start("local"), status=1)
    [fetched] = (tmp_path / "cache").rglob("*.gguf")
    assert fetched.match("models--ggml-org--SmolLM3-3B-GGUF/snapshots/*/SmolLM3-Q4_K_M.gguf")


def test_a_download_whose_connection_drops_is_carried_through(hub, start, tmp_path):
    (files := tmp_path / "files").mkdir()
    (files / "model.gguf").write_text("Not a model, but all of it arrives.")
    hub.files, hub.script = files, ["drop"]
    assert "fetched again if you delete it" in stderr_of(start(), status=1)
    [fetched] = (tmp_path / "cache").rglob("model.gguf")
    assert (fetched.read_bytes(), hub.script) == ((files / "model.gguf").read_bytes(), [])


def test_an_unconvertible_model_is_refused_before_its_weights_are_fetched(hub, start, tmp_path):
    hub.files = tmp_path
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    (tmp_path / WEIGHTS).write_text("weights")
    assert "Name a GGUF build" in stderr_of(start(), status=1)
    assert WEIGHTS not in hub.seen


def test_a_listener_takes_progress_off_stderr(capsys):
    heard = []
    with progress_to(lambda *report: heard.append(report)):
        step = ProgressStep("Fetching")
    for fraction in (0, 0.001, 0.5, 1):
        step.reach(fraction)
    assert heard == [("Fetching", 0), ("Fetching", 0.5), ("Fetching", 1)]
    assert not capsys.readouterr().err


def test_under_a_live_display_progress_is_a_few_whole_lines():
    screen = io.StringIO()
    with Live("tree", console=Console(file=screen, force_terminal=True), auto_refresh=False):
        step = ProgressStep("Fetching")
        for done in range(101):
            step.reach(done / 100)
    assert screen.getvalue().count("Fetching") == 11
