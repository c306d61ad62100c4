"""Kafka, through a consumer group.

The checkpoint holds the topic's id and the next offset of each partition. The group's committed
offsets follow it, and matter only when a partition passes from one consumer to another.
"""

from __future__ import annotations

import logging
import math
import re
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from confluent_kafka import (
    OFFSET_BEGINNING,
    OFFSET_STORED,
    Consumer,
    KafkaError,
    KafkaException,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient

from ..addresses import BadAddress, Settings, Url
from ..base import BATCH, Host, Outage, Payload, Source, SourceChanged
from .client import REQUEST_SECONDS, Topic, is_final
from .values import payload

_RESERVED = {"enable.auto.commit": "false", "enable.partition.eof": "true"}
_FENCING = (KafkaError._FATAL, KafkaError.FENCED_INSTANCE_ID)
_FENCED = re.compile(r"fenced|Local: Fatal error$")
_IDENTIFY_SECONDS = 1.0  # between checks of the topic's id, while messages come
_PAUSE_SECONDS = 0.1  # without a message, in which the topic may have been made anew
_FENCED_SECONDS = 60.0  # Fenced twice in this time, a member has a rival for its name.
_CLOSE_SECONDS = 10.0
_SETTLING_SECONDS = 10.0  # An incremental protocol may give a member its partitions in rounds.

log = logging.getLogger(__name__)


class BrokerSource(Topic, Source):
    def __init__(self, url: Url, settings: Settings) -> None:
        super().__init__(url, settings)
        group = self._settings.pop("group", None) or self._settings.get("group.id", "streamnb")
        for key, value in _RESERVED.items():
            if self._settings.get(key, value).lower() != value:
                raise BadAddress(f"{key} must be {value}: streamnb tracks the offsets itself")
        self._settings |= {**_RESERVED, "group.id": group}
        self.channel = self.name
        self.name += f"?group={group}"
        self._is_classic = self._settings.get("group.protocol", "classic").lower() == "classic"
        strategy = self._settings.get("partition.assignment.strategy", "")
        self._is_eager = self._is_classic and "cooperative" not in strategy
        self._client: Any = None
        self._assigned: set[int] = set()
        self._saved: dict[int, int] = {}  # where each assigned partition's unsaved messages start
        self._committed: dict[int, int] = {}
        self._overshot: set[int] = set()  # partitions to seek back, after a rewind
        self._behind: set[int] = set()  # partitions not yet read to their end
        self._joined = False
        self._batch: list[Any] = []  # messages and, until it is handed over, ends of partitions
        self._id: str | None = None
        self._replaced = False  # The topic is not the one that the offsets belong to.
        self._next_identification = 0.0
        self._paused_at = 0.0  # unless more messages have come by then
        self._closing = False
        self._fenced = False
        self._rejoined_at = -math.inf
        self._settled_at = math.inf  # when the assignment can be taken as final

    def start(self, consumer: str, host: Host) -> None:
        super().start(consumer, host)
        self._subscribe()
        self._admin: Any = AdminClient(self._settings | {"log_level": 0})

    def seek(self, cursor: Any) -> None:
        if "offsets" not in (cursor or {}):  # The first release saved only the offsets.
            cursor = {"offsets": cursor or {}}
        self._offsets: dict[int, int] = {**cursor["offsets"], **self._saved}
        if cursor.get("topic") == self.channel:  # A copy at another address has an id of its own.
            self._id = cursor["id"] or self._id
        self._overshot = set(self._saved)
        self._batch.clear()

    def read(self, limit: int, timeout: float) -> Sequence[Payload]:
        self._batch = []
        if self._fenced:
            self._rejoin()
        for partition in sorted(self._overshot):
            with self._talking():
                self._client.seek(TopicPartition(self._topic, partition, self._saved[partition]))
            self._overshot.remove(partition)
            self._behind.add(partition)
        # One poll at a time, so that a rebalance can take its partitions' messages out of the
        # batch. Offsets move only when the batch is handed over.
        for _ in range(min(limit, BATCH)):
            message = self._client.poll(0 if self._batch else timeout)
            if message is None:
                break
            error, partition = message.error(), message.partition()
            if error is not None and error.code() != KafkaError._PARTITION_EOF:
                log.warning("%s: %s", self.name, error.str())
                self._on_error(error)
                break
            if partition in self._overshot or self._replaced:
                break
            self._batch.append(message)
            (self._behind.add if error is None else self._behind.discard)(partition)
        self.ready = self._joined and not self._behind and not self._overshot
        if self._batch and self._id:
            if time.monotonic() >= min(self._next_identification, self._paused_at):
                with suppress(Outage):
                    self._identify()
            self._paused_at = time.monotonic() + _PAUSE_SECONDS
        if self._replaced:
            raise SourceChanged(f"{self.name} is not the topic that was read: it was made anew")
        if self._trouble is not None and not self._batch:
            self._check_health(self._trouble)
        self._advance()
        self.origin_partitions = [message.partition() for message in self._batch]
        return [payload(message.value()) for message in self._batch]

    def origin(self, index: int) -> str:
        message = self._batch[index]
        return f"{self.name}, partition {message.partition()}, offset {message.offset()}"

    def cursor(self) -> dict[str, Any]:
        return {"topic": self.channel, "id": self._id, "offsets": dict(self._offsets)}

    def place(self) -> str:
        offsets = ", ".join(f"{p}: {offset}" for p, offset in sorted(self._offsets.items()))
        return f"offsets {{{offsets}}}"

    def lag(self) -> dict[str, int]:
        unread = 0
        for partition in self._assigned:
            with suppress(KafkaException):
                first, end = self._watermarks(partition)  # negative until a fetch has told them
                unread += max(0, end - max(self._offsets.get(partition, 0), first))
        return {"lag_events": unread} if self._joined else {}

    def partitions(self) -> set[int] | None:
        return self._assigned if time.monotonic() >= self._settled_at else None

    def confirm_ownership(self) -> None:
        # A checkpoint whose commit is refused would be learned again by the next owner. Committing
        # the old offsets once more does no harm, and tells whether the group takes commits now.
        if any(self._offsets[partition] != offset for partition, offset in self._saved.items()):
            try:
                self._commit(self._saved)
            except Outage:
                self._host.rewind()

    def acknowledge(self) -> None:
        self._saved = {partition: self._offsets[partition] for partition in self._saved}
        if due := dict(self._saved.items() - self._committed.items()):
            self._commit(due)

    def close(self) -> None:
        self._closing = True
        if self._client is not None:
            self._close_client()
        self._admin = None

    def _close_client(self) -> None:
        """Leaving the group can wait for ever on a broker that is gone, and is not needed."""
        closing = threading.Thread(target=self._client.close, daemon=True)
        closing.start()
        closing.join(_CLOSE_SECONDS)
        if closing.is_alive():
            log.warning("%s: the broker did not answer as the consumer left", self.name)

    def _subscribe(self) -> None:
        defaults: dict[str, Any] = {"auto.offset.reset": "earliest"}
        if self._is_classic:
            # As a static member, a restarted consumer gets its own partitions back at once.
            # The newer protocol would fence it until its dead self had timed out.
            defaults |= {"group.instance.id": self._consumer, "session.timeout.ms": 10_000}
        self._client = self._create(Consumer, defaults | self._settings)
        self._client.subscribe(
            [self._topic],
            on_assign=self._on_assign,
            on_revoke=self._on_revoke,
            on_lost=self._on_lost,
        )

    def _failure(self, error: KafkaError) -> Exception:
        # A call to a client that has failed for good does not say why. A new client's poll would.
        if error.code() in _FENCING and _FENCED.search(error.str()):
            self._fenced = True
            return Outage(f"{self.name}: {error.str()}")
        return super()._failure(error)

    def _rejoin(self) -> None:
        """Replace a fenced client, which never recovers.

        A static member fences itself when a commit that an outage held up arrives after it has
        joined again.
        """
        if time.monotonic() - self._rejoined_at < _FENCED_SECONDS:
            raise ValueError(
                f"{self.name}: another consumer has this one's group.instance.id. Is a copy of "
                "the state folder in use?"
            )
        self._rejoined_at, self._closing = time.monotonic(), True
        self._close_client()
        self._closing, self._fenced, self._trouble = False, False, None
        self._on_lost(self._client, [TopicPartition(self._topic, p) for p in self._assigned])
        self._subscribe()

    def _commit(self, offsets: dict[int, int]) -> None:
        if self._replaced:
            return
        # A commit names the topic only by its name, so it may reach one that was made anew.
        note = f"{self._consumer} {self._id or ''}".rstrip()
        marks = [TopicPartition(self._topic, *item, note) for item in offsets.items()]
        with self._talking():
            _checked(self._client.commit(offsets=marks, asynchronous=False))
        self._committed |= offsets

    def _advance(self) -> None:
        """Move the offsets past the batch, and leave only its events in it."""
        offsets, starts, gaps = dict(self._offsets), {}, []
        for message in self._batch:
            partition, offset = message.partition(), message.offset()
            expected = offsets.get(partition)
            if expected is None:
                starts[partition] = offset
            elif offset < expected:
                raise SourceChanged(
                    f"{self.name}: partition {partition} went back from offset "
                    f"{expected} to {offset}, so the topic was truncated or made anew"
                )
            elif offset > expected and self._watermarks(partition)[0] > expected:
                # Transactions and compaction skip offsets too, but leave the log's start alone.
                gaps.append((partition, expected, offset))
            # The end of a partition lies past the markers of its transactions.
            offsets[partition] = offset + (message.error() is None)
        self._offsets = offsets
        self._saved = starts | self._saved
        # A tombstone only tells a compacted topic to forget its key.
        self._batch = [m for m in self._batch if m.error() is None and m.value() is not None]
        for partition, start, end in gaps:
            self._host.lost(
                end - start,
                f"{self.name}: offsets {start} to {end - 1} of partition {partition} are lost, "
                "as the broker deleted messages before they were read",
            )

    def _watermarks(self, partition: int) -> tuple[int, int]:
        """The start and the end of a partition's log, as the last fetch told them."""
        place = TopicPartition(self._topic, partition)
        first, end = self._client.get_watermark_offsets(place, cached=True)
        return first, end

    def _identify(self) -> None:
        topics = TopicCollection([self._topic])
        try:
            with self._talking():
                asked = self._admin.describe_topics(topics, request_timeout=REQUEST_SECONDS)
                found = str(asked[self._topic].result().topic_id)
        finally:
            self._next_identification = time.monotonic() + _IDENTIFY_SECONDS
        self._id = self._id or found
        self._replaced = found != self._id

    def _check_health(self, trouble: KafkaError) -> None:
        """librdkafka reconnects by itself and never says so. Asking for the topic tells."""
        if is_final(trouble):
            raise self._failure(trouble)
        try:
            error = self._client.list_topics(self._topic, timeout=1).topics[self._topic].error
        except KafkaException:
            error = trouble
        if error is not None:
            raise self._failure(error)
        self._trouble = None
        if trouble.code() == KafkaError._AUTO_OFFSET_RESET:
            raise ValueError(f"{self.name}: {trouble.str()}")

    def _on_assign(self, client: Any, partitions: list[Any]) -> None:
        if self._closing:
            return
        if self._id:
            self._host.persist(self._identify)
        else:
            with suppress(Outage):  # Not all that speaks Kafka's protocol tells a topic's id.
                self._identify()
        if self._replaced:
            return
        starts = []
        for committed in self._host.persist(lambda: self._fetch_committed(partitions)):
            partition, start = committed.partition, self._offsets.get(committed.partition, -1)
            author, _, topic_id = (committed.metadata or "").partition(" ")
            stale = self._id and author.startswith("streamnb-") and topic_id not in ("", self._id)
            # A commit of this consumer's own that is ahead means a state restored from a backup.
            if committed.offset > start and not stale and (author != self._consumer or start < 0):
                start = committed.offset
            otherwise = OFFSET_BEGINNING if stale else OFFSET_STORED
            starts.append(
                TopicPartition(self._topic, partition, start if start >= 0 else otherwise)
            )
            self._committed[partition] = committed.offset
            if start >= 0:
                self._offsets[partition] = self._saved[partition] = start
            self._assigned.add(partition)
            self._behind.add(partition)
        (client.assign if self._is_eager else client.incremental_assign)(starts)
        self._settled_at = time.monotonic() + (0 if self._is_eager else _SETTLING_SECONDS)
        log.info("%s: reading partitions %s", self.name, sorted(self._assigned))
        self._joined = True

    def _fetch_committed(self, partitions: list[Any]) -> list[Any]:
        if self._fenced:
            return []
        with self._talking():
            return _checked(partitions and self._client.committed(partitions, REQUEST_SECONDS))

    def _on_revoke(self, client: Any, partitions: list[Any]) -> None:
        if not self._closing:
            self._host.checkpoint()  # The next owner starts at what this commits.
            self._release(partitions)
            if not self._is_eager:  # No assignment need follow.
                self._settled_at = time.monotonic() + _SETTLING_SECONDS

    def _on_lost(self, client: Any, partitions: list[Any]) -> None:
        if not self._closing:
            self._release(partitions)
            self._host.rewind()

    def _release(self, partitions: list[Any]) -> None:
        self._assigned -= {partition.partition for partition in partitions}
        self._saved = {p: offset for p, offset in self._saved.items() if p in self._assigned}
        self._overshot &= self._assigned
        self._batch[:] = [m for m in self._batch if m.partition() in self._assigned]
        self._behind &= self._assigned
        self._joined, self._settled_at = bool(self._assigned), math.inf


def _checked(partitions: list[Any]) -> list[Any]:
    for partition in partitions:
        if partition.error is not None:
            raise KafkaException(partition.error)
    return partitions
