"""What logs, metrics and traces share in OpenTelemetry's JSON encoding (OTLP)."""

from collections.abc import Mapping
from typing import Any

NANOSECONDS = 1e9


def attributes_of(owner: Mapping[str, Any]) -> dict[str, Any]:
    """The attributes of a resource, record, data point or span, as plain values."""
    return _unpacked(owner.get("attributes") or ())


def value_of(packed: Any) -> Any:
    """The plain value in an `AnyValue`, such as {"stringValue": "cart"}."""
    if not isinstance(packed, dict):
        return packed
    if "kvlistValue" in packed:
        return _unpacked(packed["kvlistValue"].get("values", ()))
    if "arrayValue" in packed:
        return list(map(value_of, packed["arrayValue"].get("values", ())))
    return next(iter(packed.values()), "")


def _unpacked(pairs: Any) -> dict[str, Any]:
    return {pair["key"]: value_of(pair.get("value", "")) for pair in pairs}
