"""Ollama: a compatible server at a usual address, with a small window."""

import os
from collections.abc import Set

from branchwise.errors import InputError
from branchwise.models import wire
from branchwise.models.compatible import CompatibleModel
from branchwise.models.connections import split_url
from branchwise.models.protocol import Price, Request

URL_VARIABLE = "OLLAMA_BASE_URL"
USUAL_URL = "http://localhost:11434"
LEAST_WINDOW = 4096  # whatever the model could take; it cuts a longer prompt in silence


class OllamaModel(CompatibleModel):
    def __init__(self, name: str, price: Price | None) -> None:
        url = split_url(os.environ.get(URL_VARIABLE) or USUAL_URL, URL_VARIABLE)
        url = url._replace(path=url.path.rstrip("/").removesuffix("/v1") + "/v1")
        in_cloud = name.endswith(("-cloud", ":cloud")) or url.hostname == "ollama.com"
        super().__init__(f"ollama:{name}", url.geturl(), price or (None if in_cloud else Price(0.0, 0.0)))
        self.address = None  # its name alone finds it again
        self.window = _window()
        self._tag = name
        self._peer.key_variable = "OLLAMA_API_KEY"
        self._peer.if_missing = "Check the model's name, and fetch it with `ollama pull`."
        if in_cloud:  # which takes a schema, but holds no model to it
            self._peer.refused.add("json_schema")
        # The window has little room for thinking, so that is turned off where it can be.
        self._always_thinks = name.startswith("gpt-oss")
        self.thinking_tokens = wire.thinking_room(self.window) if self._always_thinks else 0
        if self._always_thinks:
            self._peer.refused |= {"temperature", "logprobs"}

    def _encode(self, request: Request) -> tuple[wire.Json, Set[str]]:
        return wire.encode(self._tag, request, self._peer.refused, "low" if self._always_thinks else "none")


def _window() -> int:
    """A request cannot set it, so this reads the variable by which the server is given more."""
    try:
        return max(int(os.environ.get("OLLAMA_CONTEXT_LENGTH") or 0), 0) or LEAST_WINDOW
    except ValueError:
        raise InputError("OLLAMA_CONTEXT_LENGTH must be a number of tokens.") from None
