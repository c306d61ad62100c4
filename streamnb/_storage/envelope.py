"""The checksummed container of everything streamnb stores."""

from __future__ import annotations

import hashlib
import io
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any

from . import codec

_HEADER = struct.Struct("<8sIQ")  # magic, format version, payload length
_DIGEST_SIZE = hashlib.sha256().digest_size
_CHUNK = 2**20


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

    def open(self, data: bytes | IO[bytes]) -> tuple[int, Any]:
        """Return the format version and the content, or raise ValueError with the cause.

        Of a regular file, it reads the next envelope, and never holds all of its bytes.
        """
        if isinstance(data, io.IOBase):
            return self._read(data)
        view = memoryview(data).cast("B")  # type: ignore[arg-type]
        version, end = self._measure(bytes(view[: _HEADER.size]), len(view))
        self._compare(hashlib.sha256(view[:end]).digest(), view[end:], version)
        with self._decoding():
            return version, codec.unpack(view[_HEADER.size : end])

    def _read(self, file: Any) -> tuple[int, Any]:
        start, header = file.tell(), file.read(_HEADER.size)
        version, end = self._measure(header, os.fstat(file.fileno()).st_size - start)
        digest = hashlib.sha256(header)
        for offset in range(_HEADER.size, end, _CHUNK):
            digest.update(file.read(min(_CHUNK, end - offset)))
        self._compare(digest.digest(), file.read(_DIGEST_SIZE), version)
        file.seek(start + _HEADER.size)
        with self._decoding():
            content = codec.unpack_next(file)
        file.seek(start + end + _DIGEST_SIZE)
        return version, content

    def _measure(self, header: bytes, size: int) -> tuple[int, int]:
        """The version, and where the payload ends, of an envelope within so many bytes."""
        if not self.magic.startswith(header[: len(self.magic)]):
            raise ValueError(f"not a streamnb {self.name}")
        if size < _HEADER.size + _DIGEST_SIZE:
            raise ValueError(f"the {self.name} is truncated: it has only {size} bytes")
        _, version, length = _HEADER.unpack(header)
        if version > self.version:
            raise ValueError(
                f"the {self.name} has format {version}, newer than the format {self.version} "
                "that this streamnb reads: upgrade streamnb"
            )
        end = _HEADER.size + length
        if size < end + _DIGEST_SIZE:
            raise ValueError(
                f"the {self.name} is truncated: it has {size} of {end + _DIGEST_SIZE} bytes"
            )
        return version, end

    def _compare(self, digest: bytes, stored: bytes | memoryview, version: int) -> None:
        if version < 1 or digest != stored:
            raise ValueError(f"the {self.name} is corrupt: its checksum does not match")

    @contextmanager
    def _decoding(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, TypeError) as error:
            raise ValueError(f"the {self.name} is corrupt: {error!r}") from error


def read_next(file: IO[bytes]) -> bytes:
    """The next of several envelopes in a regular file, or all that is left of it."""
    start, header = file.tell(), file.read(_HEADER.size)
    length = _HEADER.unpack(header)[2] if len(header) == _HEADER.size else 0
    file.seek(start)
    return file.read(min(_HEADER.size + length + _DIGEST_SIZE, os.fstat(file.fileno()).st_size))
