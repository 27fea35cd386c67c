"""What one log entry says: whose it is, how severe, of which request, and from which statement."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from branchwise.telemetry.metrics.kinds import words

WARNING, ERROR = 1, 2
PATTERN_WORDS = 8
MILLISECONDS = {"ns": 1e-6, "us": 1e-3, "µs": 1e-3, "micros": 1e-3, "ms": 1, "msecs": 1, "s": 1e3, "min": 6e4}

# Field names by their role, without case or punctuation, the most telling first.
_KEYS = {
    "time": "timestamp time ts t datetime date eventtime timeunixnano realtimetimestamp tdate asctime "
    "timeiso8601 timelocal edgestarttimestamp createdat startedat deployedat starttime at when",
    "service": "service servicename svc app appname application k8sapp kuberneteslabelsapp",
    "place": "component container containername kubernetescontainername pod podname kubernetespodname "
    "syslogidentifier systemdunit tool equipment system name source logger host hostname",
    "level": "level loglevel lvl severity severitytext levelname priority s",
    "message": "message msg fieldsmessage body log text event description summary note",
    "error": "error err exception errormessage errmessage excinfo reason",
    "trace": "traceid requestid reqid correlationid xrequestid trace req rid txid",
    "status": "status statuscode httpstatus httpstatuscode responsestatus edgeresponsestatus",
    "peer": "upstream peer peerservice dependency callee backend",
}
_ROLES = {key: (role, rank) for role, keys in _KEYS.items() for rank, key in enumerate(keys.split())}

_SEVERE = "ERROR|ERR|FATAL|CRIT|CRITICAL|SEVERE|PANIC|EMERG|EMERGENCY|ALERT"
_LEVELS = f"{_SEVERE}|WARNING|WARN|INFO|DEBUG|TRACE|NOTICE|NOTE|LOG"
_LEVEL = re.compile(rf"\b({_LEVELS})\b|(?:^\W*|\[(?:\w+:)?)({_LEVELS.lower()}|{_LEVELS.title()})[\]\s:]")
_SEVERITIES = dict.fromkeys([*_SEVERE.split("|"), "E", "F"], ERROR) | dict.fromkeys(
    ["WARNING", "WARN", "W"], WARNING
)
ERROR_WORDS = re.compile(
    r"(?i)(?<!no )(?<!0 )(?:error|exception|\bfail(?:ed|ure|ing)|\bfatal|\bpanic|traceback|timed? ?out|"
    r"refused|unavailable|unreachable|out of memory|\boom|\bkilled|segfault|no space left|"
    r"\bcan(?:not|'t)|\bcould(?: not|n't)|\bunable to|has expired|reset by peer|broken pipe|deadlock|"
    r"\bdenied|exhausted)(?!s?=)"
)
_REQUEST = re.compile(
    r'\b(GET|POST|PUT|DELETE|PATCH|HEAD) (/[^\s?"]*)\S*(?: HTTP/[\d.]+)?"? (?:-> )?([1-5])\d\d\b'
)
_SECONDS_AT_END = re.compile(r'(?:" | rt=| request_time=)(\d+\.\d{3})\b')
_LOCATION = re.compile(r"[\w\]](?:#\d+|\.(?:go|py|java|cc|cpp|c|rs|js|ts|rb|php|cs|kt|scala):\d+)\b")
_TRACE = re.compile(
    r"(?:[Tt]race|[Rr]eq(?:uest)?|[Cc]orrelation)(?:[_.-]?(?:id|Id|ID)\"?[=:] ?|=)\"?([\w-]{3,})"
)
_DURATION = re.compile(
    r"(?:latency|duration|elapsed|took|response_time|\bin)(?:_(ms|us|s))?[=: ] ?(\d+(?:\.\d+)?) ?"
    rf"({'|'.join(MILLISECONDS)})?\b"
)
_PAIR = re.compile(r'([\w.@-]+)=("(?:[^"\\]|\\.)*"|\S*)')
_TAG = re.compile(r"[\s\]:|-]*\[?([A-Za-z][\w.-]*)(?:\[\d+\])?([\]:] )?")
_SYSLOG_TAG = re.compile(r" (?:[\w.-]+) ([A-Za-z][\w./-]*)(?:\[\d+\])?: ")
_STRING_OR_TRAILING_COMMA = re.compile(r'("(?:[^"\\\n]|\\.)*+")|,(?=\s*[}\]])')
_PLAIN_WORD = re.compile(r"(?<![\w=/.@-])[^\W\d]+(?:-[^\W\d]+)*(?![\w@-])")

json_at = json.JSONDecoder().raw_decode


@dataclass(slots=True)
class Message:
    text: str
    pattern: str
    severity: int = 0
    trace: str = ""
    duration: float = math.nan  # milliseconds
    component: str = ""
    place: str = ""  # a pod, host or tool that a field names
    tag: str = ""
    tag_stands_out: bool = False

    @property
    def template_key(self) -> tuple[str, str, str, int]:
        """The same for all that one statement in one component's code writes."""
        return self.component, "" if self.component else self.tag, self.pattern, self.severity


