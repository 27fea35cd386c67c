"""Any OpenAI-compatible chat-completions server, over plain HTTP: an SDK takes seconds to import."""

import json
from typing import TYPE_CHECKING

from branchwise.models import wire
from branchwise.models.connections import Connections, is_loopback, read_key, split_url
from branchwise.models.failures import Failure, Peer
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
        self.address = address  # two servers may give one name to different models
        self._connections = Connections(direct=is_loopback(base_url))
        self._peer = Peer(
            label=f"{name} at {address}",
            key_variable=KEY_VARIABLE,
            if_missing="Check the model's name, and the base URL: it usually ends in /v1.",
        )

    async def open(self) -> None:
        self._peer.key = read_key(KEY_VARIABLE)
        await self._connections.open()

    async def complete(self, request: Request) -> Reply:
        body, sent = wire.encode(self.name, request, self._peer.refused)
        reply = await chat(self._connections.client, self._peer, self._url, body, sent)
        if wire.was_spent_thinking(reply):
            self.thinking_tokens = wire.thinking_room(self.window)
        return reply

    async def close(self) -> None:
        await self._connections.close()


async def chat(
    client: "httpx2.AsyncClient", peer: Peer, url: str, body: wire.Json, sent: frozenset[str] = frozenset()
) -> Reply:
    reply = await post(client, peer, url, body, sent)
    try:
        return wire.decode(reply)
    except (LookupError, TypeError, AttributeError):
        raise peer.lost(ValueError(f"not a chat completion: {json.dumps(reply)}")) from None


async def post(
    client: "httpx2.AsyncClient", peer: Peer, url: str, body: wire.Json, sent: frozenset[str] = frozenset()
) -> wire.Json:
    import httpx2

    headers = {"content-type": "application/json"}
    if peer.key:
        headers["authorization"] = f"Bearer {peer.key}"
    content = wire.sendable(json.dumps(body, ensure_ascii=False))
    try:
        response = await client.post(url, content=content, headers=headers)
    except httpx2.RequestError as error:
        raise peer.lost(error) from None
    if not response.is_success:
        raise peer.classify(Failure(response.status_code, response.text, response.headers), sent)
    try:
        reply = dict(json.loads(response.text))
    except (ValueError, TypeError):
        raise peer.lost(ValueError(f"not a JSON object: {response.text}")) from None
    if error_inside := reply.get("error"):  # gateways send their 200 before the model has failed
        code = error_inside.get("code") if isinstance(error_inside, dict) else None
        raise peer.classify(Failure(code if isinstance(code, int) else 502, response.text), sent)
    return reply


def _locate(base_url: str) -> tuple[str, str]:
    """The URL to post to, and an address for messages, free of the credentials that a URL can hold."""
    parts = split_url(base_url, "The base URL")
    base = parts.path.rstrip("/").removesuffix(ROUTE)
    return parts._replace(path=base + ROUTE).geturl(), parts.netloc.rpartition("@")[2] + base
