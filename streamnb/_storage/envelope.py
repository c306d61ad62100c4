"""The checksummed container of everything streamnb stores."""

from __future__ import annotations

import hashlib
import os
import struct
from dataclasses import dataclass
from typing import IO, Any

from . import codec

_HEADER = struct.Struct("<8sIQ")  # magic, format version, payload length
_DIGEST_SIZE = hashlib.sha256().digest_size


@dataclass(frozen=True)
class Envelope:
    """One kind of stored file: its name in messages, eight magic bytes and newest version."""

    name: str
    magic: bytes
    version: int

    def seal(self, content: Any) -> bytes:
        return b"".join(self.pieces(content))

    def pieces(self, content: Any) -> list[bytes]:
        """Encode plain data. Large bytes within it are among the pieces, not copied."""
        payload = list(codec.pieces(content))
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
            content = codec.unpack(view[_HEADER.size : end])
        except (ValueError, TypeError) as error:
            raise ValueError(f"the {self.name} is corrupt: {error!r}") from error
        return version, content


def read_next(file: IO[bytes]) -> bytes:
    """The next of several envelopes in a regular file, or all that is left of it."""
    start, header = file.tell(), file.read(_HEADER.size)
    length = _HEADER.unpack(header)[2] if len(header) == _HEADER.size else 0
    file.seek(start)
    return file.read(min(_HEADER.size + length + _DIGEST_SIZE, os.fstat(file.fileno()).st_size))
