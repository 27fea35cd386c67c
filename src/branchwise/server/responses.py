"""HTTP responses for a search: one JSON document, server-sent events, or an error."""

import asyncio
import json
import logging
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterable
from contextlib import aclosing
from typing import Any

from fastapi import Response
from fastapi.sse import format_sse_event
from starlette.types import Receive, Scope, Send

from branchwise.errors import InputError, ModelError, RetrieverError, StorageError
from branchwise.files import well_formed
from branchwise.masking import mask
from branchwise.search.result import Result
from branchwise.server.access import error_body
from branchwise.server.limits import SearchRefused
from branchwise.server.progress import ProgressUpdate, StartSearch, follow

EVENT_STREAM = "text/event-stream"
STREAM_HEADERS = [
    (b"content-type", b"text/event-stream; charset=utf-8"),
    (b"cache-control", b"no-cache"),
    (b"x-accel-buffering", b"no"),
]
NO_RETRY = {"x-should-retry": "false"}  # OpenAI's clients would pay for the whole search twice more

logger = logging.getLogger(__name__)


class Stopping(Exception):
    """The server was told to stop while a search was under way."""


class CancellableResponse(Response, ABC):
    """A response that does its work while it is being sent, and cancels it if the client disconnects."""

    _has_begun = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def cancel_on_disconnect() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass
            work.cancel()

        work = asyncio.create_task(self._respond(scope, receive, send))
        watch = asyncio.create_task(cancel_on_disconnect())
        try:
            await asyncio.wait([work])
            error = None if work.cancelled() else work.exception()
        except asyncio.CancelledError:
            error = Stopping("The service is stopping.")
        finally:
            watch.cancel()
            work.cancel()
        if error and self._has_begun:
            await send({"type": "http.response.body", "body": event(_explained(error)[1], "error")})
        elif error:
            await failure(error)(scope, receive, send)

    @abstractmethod
    async def _respond(self, scope: Scope, receive: Receive, send: Send) -> None: ...


class JsonResult(CancellableResponse):
    """Awaits `work`, and responds with its result as one JSON document."""

    def __init__(self, work: Callable[[], Awaitable[Any]], as_json: Callable[[Any], Any]) -> None:
        super().__init__()
        self._work = work
        self._as_json = as_json

    async def _respond(self, scope: Scope, receive: Receive, send: Send) -> None:
        document = json.dumps(self._as_json(await self._work()))
        await Response(document, media_type="application/json")(scope, receive, send)


class EventStream(CancellableResponse):
    """Streams a search's progress and result as server-sent events.

    The headers are sent only once the search begins, so that a refusal gets its own status code.
    """

    def __init__(
        self, search: StartSearch, events: Callable[[ProgressUpdate | Result], Iterable[bytes]]
    ) -> None:
        super().__init__()
        self._search = search
        self._events = events

    async def _respond(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with aclosing(follow(self._search)) as updates:
            async for update in updates:
                if not self._has_begun:
                    self._has_begun = True
                    await send({"type": "http.response.start", "status": 200, "headers": STREAM_HEADERS})
                body, is_last = b"".join(self._events(update)), isinstance(update, Result)
                await send({"type": "http.response.body", "body": body, "more_body": not is_last})


def event(data: Any, name: str | None = None) -> bytes:
    """Encode `data` as one server-sent event."""
    return format_sse_event(data_str=json.dumps(data), event=name)


def failure(error: BaseException) -> Response:
    """Return the HTTP response for an error, with its retry headers."""
    status, body = _explained(error)
    headers = {} if isinstance(error, Stopping) else NO_RETRY
    if isinstance(error, SearchRefused):  # close the connection, so that refused callers hold no sockets
        headers = {"retry-after": str(error.wait), "connection": "close"}
        headers |= NO_RETRY if error.reason == "spent" else {}
    return Response(json.dumps(body), status, headers, "application/json")


def _explained(error: BaseException) -> tuple[int, dict[str, Any]]:
    """Return the status code and the JSON body for an error."""
    message = mask(well_formed(str(error)))  # a retriever's error may hold its password
    match error:
        case SearchRefused():
            status, kind = 429, error.reason
        case RetrieverError():
            status, kind = 502, "retriever_failed"
        case InputError():
            status, kind = 400, "bad_input"
        case ModelError():
            status, kind = 502, "model_unusable"
        case Stopping():
            status, kind = 503, "stopping"
        case StorageError():
            status, kind = 500, "storage"
        case _:
            logger.error("A search failed.", exc_info=error)
            status, kind, message = 500, "internal", "The search failed. The service's log says why."
    body = error_body(kind, message)
    if isinstance(partial := getattr(error, "result", None), Result):
        body["error"]["run"] = partial.run
    return status, body
