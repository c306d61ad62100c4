"""Plain data and rows as MessagePack."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator, Mapping
from typing import IO, Any

import msgpack

# Extension codes. 2 is never written: in format 2 it was a big integer, but a set within a row.
_TUPLE, _FORMER, _BIG_INT, _SET = 1, 2, 3, 4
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


def packer() -> Callable[[Any], bytes]:
    """A quicker `pack`, for one thread at a time."""
    return _packer().pack  # type: ignore[no-any-return]


def row_packer() -> Callable[[Any], bytes]:
    """A function that also packs sets, mappings and arrays, for one thread at a time."""
    pack_row: Callable[[Any], bytes] = _packer(_in_row).pack
    return pack_row


def unpack(data: bytes | memoryview) -> Any:
    return _unpack(data, _extension)


def unpack_next(file: IO[bytes]) -> Any:
    """The next value in a file, whose bytes are never all in memory. It reads past the end."""
    return msgpack.Unpacker(file, ext_hook=_extension, max_buffer_size=0, **_UNPACKING).unpack()


def unpack_row(data: bytes) -> Any:
    return _unpack(data, _row_extension)


def _unpack(data: bytes | memoryview, extension: Callable[[int, bytes], Any]) -> Any:
    return msgpack.unpackb(data, ext_hook=extension, **_UNPACKING)


def _packer(other: Callable[[Any], Any] | None = None) -> Any:
    return msgpack.Packer(
        default=other or _plain, strict_types=True, unicode_errors="surrogatepass"
    )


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
        return msgpack.ExtType(_BIG_INT, hex(value).encode())
    if type(value).__module__ == "numpy" and value.shape == () and value.dtype.kind in "biufSU":
        if isinstance(value, str | bytes):  # `item` drops final NULs, and two labels could meet.
            return value[:]
        return value.item()
    raise TypeError(
        f"cannot store {value!r} ({type(value).__name__}): only str, int, float, bool, bytes "
        "and tuples of them can be saved"
    )


def _in_row(value: Any) -> Any:
    """A row need only mean the same to a model, so its values may change their type."""
    if isinstance(value, tuple) or type(value) is int:
        return _plain(value)
    if isinstance(value, set | frozenset):
        return [msgpack.ExtType(_SET, b""), *value]
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, str):
        return str.__str__(value)
    if type(value).__module__ == "numpy":
        return value.tolist()
    if type(value).__name__ == "Decimal":
        return float(value)
    if type(value).__name__ == "NAType":
        return None
    raise TypeError(f'"x" holds a {type(value).__name__}, which a checkpoint cannot store')


def _restore_list(items: list[Any]) -> Any:
    return items[0](items[1:]) if items and type(items[0]) is type else items


_UNPACKING = {
    "list_hook": _restore_list,
    "strict_map_key": False,
    "unicode_errors": "surrogatepass",
}


def _extension(code: int, data: bytes) -> Any:
    if code in (_TUPLE, _SET):
        return tuple if code == _TUPLE else set
    if code == _BIG_INT:
        return int(data, 16)
    if code == _FORMER:
        return int.from_bytes(data, "little", signed=True)
    raise ValueError(f"unknown extension type {code}")


def _row_extension(code: int, data: bytes) -> Any:
    if data and code in (_TUPLE, _FORMER):  # Format 2 packed the items within the extension.
        return (tuple if code == _TUPLE else set)(unpack_row(data))
    return _extension(code, data)