def of_text(text: str, level: str = "", *, syslog: bool = False) -> Message:
    """Reads what follows a line's time."""
    head = text[:240]
    tag, stands_out, body = "", False, head
    if syslog and (program := _SYSLOG_TAG.match(head)):
        tag, stands_out, body = program[1], True, head[program.end() :]
    if not level and (said := _LEVEL.search(body, 0, 80)):
        level = said[1] or said[2]
        body = body[: said.start()] + body[said.end() :]
    if not tag and (first := _TAG.match(body)):
        tag, stands_out = first[1], bool(first[2])
    trace = _TRACE.search(text)
    message = Message(text, "", severity_of(level), trace[1] if trace else "", _duration(text))
    message.tag, message.tag_stands_out = tag, stands_out
    if "/" in head and (request := _REQUEST.search(head)):
        message.pattern = f"{request[1]} {_without_ids(request[2])} {request[3]}xx"
        message.severity = max(message.severity, {"5": ERROR, "4": WARNING}.get(request[3], 0))
        if seconds := _SECONDS_AT_END.search(text, request.end()):
            message.duration = float(seconds[1]) * 1000
        return message
    message.pattern = _pattern(body)
    if not level and ERROR_WORDS.search(head):
        message.severity = ERROR
    return message


def of_fields(fields: Mapping[str, Any], roles: Mapping[str, str]) -> Message:
    """Reads a structured entry: JSON, logfmt, or a table's row."""
    said = " ".join(roles[role] for role in ("message", "error", "peer") if role in roles)
    message = of_text(said or " ".join(map(str, fields.values())), roles.get("level", ""))
    if (status := roles.get("status", "")).isdigit():
        message.pattern += f" {status[0]}xx"
        message.severity = max(message.severity, ERROR if status[0] == "5" else 0)
    message.component = roles.get("service", "")
    message.trace = roles.get("trace", message.trace)
    if "place" in roles:
        message.place = message.tag = roles["place"]
        message.tag_stands_out = True
    for key, value in fields.items():
        if (unit := _duration_unit(key)) is not None:
            message.duration = _duration(f"took{unit}={value}", bare="ms")
    return message


def by_role(fields: Mapping[str, Any]) -> dict[str, str]:
    known = sorted(
        (role, str(value)) for key, value in fields.items() if (role := role_of(key)) and value != ""
    )
    return {role: value for (role, _), value in reversed(known)}


@lru_cache(maxsize=4096)
def role_of(key: str) -> tuple[str, int] | None:
    return _ROLES.get("".join(words(key)))


def severity_of(level: str) -> int:
    if level.isdecimal():  # syslog counts down from 7; bunyan and pino count up in tens
        number = int(level)
        return ERROR if number <= 3 or number >= 50 else WARNING if number in (4, 40) else 0
    return _SEVERITIES.get(level.upper(), 0)


def records_in(line: str) -> Iterator[dict[str, Any]]:
    """The structured entries in a line: none for plain text, and several for an OpenTelemetry batch."""
    if line.startswith("{"):
        record = _object_in(line) or _object_in(without_trailing_commas(line))
        if record:
            yield from _telemetry(record) if "resourceLogs" in record else [flattened(record)]
    elif _PAIR.match(line):
        yield pairs_in(line)


def _object_in(line: str) -> dict[str, Any]:
    """What follows it, such as the comma of the array that it was cut from, is ignored."""
    try:
        return dict(json_at(line)[0])
    except (ValueError, RecursionError):
        return {}


def without_trailing_commas(text: str) -> str:
    return _STRING_OR_TRAILING_COMMA.sub(r"\1", text) if re.search(r",\s*[}\]]", text) else text


def pairs_in(text: str) -> dict[str, str]:
    return {key: value.strip('"') for key, value in _PAIR.findall(text)}


def flattened(record: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat |= flattened(value, f"{prefix}{key}.")
        elif value is not None:
            flat[prefix + key] = value
    return flat


def _telemetry(batch: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for resource in batch["resourceLogs"]:
        attributes = resource.get("resource", {}).get("attributes", [])
        shared = {each["key"]: each["value"].get("stringValue", "") for each in attributes}
        for scope in resource.get("scopeLogs", []):
            for record in scope.get("logRecords", []):
                yield shared | record | {"body": record.get("body", {}).get("stringValue", "")}


def _pattern(body: str) -> str:
    """The place in the code where there is one, and otherwise the first words that hold no data."""
    if location := _LOCATION.search(body, 0, 100):
        return body[: location.end()].split()[-1].lstrip("[(")
    return " ".join(_PLAIN_WORD.findall(body)[:PATTERN_WORDS])


@lru_cache(maxsize=4096)
def _without_ids(path: str) -> str:
    return "/".join("*" if re.search(r"\d\d|^\d", part) else part for part in path.split("/")[:4])


@lru_cache(maxsize=4096)
def _duration_unit(key: str) -> str | None:
    said = words(key)
    if {"latency", "duration", "elapsed", "took"} & set(said) or said[:2] == ["response", "time"]:
        return f"_{said[-1]}" if said[-1] in ("ms", "us", "s") else ""
    return "_s" if said == ["request", "time"] else None


def _duration(text: str, bare: str = "") -> float:
    if ("s" in text or bare) and (found := _DURATION.search(text, 0, 400)):
        return float(found[2]) * MILLISECONDS.get(found[3] or found[1] or bare, math.nan)
    return math.nan
