"""An OpenAI-compatible server on 127.0.0.1 whose replies a test writes."""

import json
import re
import sys
import threading
import zlib
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HANG = object()


@dataclass
class Asked:
    number: int  # from 1
    model: str
    prompt: str
    schema: dict | None
    body: dict

    @property
    def fields(self):
        return (self.schema or {}).get("properties", {})


@dataclass
class Said:
    text: str
    finish: str = "stop"
    input_tokens: int | None = None  # by default, one for every four characters
    output_tokens: int | None = None
    logprobs: list | None = None


@dataclass
class Refused:
    status: int
    message: str = "no"
    headers: dict = field(default_factory=dict)


class ScriptedServer(ThreadingHTTPServer):
    """`script` takes an `Asked`, and returns text, a dict for JSON, a `Said`, a `Refused` or `HANG`."""

    request_queue_size = 128

    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.asked = []
        self.tokens = 0
        self.closing = threading.Event()
        self.lock = threading.Lock()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.options = {"model": "scripted", "base_url": self.url}
        self.flags = ["--model", "scripted", "--base-url", self.url]
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # a run that ends hangs up
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        prompt = "\n".join(message["content"] for message in body["messages"])
        schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
        with server.lock:
            server.asked.append(asked := Asked(len(server.asked) + 1, body["model"], prompt, schema, body))
        match said := server.script(asked):
            case Refused():
                self._send(said.status, {"error": {"message": said.message}}, said.headers)
            case Said():
                self._complete(asked, said)
            case str() | dict():
                self._complete(asked, Said(said if isinstance(said, str) else json.dumps(said)))
            case _:
                assert said is HANG
                server.closing.wait()

    def _complete(self, asked, said):
        read = said.input_tokens or len(asked.prompt) // 4 + 1
        written = said.output_tokens or min(len(said.text) // 4 + 1, asked.body["max_tokens"])
        with self.server.lock:
            self.server.tokens += read + written
        message = {"role": "assistant", "refusal" if said.finish == "refusal" else "content": said.text}
        choice = {"message": message, "finish_reason": said.finish, "logprobs": {"content": said.logprobs}}
        self._send(200, {"choices": [choice], "usage": {"prompt_tokens": read, "completion_tokens": written}})

    def _send(self, status, body, headers=()):
        content = json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"content-length": len(content), **dict(headers)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


def filled(schema, number):
    """Some value of that schema. Texts differ from one `number` to the next."""
    if "enum" in schema:
        return schema["enum"][0]
    match schema.get("type"):
        case "object":
            fields = schema.get("properties", {})
            return {name: filled(each, f"{number} {name}") for name, each in fields.items()}
        case "array":
            return [filled(schema["items"], f"{number} {n}") for n in range(schema.get("minItems", 2))]
        case "integer" | "number":
            return schema.get("minimum", 1)
        case "boolean":
            return True
    return filled(schema["anyOf"][0], number) if "anyOf" in schema else f"text {number}"


def quote_of(asked, words=""):
    """A quote of the first line of evidence that has these words, or None."""
    for label, text in re.findall(
        r"^\[(p\d+)\] .*\n((?:(?!\[p\d+\] |</evidence>).*\n)*)", asked.prompt, re.MULTILINE
    ):
        if line := next((each for each in text.splitlines() if words in each and each.strip("# ")), None):
            return {"passage": label, "text": words or line}
    return None


def _answering(asked, reply):
    """Where an answer needs quotes, these are real, and the answer is the first option if there are any."""
    if "sentences" not in asked.fields or not (quote := quote_of(asked)):
        return reply
    posed = asked.prompt.rpartition("Question: ")[2]
    option = re.search(r"^- h1 \(open\): (.*)", posed, re.MULTILINE) or re.match(r".*\n- (.*)", posed)
    answer = option[1] if option else quote["text"]
    reply |= {
        "answer": answer,
        "sentences": [{"text": quote["text"], "quotes": [quote], "inferred": False}],
        "gap": "",
    }
    finding = {
        "id": "h1",
        "part": "",
        "answer": answer,
        "reason": "It came first.",
        "quotes": [quote],
        "standing": "open",
        "probability": 0.5,
    }
    return reply | ({"hypotheses": [finding], "conflicts": []} if "hypotheses" in reply else {})


def anything(asked):
    """A model that knows nothing, but always replies in the form asked for."""
    return _answering(asked, filled(asked.schema or {}, asked.number))


def steady(asked):
    """`anything`, but with the same reply to the same prompt, whenever it comes."""
    return _answering(asked, filled(asked.schema or {}, zlib.crc32(asked.prompt.encode())))
