"""What a handler notes in its model's metadata, to know the model if it comes back."""

from typing import Any

STAMP = "stamp"  # which of the handler's lessons it holds
LAST_LESSON = "last_lesson"  # apart from the stamp, since each lesson changes it
# What has happened to it since, which the handler did not see.
TAUGHT_SINCE, EDITED_SINCE = "taught_since", "edited_since"
EARLIER_STAMPS = "earlier_stamps"  # of the models that it has taken in, or was under other handlers

_MOST_STAMPS = 64


def stamps_in(metadata: dict[str, Any]) -> list[Any]:
    """Each is a pair of a `STAMP` and its `LAST_LESSON`. The model's own is the last."""
    own = [[metadata[STAMP], metadata[LAST_LESSON]]] if STAMP in metadata else []
    return [*metadata.get(EARLIER_STAMPS, ()), *own]


def keep_stamps(metadata: dict[str, Any], stamps: list[Any]) -> None:
    metadata.pop(EARLIER_STAMPS, None)
    if stamps:
        metadata[EARLIER_STAMPS] = stamps[-_MOST_STAMPS:]
