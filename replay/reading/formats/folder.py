"""A folder per class, in which each text file or message is a row."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from hashlib import sha1
from pathlib import PurePath

from ..grid import BadRow, Grid, check_cell, gathered
from ..problems import ReadError
from ..source import Source
from .base import Format, Opening
from .mail import PARTS, holds_mail, messages_in, parts_of

_TABLE = r"(?i)\.(csv|tsv|jsonl?|ndjson|xlsx|arff|parquet)(\.\w+)?$"
_LOOK_FILES = 20


class Folder(Format):
    """A row's number stands in for its line, and the column `file` has its path."""

    title = "a folder"

    def __init__(self, opening: Opening) -> None:
        super().__init__(opening)
        self._source, self._options = opening.source, opening.options
        self._files = files = list(opening.source.files)
        if not files:
            raise ReadError(f"{self.name} is no folder with files in it")
        tables = sum(bool(re.search(_TABLE, name)) for name in files)
        if opening.options.format is None and 2 * tables > len(files):
            raise ReadError(f"{self.name} is a folder of tables: name the files in it")
        if opening.request.labelled:
            if not any(map(_label, files)):
                raise ReadError(
                    f"{self.name} is a folder with no folder for each class: name the folder "
                    "above it, or the files in it"
                )
            # Class after class, a score would say nothing.
            files.sort(key=lambda name: sha1(os.fsencode(PurePath(name).as_posix())).digest())
        some = files[:: len(files) // _LOOK_FILES + 1]
        self._is_mail = 2 * sum(holds_mail(self._path(name)) for name in some) > len(some)
        texts = PARTS if self._is_mail else ["text"]
        self.header, self.target = ["label", *texts, "file"], "label"
        self.kinds = dict.fromkeys(texts, "text") | {"file": "ignored"}

    @classmethod
    def has_mark(cls, opening: Opening) -> bool:
        return opening.source.is_folder

    def rows(self, opening: Opening) -> Iterator[Grid]:
        return gathered(enumerate(self._records(), 1), self._cells, len(self.header), rows=256)

    def _records(self) -> Iterator[tuple[str, bytes | str]]:
        for name in self._files:
            source = Source(self._path(name))
            if self._is_mail and holds_mail(source.path):
                yield from ((name, each) for _, each in messages_in(source.name, source.blocks()))
            else:
                text = ""
                for piece in source.characters(
                    self._options.encoding, self._options.encoding_errors
                ):
                    check_cell(source.name, 1, len(text := text + piece))
                yield name, text
            self._source.bytes_read += source.bytes_read

    def _cells(self, record: tuple[str, bytes | str], row: int) -> list[str]:
        name, content = record
        try:
            texts = parts_of(content) if isinstance(content, bytes) else ["", "", content]
        except BadRow as error:
            raise BadRow(f"{name}: {error}") from None
        check_cell(self._path(name), 1, max(map(len, texts)))
        name = os.fsencode(name).decode(errors="replace")
        return [_label(name), *texts[0 if self._is_mail else -1 :], name]

    def _path(self, name: str) -> str:
        return os.path.join(self._source.path, name)


def _label(name: str) -> str:
    folder, *below = PurePath(name).parts
    return folder if below else ""
