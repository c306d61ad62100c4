"""Bad rows and warnings: counted in full, and told in bounded number."""

from __future__ import annotations

from collections.abc import Callable, Hashable

from streamnb._base.batch import Batch, Refused
from streamnb._schema.wording import option

_ROWS_TOLD = 10
_WARNINGS_TOLD = 200


class ReadError(ValueError):
    """A file cannot be read. The message names the cause and the place."""


class Problems:
    """What went wrong so far. Each warning is given once for its `topic`."""

    def __init__(self, strict: bool, on_warning: Callable[[str], None] | None = None) -> None:
        self.strict = strict
        self.skipped = 0
        self.unlabelled = 0
        self.warnings: list[str] = []
        self._on_warning = on_warning
        self._topics: dict[Hashable, str] = {}
        self._first_skipped: list[tuple[str, int, str]] = []

    def warn(self, message: str, topic: Hashable = None) -> None:
        topic = message if topic is None else topic
        if topic not in self._topics and len(self._topics) < _WARNINGS_TOLD:
            self._topics[topic] = message
            self._tell(message)
            if len(self._topics) == _WARNINGS_TOLD:
                self._tell("further warnings are not shown")

    def skip(self, source: str, line: int, cause: str) -> None:
        """Count a bad row, or stop at it if `strict`."""
        if self.strict:
            raise ReadError(f"{source}, line {line}: {cause}")
        self.skipped += 1
        if len(self._first_skipped) > _ROWS_TOLD:
            return
        self._first_skipped.append((source, line, cause))
        if len(self._first_skipped) <= _ROWS_TOLD:
            self._tell(f"{source}, line {line} was skipped: {cause}")
        else:
            self._tell(
                f"further bad rows are only counted; {option('strict', True)} stops at the first"
            )

    def refuse(self, batch: Batch, refused: Refused) -> None:
        """Count the rows that a model refused as bad rows. One from Python raises its error."""
        for row, error in refused:
            if batch.sources is None:
                kind = TypeError if isinstance(error, TypeError) else ValueError
                raise kind(f"{batch.place(row)}: {error}")
            self.skip(batch.sources[row], int(batch.lines[row]), str(error))

    def merge(self, later: Problems) -> None:
        """Take in the problems of a later part of the same table."""
        for topic, message in later._topics.items():
            self.warn(message, topic)
        for row in later._first_skipped:
            self.skip(*row)
        self.skipped += later.skipped - len(later._first_skipped)
        self.unlabelled += later.unlabelled

    def _tell(self, message: str) -> None:
        self.warnings.append(message)
        if self._on_warning:
            self._on_warning(message)
