"""Any OpenAI-compatible chat-completions server, over plain HTTP: an SDK takes seconds to import."""

import json
from collections.abc import Set
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from branchwise.models import wire
from branchwise.models.connections import Connections, is_loopback, read_key, split_url
from branchwise.models.failures import Failure
from branchwise.models.peer import Peer
from branchwise.models.protocol import Price, Reply, Request

if TYPE_CHECKING:
    import httpx2

KEY_VARIABLE = "BRANCHWISE_API_KEY"
ASSUMED_WINDOW = 32_768  # a server with less says so when a prompt overflows
ROUTE = "/chat/completions"


class CompatibleModel:
    def __init__(self, name: str, base_url: str, price: Price | None) -> None:
        self.name = name
        self.window = ASSUMED_WINDOW
        self.price = price
        self.thinking_tokens = 0
        self._url, address = _locate(base_url)
        self.address: str | None = address  # two servers may give one name to different models
        self._connections = Connections(direct=is_loopback(urlsplit(self._url).hostname))
        self._peer = Peer(
            label=f"{name} at {address}",
            key_variable=KEY_VARIABLE,
            if_missing="Check the model's name, and the base URL: it usually ends in /v1.",
        )

    async def open(self) -> None:
        self._peer.key = read_key(self._peer.key_variable)
        await self._connections.open()

    async def complete(self, request: Request) -> Reply:
        reply = await chat(self._connections.client, self._peer, self._url, *self._encode(request))
        if wire.was_spent_thinking(reply):
            self.thinking_tokens = wire.thinking_room(self.window)
        return reply

    async def close(self) -> None:
        await self._connections.close()

    def _encode(self, request: Request) -> tuple[wire.Json, Set[str]]:
        return wire.encode(self.name, request, self._peer.refused)


async def chat(
    client: "httpx2.AsyncClient", peer: Peer, url: str, body: wire.Json, sent: Set[str] = frozenset()
) -> Reply:
    response = await post(client, peer, url, body)
    if not response.is_success:
        return peer.reply_in(Failure(response.status_code, response.text, response.headers), sent)
    try:
        completion = json.loads(response.text)
        if not (error := wire.error_inside(completion)):
            return wire.decode(completion)
    except wire.GARBLED:
        raise peer.lost(ValueError(f"not a whole chat completion: {response.text}")) from None
    return peer.reply_in(Failure(wire.status_of(error), json.dumps(error)), sent)


async def post(client: "httpx2.AsyncClient", peer: Peer, url: str, body: wire.Json) -> "httpx2.Response":
    import httpx2

    headers = {"content-type": "application/json"}
    if peer.key:
        headers["authorization"] = f"Bearer {peer.key}"
    content = wire.sendable(json.dumps(body, ensure_ascii=False))
    try:
        return await client.post(url, content=content, headers=headers)
    except (httpx2.RequestError, httpx2.InvalidURL) as error:
        raise peer.lost(error) from None


def _locate(base_url: str) -> tuple[str, str]:
    """The URL to post to, and an address for messages, free of the credentials that a URL can hold."""
    parts = split_url(base_url, "The base URL")
    base = parts.path.rstrip("/").removesuffix(ROUTE)
    return parts._replace(path=base + ROUTE).geturl(), parts.netloc.rpartition("@")[2] + base
