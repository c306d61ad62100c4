"""Plain data as MessagePack."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import Any

import msgpack

_TUPLE, _BIG_INT = 1, 2  # MessagePack extension codes
_BINARY = struct.Struct(">BI")  # MessagePack's bin 32: 0xC6 and a length
_LARGE = 2**16  # bytes worth passing on without a copy
_FEW = 64  # items worth searching for such bytes


def pack(content: Any) -> bytes:
    """Encode plain data: None, str, int, float, bool, bytes, tuples, lists and dicts."""
    packed: bytes = _packer().pack(content)
    return packed


def pieces(content: Any) -> Iterator[bytes]:
    """What `pack` gives, in pieces. Large bytes within the content are among them, not copied."""
    return _encoded(content, _packer())


def unpack(data: bytes | memoryview) -> Any:
    return msgpack.unpackb(
        data,
        list_hook=_restore_list,
        ext_hook=_restore_extension,
        strict_map_key=False,
        unicode_errors="surrogatepass",
    )


def _packer() -> Any:
    return msgpack.Packer(default=_plain, strict_types=True, unicode_errors="surrogatepass")


def _encoded(value: Any, packer: Any, depth: int = 8) -> Iterator[bytes]:
    kind = type(value)
    if kind is bytes and _LARGE <= len(value) < 2**32:
        yield _BINARY.pack(0xC6, len(value))
        yield value
    elif kind is dict and depth and len(value) <= _FEW:
        yield packer.pack_map_header(len(value))
        for key, item in value.items():
            yield packer.pack(key)
            yield from _encoded(item, packer, depth - 1)
    elif kind is list and depth and len(value) <= _FEW:
        yield packer.pack_array_header(len(value))
        for item in value:
            yield from _encoded(item, packer, depth - 1)
    else:
        yield packer.pack(value)


def _plain(value: Any) -> Any:
    # A tuple is an array led by a marker, so the decoder's own depth limit covers nesting.
    if isinstance(value, tuple):
        return [msgpack.ExtType(_TUPLE, b""), *value]
    if type(value) is int:
        size = value.bit_length() // 8 + 1
        return msgpack.ExtType(_BIG_INT, value.to_bytes(size, "little", signed=True))
    if type(value).__module__ == "numpy" and value.shape == () and value.dtype.kind in "biufSU":
        if isinstance(value, str | bytes):  # `item` drops final NULs, and two labels could meet.
            return value[:]
        return value.item()
    raise TypeError(
        f"cannot store {value!r} ({type(value).__name__}): only str, int, float, bool, bytes "
        "and tuples of them can be saved"
    )


def _restore_list(items: list[Any]) -> Any:
    return tuple(items[1:]) if items and items[0] is tuple else items


def _restore_extension(code: int, data: bytes) -> Any:
    if code == _TUPLE:
        return tuple
    if code == _BIG_INT:
        return int.from_bytes(data, "little", signed=True)
    raise ValueError(f"unknown extension type {code}")
