import os

import pytest
from hypothesis import settings
from scripted import ScriptedServer

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Every test gets an empty home, and none of the developer's settings or keys."""
    for name in list(os.environ):
        if name.startswith("BRANCHWISE_") or name.endswith(("_API_KEY", "_BASE_URL")):
            monkeypatch.delenv(name)
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("BRANCHWISE_HOME", str(folder))
    return folder


@pytest.fixture
def serve():
    """Starts a scripted model: `bw.solve(problem, **serve(script).options)`."""
    servers = []

    def start(script):
        servers.append(ScriptedServer(script))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()
