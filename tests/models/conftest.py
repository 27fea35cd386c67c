import asyncio
import json
import os
import socket
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from huggingface_hub import snapshot_download
from models.loopback import KEY, ProviderHandler, opened, serving

from branchwise.models import load_model

SMALL_REPO = "HuggingFaceTB/SmolLM2-135M-Instruct"

# No SDK may look for credentials at a cloud's metadata address. Google's reads this when it is imported.
os.environ |= {"AWS_EC2_METADATA_DISABLED": "true", "NO_GCE_CHECK": "true"}


@pytest.fixture(scope="session")
def private_key():
    key = rsa.generate_private_key(65537, 1024)  # short, since each load checks it
    pem = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return pem.decode()


@pytest.fixture
def loopback_only(monkeypatch):
    """Stops any look-up of another host, and fails the test that tried."""
    resolve, others = socket.getaddrinfo, []

    def guarded(host, *arguments, **options):
        if host not in ("127.0.0.1", b"127.0.0.1"):
            others.append(host)
            raise socket.gaierror(f"{host} is not this machine")
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    yield
    assert not others


@pytest.fixture
def server(home, loopback_only, private_key, monkeypatch):
    """Every provider points at this server, with made-up credentials and none of the developer's."""
    for name in list(os.environ):
        is_providers = name.startswith(("AWS_", "AZURE_", "GOOGLE_", "GCLOUD_", "OLLAMA_"))
        if (is_providers and name != "AWS_EC2_METADATA_DISABLED") or name.endswith("_CUSTOM_HEADERS"):
            monkeypatch.delenv(name)
    with serving(ProviderHandler) as server:
        account = {
            "type": "service_account",
            "project_id": "shop",
            "client_email": "tests@shop.example",
            "private_key": private_key,
            "token_uri": f"{server.url}/token",
        }
        (home / "account.json").write_text(json.dumps(account))
        hosts = ("ANTHROPIC", "GOOGLE_GEMINI", "GOOGLE_VERTEX", "OLLAMA")
        owners = ("OPENAI", "ANTHROPIC", "GEMINI", "AZURE_OPENAI", "OLLAMA", "BRANCHWISE")
        variables = {
            **{f"{host}_BASE_URL": server.url for host in hosts},
            **{f"{owner}_API_KEY": KEY for owner in owners},
            **dict.fromkeys(
                ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "CLOUDSDK_CONFIG"), home / "none"
            ),
            "OPENAI_BASE_URL": f"{server.url}/v1",
            "AZURE_OPENAI_ENDPOINT": server.url,
            "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": server.url,
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": KEY,
            "AWS_REGION": "eu-west-1",
            "GOOGLE_APPLICATION_CREDENTIALS": home / "account.json",
            "no_proxy": "127.0.0.1",
        }
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))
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
