import asyncio
from pathlib import Path

import pytest
from huggingface_hub import snapshot_download
from models.loopback import KEY, ProviderHandler, opened, serving

from branchwise.models import load_model

SMALL_REPO = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture
def server(home, monkeypatch):
    """Every provider points at this server, with a key."""
    with serving(ProviderHandler) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        for provider in ("ANTHROPIC", "GOOGLE_GEMINI", "OLLAMA"):
            monkeypatch.setenv(f"{provider}_BASE_URL", server.url)
        for owner in ("OPENAI", "ANTHROPIC", "GEMINI", "OLLAMA", "BRANCHWISE"):
            monkeypatch.setenv(f"{owner}_API_KEY", KEY)
        monkeypatch.delenv("OLLAMA_CONTEXT_LENGTH", raising=False)
        yield server


@pytest.fixture(scope="session")
def small_snapshot():
    """The smallest real model's files, as its publisher has them."""
    return Path(snapshot_download(SMALL_REPO, allow_patterns=["config.json", "tokenizer*.json", "model.*"]))


@pytest.fixture(scope="session")
def small_repo(small_snapshot):
    """That model's name, once it is converted."""

    async def fetch():
        async with opened(load_model(f"local:{SMALL_REPO}")):
            return SMALL_REPO

    return asyncio.run(fetch())


@pytest.fixture(scope="session")
def small_gguf(small_repo, small_snapshot):
    return next(small_snapshot.parents[1].glob("branchwise/*.gguf"))
