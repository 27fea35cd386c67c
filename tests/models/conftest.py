import asyncio
from pathlib import Path

import pytest
from huggingface_hub import try_to_load_from_cache
from models.loopback import KEY, ProviderHandler, opened, serving

from branchwise.models import load_model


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
def small_repo():
    """The name of the smallest real model, which is in the Hugging Face cache once this returns."""
    repo = "HuggingFaceTB/SmolLM2-135M-Instruct"

    async def fetch():
        async with opened(load_model(f"local:{repo}")):
            return repo

    return asyncio.run(fetch())


@pytest.fixture(scope="session")
def small_snapshot(small_repo):
    return Path(try_to_load_from_cache(small_repo, "config.json")).parent


@pytest.fixture(scope="session")
def small_gguf(small_snapshot):
    return next(small_snapshot.parents[1].glob("branchwise/*.gguf"))
