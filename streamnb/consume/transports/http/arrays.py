"""The events of a JSON array, each left as JSON, and counted before any memory goes to them."""

from __future__ import annotations

import re
from functools import cache
from typing import Any

import msgspec

_ARRAY = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?=\[)")
_split = msgspec.json.Decoder(list[msgspec.Raw]).decode
# What `events.decode` takes beyond strict JSON, and something strict of the same length.
_MASKS = {b"NaN": b"111", b"Infinity": b"11111111", b"\\ud": b"\\u0", b"\\uD": b"\\u0"}


def split(body: bytes, most: int) -> list[bytes] | None:
    """None if the body is no array. Raises OverflowError if it has more than `most` items."""
    if not (start := _ARRAY.match(body)):
        return None
    masked = body = body[start.end() :]
    for loose, strict in _MASKS.items():
        masked = masked.replace(loose, strict)
    try:
        if body.count(b",") >= most and _first_items(most + 1)(masked).last is not None:
            raise OverflowError(f"an array may have {most} events, and this one has more")
        items = list(map(bytes, _split(masked)))
    except RecursionError:
        raise ValueError("the body is nested too deeply") from None
    except msgspec.DecodeError as error:
        raise ValueError(f"the body is not JSON: {error}") from None
    if masked is not body:
        end = 1
        for index, item in enumerate(items):
            end = masked.index(item, end) + len(item)
            items[index] = body[end - len(item) : end]
    return items


@cache
def _first_items(count: int) -> Any:
    """A decoder that keeps so many items of an array. It skips the rest, as a list's cannot."""
    names = [*(f"item{number}" for number in range(count - 1)), "last"]
    fields = [(name, msgspec.Raw, None) for name in names]
    return msgspec.json.Decoder(msgspec.defstruct("Items", fields, array_like=True)).decode
