"""With every key set and tracing asked for, only the model that was named is contacted."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from documents import document_builders as build
from models.loopback import QuietHandler, serving
from scripted import anything

FETCHED = ("ggml-org/SmolLM3", "HuggingFaceTB/SmolLM3", "cross-encoder/ms-marco")
EXAMPLES = Path(__file__).parents[2] / "examples"
KEY = "kq3-not-a-real-key"
KEYS = [f"{owner}_API_KEY" for owner in ("OPENAI", "ANTHROPIC", "GEMINI", "GOOGLE", "OLLAMA")]
ADDRESSES = [f"{owner}_BASE_URL" for owner in ("OPENAI", "ANTHROPIC", "GOOGLE_GEMINI", "OLLAMA", "LOGFIRE")]
ADDRESSES += ["OTEL_EXPORTER_OTLP_ENDPOINT", "HF_ENDPOINT", "http_proxy", "https_proxy"]


class EmptyHub(QuietHandler):
    def do_GET(self):
        self.server.seen.append(f"{self.path} {self.headers}")
        self.begin(404, 0, {})

    do_HEAD = do_POST = do_GET


@pytest.fixture
def bystander():
    with serving(EmptyHub) as server:
        yield server


@pytest.fixture
def watched(bystander, tmp_path):
    """Every service's address is the bystander's. Gives the exit statuses and the places tried."""

    def run(allowed, *commands):
        env = {name: os.environ[name] for name in ("PATH", "BRANCHWISE_HOME")}
        env |= dict.fromkeys([*KEYS, "LOGFIRE_TOKEN"], KEY) | dict.fromkeys(ADDRESSES, bystander.url)
        env |= {"HF_HOME": str(tmp_path / "hub"), "OTEL_TRACES_EXPORTER": "otlp", "AI_AGENT": "some-editor"}
        record, script = tmp_path / "record.json", Path(__file__).with_name("watched.py")
        arguments = [str(allowed.server_port), json.dumps(commands, default=str), record]
        subprocess.run([sys.executable, script, *arguments], env=env, check=True, capture_output=True)
        return json.loads(record.read_text()).values()

    return run


def test_only_the_named_server_is_contacted(watched, serve, bystander, tmp_path):
    model, folder = serve(anything), tmp_path / "docs"
    folder.mkdir()
    remote = f'<link rel="stylesheet" href="{bystander.url}"><img src="{bystander.url}"><p>Gasket</p>'
    files = {"a.pdf": build.pdf("Gasket"), "a.pptx": build.pptx(), "a.epub": build.epub()}
    files |= {"a.docx": build.docx(("Normal", "Gasket")), "a.html": remote.encode()}
    for name, content in files.items():
        (folder / name).write_bytes(content)
    statuses, attempts = watched(
        model,
        ["search", "gasket", folder],
        ["ask", "What cracked?", folder, *model.flags],
        ["diagnose", "checkout latency spiked at 14:32 UTC", EXAMPLES / "incidents/checkout"],
        ["export", "--format", "html"],
        ["solve", "game24", "4", "9", "10", "13", "--model", "none"],
        ["eval", EXAMPLES / "golden/outage.jsonl", "--limit", "1", "--method", "rag", *model.flags],
    )
    assert set(statuses) <= {0, 1}
    assert attempts == [f"127.0.0.1:{model.server_port}"]
    assert bystander.seen == []


def test_the_default_model_asks_for_its_files_and_reports_nothing(watched, bystander):
    statuses, attempts = watched(bystander, ["ask", "Why did checkout fail?", EXAMPLES / "outage"])
    assert (statuses, attempts) == ([3], [f"127.0.0.1:{bystander.server_port}"])
    assert bystander.seen
    for request in bystander.seen:
        assert any(repo in request for repo in FETCHED), request
        assert not any(word in request for word in (KEY, "checkout", "agent/"))
