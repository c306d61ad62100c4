"""What a record holds of a row: its values, its probabilities, and any notes."""

from __future__ import annotations

from typing import Any

from ..._base.classifier import Classifier
from ..._storage.codec import unpack_row
from .archive import Record
from .events import Key
from .label_sets import MARK, names_in
from .lineage import Lesson

# The keys of the notes, which are stored with each row that has one.
PARTITION, WEIGHT, UNSCORED = "p", "w", "u"
TAGS = "s"  # in place of probabilities: the texts of the two sets that `SetScores` takes
OWNER, OWN_CHANCES = "t", "o"  # its tenant, and the probabilities of that tenant's own classes
SAID_OWNER = "tenant"  # that its event named, when there were no tenants
ORIGINS = "i"  # how many models had come from elsewhere before it did
EARLIER = "e"  # the number of the learned row that had its id before, for `superseded`

Notes = dict[str, Any]


def opened(record: Record, model: Classifier) -> tuple[Any, list[float], Notes]:
    """The row, which this model's reader has yet to read, its probabilities and its notes."""
    row, values, *notes = unpack_row(record[0])
    if type(row) is str and not model.tags.reads_bags:  # A bag model kept a bare text.
        texts = [each["name"] for each in model._describe() if each["kind"] == "text"]
        row = {texts[0]: row} if len(texts) == 1 else row
    return row, values, notes[0] if notes else {}


def superseded(key: Key, number: int = 0) -> str:
    """The key of a row whose id has gone to another. The latest of them has the number 0."""
    return f"{key}:{number}"


def lessons_of(record: Record) -> tuple[Lesson, ...]:
    """Of a record that has been scored."""
    return ((record[2], record[3]),) if type(record[3]) is int else record[3]


def names_of(record: Record) -> set[str]:
    """All that its labels have been kept under."""
    texts = [record[2], *(text for text, _ in lessons_of(record))]
    return {name for text in texts for name in (names_in(text) if text[:1] == MARK else [text])} - {
        ""
    }
