"""The files that a followed file has been rotated into, and which of them are still unread."""

from __future__ import annotations

import bz2
import gzip
import lzma
import os
import re
import shutil
import tempfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any, NamedTuple

HEAD_BYTES = 4096
UNREADABLE = (OSError, EOFError, lzma.LZMAError, zlib.error)

_OPENERS: dict[str, Callable[[str, str], Any]] = {
    "": open,
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_COUNTER_DIGITS = 4  # A longer mark is a date.


class Generation(NamedTuple):
    """One file of a rotation. It is known by its content, as it gets renamed and compressed."""

    status: os.stat_result
    head: bytes | None  # None if it cannot be read
    path: str = ""
    form: str = ""  # the name without its number or date, and without its packing
    mark: str = ""  # the digits of that number or date
    packing: str = ""

    @classmethod
    def of(cls, descriptor: int) -> Generation:
        return cls(os.fstat(descriptor), os.pread(descriptor, HEAD_BYTES, 0))

    @property
    def number(self) -> int | None:
        return int(self.mark) if 0 < len(self.mark) <= _COUNTER_DIGITS else None

    def was(self, earlier: Generation) -> bool:
        same_file = os.path.samestat(self.status, earlier.status)
        if self.head is None or earlier.head is None:
            return same_file and self.status.st_mtime_ns == earlier.status.st_mtime_ns
        if same_file:
            return self.head.startswith(earlier.head)
        # Sizes cannot be compared once either is packed.
        packed = bool(self.packing or earlier.packing)
        return self.head == earlier.head and (
            packed or self.status.st_size <= earlier.status.st_size
        )

    def open(self) -> IO[bytes]:
        """The plain content, in a file that can be read at any offset."""
        if not os.path.samestat(os.stat(self.path), self.status):
            raise FileNotFoundError(f"{self.path} has been rotated again")
        if not self.packing:
            return open(self.path, "rb")
        if self.packing not in _OPENERS:
            raise OSError(f"{self.packing} files cannot be unpacked here")
        plain = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            with _OPENERS[self.packing](self.path, "rb") as packed:
                shutil.copyfileobj(packed, plain)
            plain.flush()
        except BaseException:
            plain.close()
            raise
        return plain


def generations(path: str) -> list[Generation]:
    """The files beside `path` that are named as its rotations are, oldest first."""
    folder, name = os.path.split(path)
    stem, extension = map(re.escape, os.path.splitext(name))
    pattern = re.compile(
        rf"({stem}(?:{extension})?[._-])(\d(?:[\d._T:-]*\d)?|old)((?:{extension})?)"
        r"(\.gz|\.bz2|\.xz|\.zst|\.zip|\.lz4|)"
    )
    names, found = [], []
    with suppress(OSError):
        names = os.listdir(folder)
    for match in filter(None, map(pattern.fullmatch, names)):
        before, mark, after, packing = match.groups()
        file = os.path.join(folder, match[0])
        half_packed = packing and before + mark + after in names
        if os.path.isfile(file) and not half_packed:
            with suppress(FileNotFoundError):
                status, digits = os.stat(file), re.sub(r"\D", "", mark)
                head = _head(file, packing)
                found.append(Generation(status, head, file, f"{before}*{after}", digits, packing))
    # Of files written in one tick of the clock, the older has the higher number or earlier date.
    return sorted(found, key=lambda g: (g.status.st_mtime_ns, -(g.number or 0), g.mark))


def _head(path: str, packing: str) -> bytes | None:
    with suppress(KeyError, *UNREADABLE), _OPENERS[packing](path, "rb") as file:
        return bytes(file.read(HEAD_BYTES))
    return None


class Successors(NamedTuple):
    passed: list[Generation]  # read, or older than the first file that was read
    unread: list[Generation]  # oldest first
    doubt: str | None  # why a file may be missing before the first of them


def successors(path: str, finished: Generation, passed: list[Generation]) -> Successors:
    """What lies between a file that was read to its end and the one now at `path`."""
    found = generations(path)
    own = next((g for g in reversed(found) if g.was(finished)), None)
    # An empty file would pass for any that later took its inode.
    known = [g for g in (finished, *passed) if g.head != b""]
    passed = [g for g in found if g.head == b"" or any(map(g.was, known))]
    # With no example of the naming, `events-2.jsonl` may be another stream and no rotation.
    forms = {own.form} if own else {f"{os.path.basename(path)}{joint}*" for joint in "._-"}
    unread = [g for g in found if g.form in forms and g not in passed]
    doubt = None
    if own is None:
        doubt = "the file that was being read is no longer beside it"
    elif own.number and own.number > 1 and all(g.number != own.number - 1 for g in found):
        doubt = f"the file numbered {own.number - 1} is missing"
    return Successors([*passed, finished], unread, doubt)
