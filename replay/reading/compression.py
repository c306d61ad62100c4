"""Unpack compressed bytes a bounded piece at a time, so that a small file cannot fill memory."""

from __future__ import annotations

import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any

from streamnb._schema.spellings import listed

from .problems import ReadError

ZIP = b"PK\x03\x04", b"PK\x05\x06"  # The second begins an archive with nothing in it.
_DAMAGE = (zlib.error, EOFError, NotImplementedError, UnicodeError, OSError)  # as zipfile has it
# Bytes. `xz -9` needs a quarter of this, and `zstd --long` all.
_WINDOWS = {"xz": 1 << 28, "zstd": 1 << 27}
_NO_TABLE = r"(?i)(^|/)(__MACOSX/|\.[^/]*$|$|thumbs\.db$|(readme|licen[cs]e)(\.(txt|md))?$)"


class _Gzip:
    """zlib with the interface of the other decompressors, which keep their unread input."""

    def __init__(self) -> None:
        self._member = zlib.decompressobj(zlib.MAX_WBITS | 16)

    def decompress(self, data: bytes, max_length: int) -> bytes:
        piece = self._member.decompress(self._member.unconsumed_tail + data, max_length)
        self.eof, self.unused_data = self._member.eof, self._member.unused_data
        return piece


def _gzip() -> tuple[Any, type[Exception]]:
    return _Gzip(), zlib.error


def _bzip2() -> tuple[Any, type[Exception]]:
    import bz2

    return bz2.BZ2Decompressor(), OSError


def _xz() -> tuple[Any, type[Exception]]:
    import lzma

    return lzma.LZMADecompressor(memlimit=_WINDOWS["xz"]), lzma.LZMAError


def _zstd() -> tuple[Any, type[Exception]]:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    options: dict[int, int] = {
        zstd.DecompressionParameter.window_log_max: _WINDOWS["zstd"].bit_length() - 1
    }
    return zstd.ZstdDecompressor(options=options), zstd.ZstdError


# How each begins, and what gives its decompressor and that one's error.
_CODECS: dict[str, tuple[bytes, Callable[[], tuple[Any, type[Exception]]]]] = {
    "gzip": (rb"\x1f\x8b", _gzip),
    "bzip2": (rb"BZh[1-9](1AY|\x17rE)", _bzip2),
    "xz": (rb"\xfd7zXZ", _xz),
    "zstd": (rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18", _zstd),
}


def codec_of(head: bytes) -> str | None:
    return next((codec for codec, (magic, _) in _CODECS.items() if re.match(magic, head)), None)


def decompressed(name: str, codec: str, blocks: Iterable[bytes], size: int) -> Iterator[bytes]:
    """Pieces of at most `size` bytes, from one stream or from several in a row.

    The libraries' file objects cannot say that a pipe is idle, set no limit on xz's memory, and
    for bzip2 and xz take a corrupt later stream for the end of the file.
    """
    begin = _CODECS[codec][1]
    stream, corruption = begin()
    ended = False
    for block in blocks:
        while True:
            if ended and (block := block.lstrip(b"\0")):
                stream, ended = begin()[0], False
            piece = b""
            if not ended:
                try:
                    piece = stream.decompress(block, size)
                except corruption as error:
                    if re.search("too much memory|Memory usage limit", str(error)):
                        raise ReadError(
                            f"{name} needs a larger {codec} window than the limit of "
                            f"{_WINDOWS[codec]:,} bytes: unpack it first, or pipe it in unpacked"
                        ) from error
                    raise ReadError(f"{name} is a corrupt {codec} file: {error}") from error
                ended, block = stream.eof, stream.unused_data if stream.eof else b""
            yield piece
            if not piece and not block:
                break
    if not ended:
        raise ReadError(f"{name} is a {codec} file that was cut short")


def unzipped(name: str, file: IO[bytes], size: int) -> Iterator[bytes]:
    """The one table in a zip archive, in pieces of at most `size` bytes."""
    import zipfile

    try:
        with zipfile.ZipFile(file) as archive:
            tables = [one for one in archive.infolist() if not re.search(_NO_TABLE, one.filename)]
            if len(tables) != 1:
                names = listed(table.filename for table in tables) or "nothing"
                raise ReadError(
                    f"{name} is a zip archive that holds {names}, not one table. Unpack it or, "
                    "if it is a workbook, save it as xlsx or CSV"
                )
            check_member(name, tables[0])
            with archive.open(tables[0]) as table:
                while piece := table.read(size):
                    yield piece
    except (zipfile.BadZipFile, *_DAMAGE) as error:
        raise ReadError(f"{name} is a corrupt zip archive, or was cut short: {error}") from error


def check_member(name: str, member: Any) -> None:
    """Refuse a file in a zip archive that `zipfile` cannot unpack in bounded pieces."""
    import zipfile

    if member.flag_bits & 1:
        raise ReadError(f"{name} is locked with a password: unpack it")
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ReadError(f"{name} is zipped by a method other than deflate: unpack it")
