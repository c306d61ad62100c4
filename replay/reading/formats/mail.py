"""Mail: one message, or an mbox of them, as the subject, the sender and the text."""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from streamnb._core.tokens.markup import rendered

from ..grid import BadRow, Grid, check_cell, gathered
from ..problems import ReadError
from ..source import Source
from .base import Format, Opening

PARTS = ["subject", "sender", "text"]
_LARGEST = 1 << 26  # bytes in a message, with its attachments
_SEPARATOR = rb"From \S+ +\w{3},? [^\n]{0,40}\d\d:\d\d"  # between the messages of an mbox
_FIELDS = rb"(?im)^(from|to|subject|date|received|message-id|mime-version|return-path):"


class Mail(Format):
    """A message's label is its folder's name, and an mbox's its own."""

    title = "mail"

    def __init__(self, opening: Opening) -> None:
        super().__init__(opening)
        self.header, self.target = ["label", *PARTS], "label"
        self.kinds = dict.fromkeys(PARTS, "text")
        path = Path(opening.source.path).absolute()
        stem, is_box, _ = path.name.partition(".mbox")
        self._label = "" if opening.source.is_pipe else stem if is_box else path.parent.name

    @classmethod
    def has_mark(cls, opening: Opening) -> bool:
        return not opening.source.is_pipe and holds_mail(opening.source.path)

    @classmethod
    def has_lines(cls, lines: list[str], opening: Opening) -> bool:
        return _begins_message("".join(lines[:200]).encode())

    def rows(self, opening: Opening) -> Iterator[Grid]:
        source = opening.source
        blocks = source.blocks()
        if source.is_pipe:  # Its start was taken as text, to tell what it is.
            blocks = codecs.iterencode(opening.read(), source.encoding or "utf-8")

        def cells(message: bytes, line: int) -> list[str]:
            parts = parts_of(message)
            check_cell(self.name, line, max(map(len, parts)))
            return [self._label, *parts]

        return gathered(messages_in(self.name, blocks), cells, len(self.header), rows=256)


def holds_mail(path: str) -> bool:
    head = next(filter(None, Source(path).blocks()), b"")
    return _begins_message(head[: 1 << 16], 1 if path.lower().endswith(".eml") else 2)


def _begins_message(head: bytes, fields: int = 2) -> bool:
    """Whether all up to the first blank line is header fields, and enough are those of mail."""
    block = re.split(rb"\r?\n\r?\n", head.removeprefix(b"\xef\xbb\xbf"), maxsplit=1)[0]
    lines = block.splitlines()[bool(re.match(_SEPARATOR, block)) :]
    are_fields = all(re.match(rb"[\w.-]+:|[ \t]", line) for line in lines[:-1] or lines)
    return are_fields and len({name.lower() for name in re.findall(_FIELDS, block)}) >= fields


def messages_in(name: str, blocks: Iterable[bytes]) -> Iterator[tuple[int, bytes]]:
    """Each message, with the line at which it begins."""
    held, line, searched = bytearray(), 1, 0
    for block in blocks:
        held += block
        is_box = re.match(_SEPARATOR, held)
        while is_box and (
            found := re.compile(rb"\n\r?\n(?=%b)" % _SEPARATOR).search(held, searched)
        ):
            message = bytes(held[: found.end()])
            yield line, message
            del held[: len(message)]
            line, searched = line + message.count(b"\n"), 0
        searched = max(0, len(held) - 1000)
        if len(held) > _LARGEST:
            raise ReadError(
                f"{name}, line {line}: a message is over the limit of {_LARGEST:,} bytes"
            )
    yield line, bytes(held)


def parts_of(data: bytes) -> list[str]:
    """The cells of PARTS. Attachments are left out."""
    import email.policy

    try:
        # The parser of `policy.default` raises on headers that spam often has.
        file = io.BytesIO(data.removeprefix(b"\xef\xbb\xbf"))
        message = email.message_from_binary_file(file, policy=email.policy.compat32)
        charset = message.get_content_charset()
        fields = (_field(message.get(name, ""), charset) for name in ("subject", "from"))
        return [*fields, "\n".join(_texts(message)).strip()]
    except RecursionError:
        raise BadRow("its parts are nested too deeply") from None


def _texts(part: Any) -> Iterator[str]:
    if part.get_content_disposition() == "attachment":
        return
    if part.is_multipart():
        texts = ["\n".join(_texts(each)) for each in part.get_payload()]
        if part.get_content_subtype() == "alternative":  # A reader is shown the last.
            texts = [text for text in texts if text.strip()][-1:]
        yield from texts
    elif part.get_content_maintype() in ("text", "multipart"):  # The latter has lost its boundary.
        text = _decoded(part.get_payload(decode=True), part.get_content_charset())
        shown, links = rendered(text) if part.get_content_subtype() == "html" else (text, [])
        yield "\n".join([shown, *links])


def _field(value: Any, usual: str | None) -> str:
    from email.errors import HeaderParseError
    from email.header import decode_header

    try:
        pieces = decode_header(value)
    except HeaderParseError:
        pieces = [(str(value), None)]
    texts = (
        piece
        if isinstance(piece, str)
        else _decoded(piece, usual if charset == "unknown-8bit" else charset)
        for piece, charset in pieces
    )
    return " ".join("".join(texts).split())


def _decoded(data: bytes, charset: str | None) -> str:
    """As a mail program shows it: one wrong byte does not cost the message."""
    import webencodings

    encoding = webencodings.lookup(charset or "utf-8") or webencodings.UTF8
    text: str = webencodings.decode(data, encoding)[0]
    return text.replace("\r\n", "\n")
