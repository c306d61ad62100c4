"""Events as JSON: decoding, encoding, and the checks on an id or a label."""

from __future__ import annotations

import json
import math
import re
import reprlib
from typing import Any

import msgspec

from ..._schema.spellings import integer_or_text, text_of

Key = int | str

_MAX_TEXT_LENGTH = 1000  # of an id or a label, which the handler keeps for a long time

decode_strictly = msgspec.json.Decoder().decode
_encoder = msgspec.json.Encoder()
# JSON may hold these raw, but a terminal acts on them: DEL, the C1 controls, line separators and
# direction overrides.
_ACTIVE = re.compile(rb"\x7f|\xc2[\x80-\x9f]|\xe2(?:\x80[\xa8-\xae]|\x81[\xa6-\xa9])")


def encode(record: Any) -> bytes:
    try:
        return _escaped(_encoder.encode(record))
    except UnicodeEncodeError:  # Half of a surrogate pair, which JSON can hold only escaped.
        return json.dumps(record, separators=(",", ":")).encode()


def encode_lines(records: list[Any]) -> bytes:
    try:
        return _escaped(_encoder.encode_lines(records))
    except UnicodeEncodeError:
        return b"".join(encode(record) + b"\n" for record in records)


def _escaped(data: bytes) -> bytes:
    if not (0x7F in data or 0xC2 in data or 0xE2 in data):
        return data
    return _ACTIVE.sub(lambda match: b"\\u%04x" % ord(match[0].decode()), data)


def decode(payload: bytes | str) -> Any:
    """Parse JSON, or raise ValueError with the cause."""
    try:
        try:
            return decode_strictly(payload)
        except ValueError:
            # Python's producers write NaN for a missing number, and JavaScript's cut emoji in
            # half. Only the slower parser takes those.
            return json.loads(payload if isinstance(payload, str) else payload.decode("utf-8-sig"))
    except RecursionError:
        raise ValueError("the event is nested too deeply") from None
    except UnicodeDecodeError as error:
        raise ValueError(f"the event is not UTF-8 (byte {error.start + 1})") from None
    except json.JSONDecodeError as error:
        raise ValueError(
            f"the event is not JSON: {error.msg} (character {error.pos + 1})"
        ) from None


def key_of(identity: object) -> Key | None:
    """One key for the ids 7 and "7". Integers are the cheaper to look up."""
    text = None if identity is None else checked_text(identity, "id")
    return None if text is None else integer_or_text(text)


def checked_text(value: object, field: str) -> str | None:
    """The text of an event's id or label, or None if it is blank or NaN."""
    text = value if type(value) is str else text_of(value)
    if text is None:
        if isinstance(value, float) and math.isnan(value):
            return None
        raise TypeError(
            f'"{field}" must be a string, a finite number or a boolean, not {reprlib.repr(value)}'
        )
    if len(text) > _MAX_TEXT_LENGTH:
        raise ValueError(f'"{field}" has {len(text)} characters; the limit is {_MAX_TEXT_LENGTH}')
    try:
        text.encode()
    except UnicodeEncodeError:
        raise ValueError(f'"{field}" holds half of a surrogate pair') from None
    return text if text.strip() else None
