"""A server on 127.0.0.1 that answers as each provider does, and remembers what it was sent."""

import asyncio
import json
import threading
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple

KEY = "sk-test-0123456789"
SCHEMA = {
    "type": "object",
    "properties": {"colour": {"type": "string", "enum": ["red", "blue"]}},
    "required": ["colour"],
}
RIVALS = [{"token": "Yes", "logprob": -0.1, "bytes": []}, {"token": "No", "logprob": -2.5, "bytes": []}]
LOGPROBS = [RIVALS[0] | {"top_logprobs": RIVALS}]


class Seen(NamedTuple):
    path: str
    headers: dict[str, str]
    body: dict[str, Any]


@dataclass
class Say:
    """A completion of 30 tokens in, 10 of them cached, and 7 out, 5 of them thinking."""

    text: str = "Yes"
    finish: str = "stop"


@dataclass
class Raw:
    status: int
    body: Any
    headers: dict[str, str] = field(default_factory=dict)


def failure(status, message, headers=None, **details):
    return Raw(status, {"error": {"code": status, "message": message, **details}}, headers or {})


def as_bedrock_sends_it(step):
    """Its errors are a bare message, with their kind in a header."""
    match step.body:
        case {"error": {"message": message} as error}:
            kind = {"x-amzn-errortype": str(error.get("type") or error["code"])}
            details = f" {json.dumps(error['details'])}".replace('"', "") if "details" in error else ""
            return Raw(step.status, {"message": message + details}, step.headers | kind)
    return step


def chat_completion(say, asked):
    refused = say.finish == "refusal"
    choice = {
        "index": 0,
        "message": {"role": "assistant", "refusal" if refused else "content": say.text},
        "finish_reason": "stop" if refused else say.finish,
        "logprobs": {"content": LOGPROBS} if asked.get("logprobs") else None,
    }
    usage = {"prompt_tokens": 30, "completion_tokens": 7, "total_tokens": 37}
    return {"id": "c", "object": "chat.completion", "created": 1, "choices": [choice], "usage": usage}


def openai_response(say, asked):
    part = {"type": "output_text", "text": say.text, "annotations": []}
    if asked.get("top_logprobs"):
        part["logprobs"] = LOGPROBS
    if say.finish == "refusal":
        part = {"type": "refusal", "refusal": say.text}
    cut = say.finish == "length"
    return {
        "id": "r",
        "object": "response",
        "created_at": 1,
        "status": "incomplete" if cut else "failed" if say.finish == "error" else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if cut else None,
        "output": [{"type": "message", "id": "m", "role": "assistant", "content": [part]}]
        if say.text
        else [],
        "usage": {
            "input_tokens": 30,
            "input_tokens_details": {"cached_tokens": 10},
            "output_tokens": 7,
            "output_tokens_details": {"reasoning_tokens": 5},
            "total_tokens": 37,
        },
    }


def anthropic_message(say, _):
    thought = {"type": "thinking", "thinking": "Hmm.", "signature": "s"}
    return {
        "id": "m",
        "type": "message",
        "role": "assistant",
        "content": [thought, {"type": "text", "text": say.text}] if say.text else [thought],
        "stop_reason": {"stop": "end_turn", "length": "max_tokens", "refusal": "refusal"}.get(
            say.finish, "schema_enforcement_failed"
        ),
        "usage": {"input_tokens": 20, "cache_read_input_tokens": 10, "output_tokens": 7},
    }


def gemini_content(say, _):
    candidate = {
        "content": {"role": "model", "parts": [{"text": "Hmm.", "thought": True}, {"text": say.text}]},
        "finishReason": {"stop": "STOP", "length": "MAX_TOKENS", "refusal": "SAFETY"}.get(
            say.finish, "LANGUAGE"
        ),
    }
    usage = {
        "promptTokenCount": 30,
        "cachedContentTokenCount": 10,
        "candidatesTokenCount": 2,
        "thoughtsTokenCount": 5,
    }
    return {"candidates": [candidate], "usageMetadata": usage}


def bedrock_converse(say, _):
    thought = {"reasoningContent": {"reasoningText": {"text": "Hmm.", "signature": "s"}}}
    reasons = {"stop": "end_turn", "length": "max_tokens", "refusal": "guardrail_intervened"}
    return {
        "output": {"message": {"role": "assistant", "content": [thought, {"text": say.text}]}},
        "stopReason": reasons.get(say.finish, "malformed_model_output"),
        "usage": {"inputTokens": 20, "cacheReadInputTokens": 10, "outputTokens": 7, "totalTokens": 37},
    }


DIALECTS = {
    "/v1/chat/completions": chat_completion,
    "/v1/responses": openai_response,
    "/v1/messages": anthropic_message,
    ":generateContent": gemini_content,
    ":rawPredict": anthropic_message,
    "/converse": bedrock_converse,
}


class QuietHandler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        """The default writes each request to stderr."""

    def begin(self, status, length, headers):
        self.send_response(status)
        for name, value in {"content-length": str(length), **headers}.items():
            self.send_header(name, value)
        self.end_headers()


class ProviderHandler(QuietHandler):
    def do_GET(self):
        self.answer_query(None)

    def answer_query(self, content):
        """A query is a request for no completion: for a token, or about a model."""
        self.server.queries.append(self.path)
        route = self.server.routes.get(self.path)
        self.respond(route(content) if route else Raw(404, "404 page not found"))

    def do_POST(self):
        content = self.rfile.read(int(self.headers["content-length"]))
        if self.path.startswith(("/api/", "/token")):
            self.answer_query(content)
            return
        asked = json.loads(content)
        path = self.path.partition("?")[0]
        self.server.seen.append(Seen(path, {k.lower(): v for k, v in self.headers.items()}, asked))
        step = self.server.script.pop(0) if self.server.script else Say()
        if step == "hang":
            self.server.stopping.wait()
        if step in ("hang", "drop"):
            return
        if isinstance(step, Raw) and path.endswith("/converse"):
            step = as_bedrock_sends_it(step)
        if isinstance(step, Say):
            write = next(write for route, write in DIALECTS.items() if path.endswith(route))
            step = Raw(200, write(step, asked) | {"model": asked.get("model")})
        self.respond(step)

    def respond(self, step):
        content = (step.body if isinstance(step.body, str) else json.dumps(step.body)).encode()
        self.begin(step.status, len(content), {"content-type": "application/json", **step.headers})
        self.wfile.write(content)


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = []  # what to do with the next requests
        self.seen = []
        self.routes = {"/token": lambda _: Raw(200, {"access_token": KEY, "expires_in": 3600})}
        self.queries = []
        self.stopping = threading.Event()


@contextmanager
def serving(handler):
    with Server(handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield server
        finally:
            server.stopping.set()
            server.shutdown()


@asynccontextmanager
async def opened(model):
    await model.open()
    try:
        yield model
    finally:
        await model.close()


async def complete_async(model, request):
    async with opened(model):
        return await model.complete(request)


def complete(model, request):
    return asyncio.run(complete_async(model, request))
