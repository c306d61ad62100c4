"""The event in a message's value."""

from __future__ import annotations

from ..base import Payload, Unreadable

_FRAME_BYTES = 5  # Schema Registry's serializers put a zero byte and a schema's id in front.


def payload(value: bytes) -> Payload:
    if not value:
        return Unreadable("the message's value is empty")
    if value[0] or len(value) < _FRAME_BYTES:
        return value
    event = value[_FRAME_BYTES:].strip()
    if event.startswith(b"{") and event.endswith(b"}"):
        return event
    return Unreadable(
        f"the value has Schema Registry's framing, with schema {int.from_bytes(value[1:5])}, and "
        "is not a JSON object. Avro and Protobuf are not read: produce it with the JSON Schema "
        "serializer",
        value,
    )
