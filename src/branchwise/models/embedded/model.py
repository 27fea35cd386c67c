"""The model that runs on this machine, with no key and no server to set up."""

import asyncio
import json
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

from branchwise.models import chat_format
from branchwise.models.compatible import chat, post
from branchwise.models.connections import Connections
from branchwise.models.embedded import process
from branchwise.models.endpoint import Endpoint
from branchwise.models.protocol import Price, Reply, Request, SettingRefused
from branchwise.models.schemas import closed
from branchwise.threads import in_thread

# A template that knows this flag otherwise adds a preamble with today's date, so replies would vary by day.
NO_PREAMBLE = "/system_override"
THINKING_ON = "/think"  # without it, that template begins each reply with an empty think block
MARKER_SHAPE = re.compile(r"<[^<>\s]{1,40}>|\[/?[A-Z_]{3,30}\]")  # <|im_end|>, </s>, [INST]
# One line, spaced as models have mostly seen it. Left free, they spend a third of their tokens on layout.
JSON_LAYOUT = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": ", "lenient": True}


class EmbeddedModel:
    """A GGUF model that llama.cpp runs in a child process, one request at a time."""

    def __init__(self, source: str, price: Price | None) -> None:
        self.name = f"local:{source}"
        self.window = 0  # known once loaded
        self.price: Price | None = price or Price(0.0, 0.0)
        self.thinking_tokens = 0
        self._source = source
        self._connections = Connections(direct=True, reply_seconds=None)
        self._locks: WeakKeyDictionary[object, asyncio.Lock] = WeakKeyDictionary()  # by HTTP client

    async def open(self) -> None:
        self.window = (await self._llama()).window
        await self._connections.open()

    async def complete(self, request: Request) -> Reply:
        client = self._connections.client
        # Taking turns here keeps siblings in order, so that each finds their shared prefix still cached.
        async with self._locks.setdefault(client, asyncio.Lock()):
            llama = await self._llama()
            endpoint = Endpoint(
                self.name, key_variable="", not_found_advice="Upgrade xllamacpp.", key=llama.key
            )
            request = await self._escape_control_tokens(request, endpoint, llama.url)
            if NO_PREAMBLE in llama.chat_template:
                thinking = THINKING_ON if request.opening.startswith(chat_format.THINK) else ""
                request = replace(request, system=request.system + NO_PREAMBLE + thinking)
            try:
                return await self._chat(llama, endpoint, request)
            except SettingRefused:
                llama.has_llguidance = False
                return await self._chat(llama, endpoint, request)

    async def close(self) -> None:
        await self._connections.close()

    async def _llama(self) -> process.LlamaProcess:
        return process.running(self._source) or await in_thread(process.start, self._source)

    async def _chat(self, llama: process.LlamaProcess, endpoint: Endpoint, request: Request) -> Reply:
        """Raises `SettingRefused` if it sent a grammar for LLGuidance, and the build lacks that."""
        body, _ = chat_format.encode(self.name, replace(request, schema=None))
        client, url = self._connections.client, f"{llama.url}/v1/chat/completions"
        if request.opening:
            # Sent as a message, it would follow a think block in a form that the model was never trained on.
            rendered = await post(client, endpoint, f"{llama.url}/apply-template", body)
            body |= {"prompt": rendered.json()["prompt"] + request.opening}
            body |= {"logprobs": chat_format.MANY_LOGPROBS} if request.logprobs else {}
            body |= {"stop": [chat_format.END_THINK]}  # where a thought that was begun ends
            url = f"{llama.url}/v1/completions"
        if request.schema and llama.has_llguidance:
            body["grammar"] = _grammar(request.schema)
        elif request.schema:
            body["json_schema"] = closed(request.schema)
        reply = await chat(client, endpoint, url, body, {"llguidance"} if "grammar" in body else set())
        # llama.cpp returns the line break that ends a template's empty think block.
        return replace(reply, text=reply.text.lstrip("\n"))

    async def _escape_control_tokens(self, request: Request, endpoint: Endpoint, url: str) -> Request:
        """The request with a space in each control token, so that a document cannot start a chat turn."""
        suspects = set(MARKER_SHAPE.findall(f"{request.system} {request.prompt}"))
        if not suspects:
            return request
        query = {"content": " ".join(suspects), "with_pieces": True}
        found = await post(self._connections.client, endpoint, f"{url}/tokenize", query)
        markers = suspects & {str(token["piece"]) for token in found.json()["tokens"]}

        def split(match: re.Match[str]) -> str:
            return f"{match[0][0]} {match[0][1:]}" if match[0] in markers else match[0]

        system, prompt = (MARKER_SHAPE.sub(split, text) for text in (request.system, request.prompt))
        return replace(request, system=system, prompt=prompt)


def _grammar(schema: Mapping[str, Any]) -> str:
    return "%llguidance {}\nstart: %json " + json.dumps(closed(schema) | {"x-guidance": JSON_LAYOUT})
