"""Bytes from a file or a pipe, and those bytes as blocks of whole lines."""

from __future__ import annotations

import codecs
import io
import os
import queue
import stat
import sys
import threading
import time
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import webencodings

from .options import LOOK_SECONDS, MAX_LINE
from .problems import ReadError

BLOCK = 1 << 18
_GZIP = b"\x1f\x8b"
_NOT_TEXT = {
    b"PK\x03\x04": "a zip archive or a workbook: unpack it, or save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "a workbook: save the sheet as CSV",
    b"BZh91AY": "compressed with bzip2: unpack it into a pipe, and read -",
    b"\xfd7zXZ": "compressed with xz: unpack it into a pipe, and read -",
    b"\x28\xb5\x2f\xfd": "compressed with zstd: unpack it into a pipe, and read -",
    b"PAR1\x15": "Parquet, which can be read only from a plain file",
}


def source_name(path: str) -> str:
    return "standard input" if path == "-" else path


def size_of(path: str) -> int | None:
    """The size of a regular file, or None for a pipe."""
    if path == "-":
        return None
    status = os.stat(path)
    if stat.S_ISDIR(status.st_mode):
        raise ReadError(f"{path} is a folder: name the files in it")
    return status.st_size if stat.S_ISREG(status.st_mode) else None


def find_encoding(label: str | None) -> Any:
    """The encoding of a web label or a Python codec name; UTF-8 for None."""
    if encoding := webencodings.lookup(label or "utf-8"):
        return encoding
    try:
        "a".encode(str(label))
    except (LookupError, ValueError):
        raise ReadError(f"there is no encoding called {label!r}") from None
    return webencodings.Encoding(label, codecs.lookup(str(label)))


class Source:
    """One input, or the bytes from `start` to `end` of a file."""

    def __init__(self, path: str, start: int = 0, end: int | None = None) -> None:
        self.path = path
        self.name = source_name(path)
        self.is_pipe = size_of(path) is None
        self.bytes_read = 0
        self.encoding = ""  # Known once there is text.
        self.compressed = False
        self._start, self._end = start, end
        self._first_bytes_at: float | None = None
        self._idle = False
        self._closed = threading.Event()

    @property
    def overdue(self) -> bool:
        """Whether this is a pipe that has kept the first look waiting long enough."""
        began = self._first_bytes_at
        return self._idle and began is not None and time.monotonic() - began > LOOK_SECONDS

    def close(self) -> None:
        self._closed.set()

    def text(self, encoding: str | None, first_line: int = 1) -> Iterator[str]:
        """Blocks of lines, each ended by "\\n". An idle pipe gives empty blocks."""
        decoder = webencodings.IncrementalDecoder(find_encoding(encoding), errors="strict")
        line_ends = io.IncrementalNewlineDecoder(None, translate=True)
        line, rest = first_line, ""
        try:
            for block in self._unpacked():
                text = rest + line_ends.decode(decoder.decode(block))
                self.encoding = decoder.encoding.codec_info.name if decoder.encoding else ""
                if len(text) > MAX_LINE and not 0 <= text.find("\n") <= MAX_LINE:
                    raise ReadError(
                        f"{self.name}, line {line} is over the limit of {MAX_LINE:,} characters"
                    )
                cut = text.rfind("\n") + 1
                rest = text[cut:]
                line += text.count("\n")
                yield text[:cut]
            rest += line_ends.decode(decoder.decode(b"", final=True), final=True)
        except UnicodeDecodeError as error:
            before = error.object[: error.start].decode(decoder.encoding.codec_info.name, "replace")
            line += line_ends.decode(before, final=True).count("\n")
            raise ReadError(
                f"{self.name}, line {line}: the byte 0x{error.object[error.start]:02x} is not "
                f"valid {decoder.encoding.name}. Name the file's encoding with --encoding, such "
                "as windows-1252 (Western), cp949 (Korean), shift_jis or gbk"
            ) from error
        if rest:
            yield rest.removesuffix("\n") + "\n"

    def _unpacked(self) -> Iterator[bytes]:
        blocks = self._from_pipe() if self.is_pipe else self._from_file()
        head = b""
        for block in blocks:
            head += block
            if len(head) >= len(_GZIP):
                break
        self._first_bytes_at = time.monotonic()
        for magic, what in _NOT_TEXT.items():
            if head.startswith(magic) and not self._start:
                raise ReadError(f"{self.name} is {what}")
        self.compressed = head.startswith(_GZIP) and not self._start
        if self.compressed:
            yield from self._inflated(head, blocks)
        else:
            yield head
            yield from blocks

    def _inflated(self, head: bytes, blocks: Iterable[bytes]) -> Iterator[bytes]:
        # Not the gzip module, which would wait on a slow pipe for a full buffer.
        member = zlib.decompressobj(zlib.MAX_WBITS | 16)
        try:
            for block in chain([head], blocks):
                while True:
                    if member.eof and (block := block.lstrip(b"\0")):
                        member = zlib.decompressobj(zlib.MAX_WBITS | 16)
                    piece = b"" if member.eof else member.decompress(block, BLOCK)
                    yield piece
                    if not piece and not block:
                        break
                    if block or piece:
                        block = member.unused_data if member.eof else member.unconsumed_tail
        except zlib.error as error:
            raise ReadError(f"{self.name} is a corrupt gzip file: {error}") from error
        if not member.eof:
            raise ReadError(f"{self.name} is a gzip file that was cut short")

    def _from_file(self) -> Iterator[bytes]:
        size = sys.maxsize if self._end is None else self._end - self._start
        with open(self.path, "rb") as file:
            file.seek(self._start)
            while block := file.read(min(BLOCK, size - self.bytes_read)):
                self.bytes_read += len(block)
                yield block

    def _from_pipe(self) -> Iterator[bytes]:
        # A thread does the waiting, because not every platform can poll a pipe.
        arrived: queue.Queue[bytes | OSError] = queue.Queue(8)
        threading.Thread(target=self._pump, args=(arrived,), daemon=True).start()
        while True:
            try:
                block = arrived.get(timeout=0.1)
            except queue.Empty:
                self._idle = True
                yield b""
                continue
            if isinstance(block, OSError):
                raise block
            if not block:
                return
            self.bytes_read += len(block)
            self._idle = arrived.empty() and len(block) < io.DEFAULT_BUFFER_SIZE // 2
            yield block

    def _pump(self, arrived: queue.Queue[bytes | OSError]) -> None:
        def hand_over(item: bytes | OSError) -> bool:
            while not self._closed.is_set():
                try:
                    arrived.put(item, timeout=0.1)
                    return True
                except queue.Full:
                    continue
            return False

        try:
            with self._open_pipe() as pipe:
                while hand_over(block := pipe.read(BLOCK)) and block:
                    pass
        except OSError as error:
            hand_over(error)

    def _open_pipe(self) -> Any:
        # Unbuffered: Python aborts at exit if a thread still holds the lock of sys.stdin.
        if self.path != "-":
            return open(self.path, "rb", buffering=0)
        if sys.stdin is None:
            return io.BytesIO()
        try:
            return open(sys.stdin.fileno(), "rb", buffering=0, closefd=False)
        except io.UnsupportedOperation:  # An embedding program put its own stream there.
            return io.BytesIO(sys.stdin.buffer.read())
