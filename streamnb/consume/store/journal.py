"""The journal's files: checksummed records, each synced before the next one is written.

A journal is a numbered series of segments, `journal.RUN.NUMBER`. RUN is drawn at each start of a
consumer, so a checkpoint is never continued by another run's events. A segment that has a
successor ends with an empty record, which tells a missing or shortened file from the journal's end.
"""

from __future__ import annotations

import os
import re
import struct
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from zlib import crc32

from ..._storage.atomic import create, sync, sync_directory
from ..._storage.codec import pack, unpack
from .permissions import for_file_in

_NAME = re.compile(r"journal\.[0-9a-f]{12}\.[0-9]+")
_MAGIC = b"SNBJ"
_FIELDS = struct.Struct("<4sQI")  # magic, payload length, payload CRC; then their own CRC
_HEADER_SIZE = _FIELDS.size + 4
_SECTOR = 512


def first_name() -> str:
    return f"journal.{os.urandom(6).hex()}.1"


def is_segment(path: Path) -> bool:
    return _NAME.fullmatch(path.name) is not None


def segments(folder: Path) -> list[Path]:
    """The segments of any run, with each run's in order."""
    found = [path for path in folder.iterdir() if is_segment(path) and path.exists()]
    return sorted(found, key=lambda path: (len(path.name), path.name))


class Segment:
    """A new file to append to."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._descriptor = create(path, os.O_WRONLY | os.O_EXCL, for_file_in(path.parent))
        sync_directory(path.parent)

    def append(self, record: Any) -> None:
        """Return once the record would outlast a power cut. After an error, append no more."""
        self._write(pack(record))

    def successor(self) -> Segment:
        """Close this segment, and begin the next."""
        following = Segment(self.path.with_name(_next_name(self.path.name)))
        self._write(b"")
        self.close()
        return following

    def close(self) -> None:
        os.close(self._descriptor)

    def _write(self, payload: bytes) -> None:
        fields = _FIELDS.pack(_MAGIC, len(payload), crc32(payload))
        data = memoryview(b"".join((fields, crc32(fields).to_bytes(4, "little"), payload)))
        try:
            while data:
                data = data[os.write(self._descriptor, data) :]
            sync(self._descriptor)
            # A deleted file takes writes without complaint, and no restart would find them.
            os.stat(self.path)
        except OSError as error:
            raise OSError(error.errno, error.strerror, os.fspath(self.path)) from error


def records(folder: Path, name: str, contents: Mapping[str, bytes]) -> Iterator[Any]:
    """The records from the segment `name` on, given the contents of the folder's segments."""
    while True:
        if name not in contents:
            raise ValueError(
                f"{folder / name} is missing, and with it events that were acknowledged. To carry "
                "on without them, create an empty file of that name"
            )
        data, offset = contents[name], 0
        while payload := _payload(data, offset):
            yield unpack(payload)
            offset += _HEADER_SIZE + len(payload)
        if payload is None:
            if contents.get(_next_name(name)) or not _is_torn(data, offset):
                raise ValueError(
                    f"{folder / name}: the journal is corrupt at byte {offset}. To carry on without"
                    " the events from there, cut the file to that size and delete the later ones"
                )
            return
        name = _next_name(name)


def _next_name(name: str) -> str:
    run, _, number = name.rpartition(".")
    return f"{run}.{int(number) + 1}"


def _header(data: bytes, offset: int) -> tuple[int, int] | None:
    """Where the record at `offset` ends, and its payload's CRC, if its header is whole."""
    header = data[offset : offset + _HEADER_SIZE]
    if len(header) < _HEADER_SIZE or crc32(header[:-4]).to_bytes(4, "little") != header[-4:]:
        return None
    _, length, checksum = _FIELDS.unpack_from(header)
    return offset + _HEADER_SIZE + length, checksum


def _payload(data: bytes, offset: int) -> memoryview | None:
    if (header := _header(data, offset)) is None or header[0] > len(data):
        return None
    payload = memoryview(data)[offset + _HEADER_SIZE : header[0]]
    return payload if crc32(payload) == header[1] else None


def _is_torn(data: bytes, offset: int) -> bool:
    """Whether the bytes from `offset` are what an unfinished last write leaves.

    A kill or a full disk leaves it short. A power cut may also leave sectors of it as zeros.
    """
    if header := _header(data, offset):
        if header[0] != len(data):
            return header[0] > len(data)
    elif len(data) - offset < _HEADER_SIZE:
        return True
    elif any(_header(data, m.start()) for m in re.compile(_MAGIC).finditer(data, offset)):
        return False
    sectors = range(offset - offset % _SECTOR, len(data), _SECTOR)
    return any(not any(data[max(start, offset) : start + _SECTOR]) for start in sectors)
