"""Every port is on loopback unless told otherwise, and needs its token."""

import httpx2
import pytest
from background import serving

import branchwise as bw
from branchwise.server.access import Port, new_app


@pytest.fixture(scope="module", params=[False, True], ids=["api", "browser"])
def server(request):
    with Port(token="open&sesame") as port, httpx2.Client(base_url=port.url, trust_env=False) as client:
        app = new_app(port, in_browser=request.param)
        app.get("/")(lambda: "inside")
        with serving(app, port):
            yield port, client, request.param


@pytest.mark.parametrize("path", ["/", "/openapi.json", "/nowhere"])
@pytest.mark.parametrize("offered", [b"", b"Bearer", b"Bearer open", b"Basic open&sesame", b"Bearer \xe9"])
def test_nothing_is_served_without_the_token(server, path, offered):
    _, client, _ = server
    reply = client.get(path, headers={"Authorization": offered})
    assert (reply.status_code, reply.headers["WWW-Authenticate"]) == (401, "Bearer")


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:1", 200), ("[::1]:80", 200), ("127.0.0.1", 200), ("localhost.example", 403), ("a:b:c", 403)],
)
def test_the_token_opens_it_only_under_a_local_name(server, host, status):
    port, client, _ = server
    reply = client.get("/", headers={"Authorization": f"Bearer {port.token}", "Host": host})
    assert reply.status_code == status


def test_a_link_opens_only_an_app_for_browsers(server):
    port, client, in_browser = server
    assert port.url.startswith("http://127.0.0.1:")
    assert client.get(port.link()).status_code == (200 if in_browser else 401)


@pytest.mark.parametrize("path", ["/docs", "/redoc"])
def test_there_are_no_pages_that_load_from_a_cdn(server, path):
    port, client, _ = server
    assert client.get(path, headers={"Authorization": f"Bearer {port.token}"}).status_code == 404


def test_the_token_is_the_users_or_else_new_each_time(monkeypatch):
    monkeypatch.setenv("BRANCHWISE_TOKEN", " ")
    with Port() as first, Port() as second:
        assert first.made_token
        assert first.token != second.token
    monkeypatch.setenv("BRANCHWISE_TOKEN", "mine\n")
    with Port() as port:
        assert (port.token, port.made_token) == ("mine", False)


def test_a_port_that_cannot_be_had_is_explained():
    with Port() as taken, pytest.raises(bw.InputError, match=f"Cannot listen on port {taken.number}"):
        Port(taken.number)
    with pytest.raises(bw.InputError, match="0 to 65535"):
        Port(70000)
