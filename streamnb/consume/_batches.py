"""From a batch of payloads to the records that go out: predictions and dead letters."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from .._schema.spellings import label_text
from .._schema.wording import option
from .handler.archive import Record
from .handler.events import Key, encode
from .handler.kept import OWNER, PARTITION, WEIGHT, opened
from .handler.state import State
from .handler.tenancy import TENANT, scope
from .store.store import Store
from .transports.base import BATCH, Overheard, Payload, Source, Unreadable

Records = list[dict[str, Any]]

_DEAD_LETTERS_LOGGED = 10
_EXCERPT_BYTES = 1000
_UNMATCHED = "no row has this id: it expired, went to another consumer, or has yet to arrive"

log = logging.getLogger(__package__)


class Batches:
    def __init__(self, source: Source, destination: str, max_bytes: int) -> None:
        self._source = source
        self._destination = destination
        self._max_bytes = max_bytes
        self._rejected = 0

    def answer(self, store: Store, batch: Sequence[Payload], start: int) -> tuple[Records, Records]:
        """Handle part of a read, from its index `start`. Gives what must go out."""
        handler = store.handler
        handle, unmatched, limit = handler.handle, handler._unmatched, self._max_bytes
        predictions, rejects = [], []
        if self._source.is_shared != handler._is_shared:
            store.apply(["shared", self._source.is_shared])
        partitions = self._source.origin_partitions
        for index, payload in enumerate(batch, start):
            if partitions and partitions[index] != handler._partition:
                store.apply(["partition", partitions[index]])
            if type(payload) is not bytes or len(payload) > limit:
                if isinstance(payload, Overheard):
                    if len(payload.event) <= limit:
                        store.overhear(payload.event)
                    continue
                store.apply(None)
                rejects.append(self._dead_letter(index, *_unreadable(payload, limit)))
                continue
            try:
                prediction = handle(payload)
            except (ValueError, TypeError) as error:
                rejects.append(self._dead_letter(index, str(error), payload))
                continue
            if prediction is not None:
                predictions.append(prediction)
            elif handler._unmatched > unmatched:
                rejects.append(self._dead_letter(index, _UNMATCHED, payload))
            unmatched = handler._unmatched
        if handler._due_erasures:  # Their reports go out once they are complete.
            predictions = [each for each in predictions if "erasure" not in each]
        if handler._has_odd_labels:
            predictions = [with_text_labels(prediction) for prediction in predictions]
        return predictions, rejects

    def _dead_letter(self, index: int, reason: str, payload: bytes) -> dict[str, Any]:
        origin, reason = self._source.origin(index), reason[:_EXCERPT_BYTES]
        self._rejected += 1
        if self._rejected <= _DEAD_LETTERS_LOGGED:
            log.warning("%s: %s", origin, reason)
        if self._rejected == 1:
            log.info("such events go to %s", self._destination)
        elif self._rejected == _DEAD_LETTERS_LOGGED:
            log.info("further dead letters are only counted here")
        return {
            "reason": reason.encode(errors="backslashreplace").decode(),
            "origin": origin.encode(errors="backslashreplace").decode(),
            "event": payload.decode(errors="backslashreplace"),
        }


def stranded_rows(handler: State, partitions: list[int], source: str) -> Iterator[Records]:
    """Dead letters, a few at a time, whose events can be sent again as they are."""
    reason = "its partition went to another consumer while the row waited for its label"

    def letter(key: Key, record: Record) -> dict[str, Any]:
        row, _, notes = opened(record, handler.model)
        event = {"id": key, "x": row}
        if OWNER in notes:
            event |= {"id": str(key).removeprefix(scope(notes[OWNER])), TENANT: notes[OWNER]}
        if WEIGHT in notes and handler._policy.weight:
            event[handler._policy.weight] = notes[WEIGHT]
        origin = f"{source}, partition {notes[PARTITION]}"
        return {"reason": reason, "origin": origin, "event": encode(event).decode()}

    letters = (letter(key, record) for _, key, record in handler._waiting_in(partitions))
    while True:
        with handler._lock:
            some = list(islice(letters, BATCH))
        if not some:
            return
        yield some


def with_text_labels(prediction: dict[str, Any]) -> dict[str, Any]:
    def plain(label: Any) -> Any:
        return label if isinstance(label, int | float | None) else label_text(label)

    guess = prediction["prediction"]
    return prediction | {
        "prediction": list(map(plain, guess)) if type(guess) is list else plain(guess),
        "probabilities": {label_text(key): p for key, p in prediction["probabilities"].items()},
    }


def too_large(limit: int) -> str:
    return f"the event is larger than {limit} bytes ({option('max_event_bytes')})"


def _unreadable(payload: bytes | Unreadable, limit: int) -> Unreadable:
    if isinstance(payload, Unreadable):
        return Unreadable(payload.reason, payload.excerpt[:limit])
    return Unreadable(f"{too_large(limit)}; only its start is kept", payload[:_EXCERPT_BYTES])
