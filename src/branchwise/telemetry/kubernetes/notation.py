"""How Kubernetes writes quantities, ages, times and label selectors."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from email.utils import parsedate_to_datetime

from branchwise.telemetry.kubernetes.fields import Field

NOTHING = {"", "<none>", "<unset>", "<nil>", "<unknown>"}
ACCESS_MODES = {
    "RWO": "ReadWriteOnce",
    "ROX": "ReadOnlyMany",
    "RWX": "ReadWriteMany",
    "RWOP": "ReadWriteOncePod",
}
_FACTORS = {"n": 1e-9, "u": 1e-6, "m": 1e-3, "": 1.0}
_FACTORS |= {unit: 1000.0**power for power, unit in enumerate("kMGTPE", 1)}
_FACTORS |= {f"{unit}i": 1024.0**power for power, unit in enumerate("KMGTPE", 1)}
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "y": 365 * 86_400}
_REQUIREMENT = re.compile(r"(!?)([\w./-]+)(?:(!=|==?)([\w.-]*)| (in|notin) \(([^()]*)\))?")
_OPERATORS = {"!=": "NotIn", "in": "In", "notin": "NotIn"}


def quantity(text: str) -> float:
    """The amount in "250m" or "2Gi"; 0 for anything else."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?(?:e\d\d?)?)([A-Za-z]*)", text)
    return float(match[1]) * _FACTORS.get(match[2], 0) if match else 0.0


def age(text: str) -> float | None:
    """The seconds in an age that starts the text, such as "2m9s (x3 over 5m)"."""
    if not (match := re.match(r"(?:\d+[smhdy])+", text)):
        return None
    return sum(float(count) * _SECONDS[unit] for count, unit in re.findall(r"(\d+)(\w)", match[0]))


def moment(text: str) -> float | None:
    """Seconds since the epoch, from the API's form of a time or from that of `kubectl describe`."""
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        with suppress(ValueError, OverflowError):
            return parse(text).timestamp()
    return None


def access_modes(text: str) -> list[str] | None:
    return [ACCESS_MODES.get(mode, mode) for mode in text.split(",") if mode not in NOTHING] or None


def labels(text: str) -> dict[str, str]:
    """From "app=cart,tier=web"."""
    return dict(re.findall(r"(?<![^\s,])([\w./-]+)=([^\s,]*)", text))


def label_selector(text: str) -> dict[str, object]:
    """The API's form of "app=cart,tier in (web,api)"."""
    equal, expressions = {}, []
    for negated, key, sign, value, word, values in _REQUIREMENT.findall("" if text[:1] == "<" else text):
        if sign.startswith("="):
            equal[key] = value
        else:
            operator = _OPERATORS.get(sign or word, "DoesNotExist" if negated else "Exists")
            expressions.append({"key": key, "operator": operator, "values": (values or value).split(",")})
    return {"matchLabels": equal, "matchExpressions": expressions}


def selects(selector: Field, labels: Mapping[str, str]) -> bool:
    """Whether a label selector, or a node selector's term, matches. An empty one matches everything."""
    return selector["matchLabels"].texts.items() <= labels.items() and all(
        _holds(each, labels.get(each["key"].text)) for each in selector["matchExpressions"]
    )


def written(selector: Field) -> str:
    """A label selector, a node selector's term or a plain map of labels, on one line."""
    equal = selector["matchLabels"].texts or {key: text for key, text in selector.texts.items() if text}
    expressions = (
        f"{each['key']} {each['operator']} {'/'.join(map(str, each['values']))}".strip()
        for each in selector["matchExpressions"]
    )
    return ",".join([*(f"{key}={value}" for key, value in equal.items()), *expressions])


def _holds(requirement: Field, value: str | None) -> bool:
    values = [each.text for each in requirement["values"]]
    match requirement["operator"].text:
        case "In":
            return value in values
        case "NotIn":
            return value not in values
        case "DoesNotExist":
            return value is None
        case "Gt":
            return value is not None and all(quantity(value) > quantity(each) for each in values)
        case "Lt":
            return value is not None and all(quantity(value) < quantity(each) for each in values)
    return value is not None
