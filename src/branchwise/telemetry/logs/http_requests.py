"""Reads the HTTP request that a line of an access log records."""

import re
from functools import lru_cache
from typing import NamedTuple

_METHOD = r"\b(?P<method>GET|POST|PUT|DELETE|PATCH|HEAD|OPTIONS)"
_TARGET = r'(?:https?://[^\s/"]+)?(?P<path>/[^\s?"]*+)\S*+'
_STATUS = r"(?P<status>[1-5])\d\d\b"
_HAS_METHOD = re.compile(rf"{_METHOD} ")
_FORMATS = [
    re.compile(pattern)
    for pattern in (
        rf'{_METHOD} {_TARGET}(?: HTTP/[\d.]+)?"? (?:-> |=> |- |status[=:] ?)?{_STATUS}',  # Common Log Format
        rf' (?:-?\d+/){{4}}\+?(?P<ms>\d+) {_STATUS}[^"]{{0,600}}"{_METHOD} {_TARGET}',  # HAProxy
        rf"{_METHOD} {_TARGET} => .{{0,60}}\(HTTP/[\d.]+ {_STATUS}",  # uWSGI
        rf'\| {_STATUS} \|.{{0,80}}{_METHOD} +"?{_TARGET}',  # Gin, Fiber
    )
]
_SECONDS_AT_END = re.compile(r'(?:" | rt=| request_time=)(\d+\.\d{3})\b')  # nginx's $request_time
_LONGEST_SEARCHED = 800


class HttpRequest(NamedTuple):
    pattern: str  # such as "GET /orders/* 5xx"
    status_class: int  # 5 for 5xx
    milliseconds: float | None


def request_in(text: str) -> HttpRequest | None:
    """The request and its status, or None if the line is no access record."""
    if "/" not in text or not _HAS_METHOD.search(text, 0, _LONGEST_SEARCHED):
        return None
    for form in _FORMATS:
        if found := form.search(text, 0, _LONGEST_SEARCHED):
            pattern = f"{found['method']} {_without_ids(found['path'])} {found['status']}xx"
            return HttpRequest(pattern, int(found["status"]), _milliseconds(found))
    return None


def _milliseconds(request: re.Match[str]) -> float | None:
    if "ms" in request.re.groupindex:
        return float(request["ms"])
    seconds = _SECONDS_AT_END.search(request.string, request.end())
    return float(seconds[1]) * 1000 if seconds else None


@lru_cache(maxsize=4096)
def _without_ids(path: str) -> str:
    return "/".join("*" if re.search(r"\d\d|^\d", part) else part for part in path.split("/")[:4])
