"""The checksummed container of everything streamnb stores."""

from __future__ import annotations

import hashlib
import os
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

import msgpack

_HEADER = struct.Struct("<8sIQ")  # magic, format version, payload length
_DIGEST_SIZE = hashlib.sha256().digest_size
_TUPLE, _BIG_INT = 1, 2  # MessagePack extension codes
_BINARY = struct.Struct(">BI")  # MessagePack's bin 32: 0xC6 and a length
_LARGE = 2**16  # bytes worth passing on without a copy
_FEW = 64  # items worth searching for such bytes


@dataclass(frozen=True)
class Envelope:
    """One kind of stored file: its name in messages, eight magic bytes and newest version."""

    name: str
    magic: bytes
    version: int

    def seal(self, content: Any) -> bytes:
        return b"".join(self.pieces(content))

    def pieces(self, content: Any) -> list[bytes]:
        """Encode what `pack` takes. Large bytes within it are among the pieces, not copied."""
        payload = list(_encoded(content, _packer()))
        pieces = [_HEADER.pack(self.magic, self.version, sum(map(len, payload))), *payload]
        digest = hashlib.sha256()
        for piece in pieces:
            digest.update(piece)
        pieces.append(digest.digest())
        return pieces

    def marks(self, path: str | os.PathLike[str]) -> bool:
        """Whether a regular file begins as this kind does."""
        with open(path, "rb") as file:
            return file.read(len(self.magic)) == self.magic

    def open(self, data: bytes) -> tuple[int, Any]:
        """Return the format version and the content, or raise ValueError with the cause."""
        view = memoryview(data).cast("B")
        if not self.magic.startswith(bytes(view[: len(self.magic)])):
            raise ValueError(f"not a streamnb {self.name}")
        if len(view) < _HEADER.size + _DIGEST_SIZE:
            raise ValueError(f"the {self.name} is truncated: it has only {len(view)} bytes")
        _, version, length = _HEADER.unpack_from(view)
        if version > self.version:
            raise ValueError(
                f"the {self.name} has format {version}, newer than the format {self.version} "
                "that this streamnb reads: upgrade streamnb"
            )
        end = _HEADER.size + length
        if len(view) < end + _DIGEST_SIZE:
            raise ValueError(
                f"the {self.name} is truncated: it has {len(view)} of {end + _DIGEST_SIZE} bytes"
            )
        if version < 1 or hashlib.sha256(view[:end]).digest() != view[end:]:
            raise ValueError(f"the {self.name} is corrupt: its checksum does not match")
        try:
            content = unpack(view[_HEADER.size : end])
        except (ValueError, TypeError) as error:
            raise ValueError(f"the {self.name} is corrupt: {error!r}") from error
        return version, content


def read_next(file: IO[bytes]) -> bytes:
    """The next of several envelopes in a regular file, or all that is left of it."""
    start, header = file.tell(), file.read(_HEADER.size)
    length = _HEADER.unpack(header)[2] if len(header) == _HEADER.size else 0
    file.seek(start)
    return file.read(min(_HEADER.size + length + _DIGEST_SIZE, os.fstat(file.fileno()).st_size))


def pack(content: Any) -> bytes:
    """Encode plain data: None, str, int, float, bool, bytes, tuples, lists and dicts."""
    packed: bytes = _packer().pack(content)
    return packed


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
