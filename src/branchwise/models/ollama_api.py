"""Asks Ollama's own API what its chat-completions API does not tell: a model's window, and if it thinks."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit

from branchwise.errors import InputError
from branchwise.models.connections import REPLY_SECONDS

if TYPE_CHECKING:
    import httpx2

CLOUD_HOST = "ollama.com"
CHAT_ROUTE = "/v1/chat/completions"
SMALLEST_WINDOW = 4096  # Ollama's default on a machine with less than 24 GiB of GPU memory
QUERY_SECONDS = 5


class ModelInfo(NamedTuple):
    window: int | None  # None if the server did not say
    always_thinks: bool


class OllamaApi:
    """The API beside the chat-completions URL `chat_url`. A query that fails counts as an empty answer."""

    def __init__(self, client: "httpx2.AsyncClient", chat_url: str, headers: Mapping[str, str]) -> None:
        self._client = client
        self._chat_url = chat_url
        self._headers = headers

    async def is_ollama(self) -> bool:
        if CHAT_ROUTE not in self._chat_url:
            return False
        return is_cloud(self._chat_url) or isinstance((await self._query("ps")).get("models"), list)

    async def describe(self, name: str) -> ModelInfo:
        """What the server tells of a model. Has it loaded if need be, since its window is decided then."""
        shown = await self._query("show", {"model": name})
        if shown.get("remote_host") or is_cloud(self._chat_url, name):
            window = _trained_window(shown)  # the cloud gives each model all of it
        elif not (window := await self._loaded_window(name)):
            await self._query("generate", {"model": name, "stream": False}, REPLY_SECONDS)  # has no prompt
            window = await self._loaded_window(name)
        return ModelInfo(window, _always_thinks(shown))

    async def _loaded_window(self, name: str) -> int | None:
        names = (name.lower(), f"{name.lower()}:latest")
        loaded = (await self._query("ps")).get("models")
        for model in loaded if isinstance(loaded, list) else ():
            match model:
                case {"name": str(tag), "context_length": int(window)} if tag.lower() in names and window > 0:
                    return window
        return None

    async def _query(self, route: str, body: object = None, seconds: float = QUERY_SECONDS) -> dict[str, Any]:
        import httpx2

        method, url = "POST" if body else "GET", self._chat_url.replace(CHAT_ROUTE, f"/api/{route}")
        try:
            response = await self._client.request(
                method, url, json=body, headers=self._headers, timeout=seconds
            )
            answer = response.raise_for_status().json()
        except (httpx2.HTTPError, httpx2.InvalidURL, ValueError, RecursionError):
            return {}  # a real fault recurs in the first completion, which reports it
        return answer if isinstance(answer, dict) else {}


def is_cloud(url: str, name: str = "") -> bool:
    """Whether the model runs in Ollama's cloud, reached directly or through a local server."""
    return name.endswith(("-cloud", ":cloud")) or urlsplit(url).hostname == CLOUD_HOST


def assumed_window() -> int:
    """The window of a server that does not tell: `OLLAMA_CONTEXT_LENGTH`, or else the smallest default."""
    try:
        return max(int(os.environ.get("OLLAMA_CONTEXT_LENGTH") or 0), 0) or SMALLEST_WINDOW
    except ValueError:
        raise InputError("OLLAMA_CONTEXT_LENGTH must be a number of tokens.") from None


def _trained_window(shown: Mapping[str, Any]) -> int | None:
    match shown:
        case {"model_info": {"general.architecture": architecture} as info}:
            window = info.get(f"{architecture}.context_length")
            return window if isinstance(window, int) and window > 0 else None
    return None


def _always_thinks(shown: Mapping[str, Any]) -> bool:
    match shown:
        case {"thinking": {"values": [_, *_] as levels}}:
            return False not in levels
        case {"details": {"family": family}}:  # a server too old to list the levels
            return bool(family == "gptoss")
    return False
