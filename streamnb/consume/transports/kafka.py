"""Kafka, through a consumer group.

The checkpoint holds the next offset of each partition. The group's committed offsets follow it,
and matter only when a partition passes from one consumer to another.
"""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from confluent_kafka import (
    OFFSET_STORED,
    Consumer,
    KafkaError,
    KafkaException,
    Producer,
    TopicPartition,
)

from ..handler.events import encode
from .addresses import BadAddress, Settings, Url
from .base import BATCH, Host, Outage, Payload, Sink, Source, SourceChanged, Unreadable

_REQUEST_SECONDS = 5
_TOPIC = re.compile(r"[A-Za-z0-9._-]{1,249}")
_RESERVED = {"enable.auto.commit": "false", "enable.partition.eof": "true"}
_DENIED = (
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.GROUP_AUTHORIZATION_FAILED,
    KafkaError.CLUSTER_AUTHORIZATION_FAILED,
    KafkaError.SASL_AUTHENTICATION_FAILED,
    KafkaError._AUTHENTICATION,
)

log = logging.getLogger(__package__)
_client_log = log.getChild("kafka")
# The client logs every failed connection, many a second. The loop reports the outage instead.
_client_log.addFilter(lambda record: not record.getMessage().startswith("FAIL "))


class _Topic:
    """A client's settings and errors, for one topic."""

    def __init__(self, url: Url, settings: Settings) -> None:
        if url.username or url.password:
            raise BadAddress("give Kafka's sasl.username and sasl.password in --kafka-config")
        if not _TOPIC.fullmatch(url.path):
            raise BadAddress("a Kafka address is kafka://HOST:PORT/TOPIC")
        self._topic = url.path
        self.name = f"kafka://{url.hosts}/{url.path}"
        self._settings = {**settings.kafka, **url.query, "bootstrap.servers": url.hosts}
        self._trouble: KafkaError | None = None

    def _create(self, kind: Any, settings: dict[str, Any]) -> Any:
        try:
            return kind({**settings, "error_cb": self._on_error}, logger=_client_log)
        except KafkaException as error:
            raise BadAddress(f"{self.name}: {error.args[0].str()}") from None
        except (TypeError, ValueError) as error:
            raise BadAddress(f"{self.name}: {error}") from None

    @contextmanager
    def _talking(self) -> Iterator[None]:
        try:
            yield
        except KafkaException as error:
            raise self._failure(error.args[0]) from None

    def _on_error(self, error: KafkaError) -> None:
        if self._trouble is None or _is_final(error):
            self._trouble = error

    def _failure(self, error: KafkaError) -> Exception:
        return (ValueError if _is_final(error) else Outage)(f"{self.name}: {error.str()}")


class BrokerSource(_Topic, Source):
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
        self._client: Any = None
        self._assigned: set[int] = set()
        self._saved: dict[int, int] = {}  # where each assigned partition's unsaved messages start
        self._committed: dict[int, int] = {}
        self._overshot: set[int] = set()  # partitions to seek back, after a rewind
        self._behind: set[int] = set()  # partitions not yet read to their end
        self._joined = False
        self._batch: list[Any] = []
        self._closing = False

    def start(self, consumer: str, host: Host) -> None:
        super().start(consumer, host)
        defaults: dict[str, Any] = {"auto.offset.reset": "earliest"}
        if self._is_classic:
            # As a static member, a restarted consumer gets its own partitions back at once.
            # The newer protocol would fence it until its dead self had timed out.
            defaults |= {"group.instance.id": consumer, "session.timeout.ms": 10_000}
        self._client = self._create(Consumer, defaults | self._settings)
        self._client.subscribe(
            [self._topic],
            on_assign=self._on_assign,
            on_revoke=self._on_revoke,
            on_lost=self._on_lost,
        )

    def seek(self, cursor: Any) -> None:
        self._offsets: dict[int, int] = {**(cursor or {}), **self._saved}
        self._overshot = set(self._saved)
        self._batch.clear()

    def read(self, limit: int, timeout: float) -> Sequence[Payload]:
        self._batch = []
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
            if error is None and partition not in self._overshot:
                self._batch.append(message)
                self._behind.add(partition)
            elif error is None:
                break
            elif error.code() == KafkaError._PARTITION_EOF:
                self._behind.discard(partition)
            else:
                log.warning("%s: %s", self.name, error.str())
                self._on_error(error)
                break
        self.ready = self._joined and not self._behind and not self._overshot
        if self._trouble is not None and not self._batch:
            self._check_health(self._trouble)
        self._advance()
        return [m.value() or Unreadable("the message has no value") for m in self._batch]

    def origin(self, index: int) -> str:
        message = self._batch[index]
        return f"{self.name}, partition {message.partition()}, offset {message.offset()}"

    def cursor(self) -> dict[int, int]:
        return self._offsets

    def place(self) -> str:
        offsets = ", ".join(f"{p}: {offset}" for p, offset in sorted(self._offsets.items()))
        return f"offsets {{{offsets}}}"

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
            self._client.close()

    def _commit(self, offsets: dict[int, int]) -> None:
        marks = [TopicPartition(self._topic, *item, self._consumer) for item in offsets.items()]
        with self._talking():
            _checked(self._client.commit(offsets=marks, asynchronous=False))
        self._committed |= offsets

    def _advance(self) -> None:
        offsets = dict(self._offsets)
        for message in self._batch:
            partition, offset = message.partition(), message.offset()
            if offset < offsets.get(partition, 0):
                raise SourceChanged(
                    f"{self.name}: partition {partition} went back from offset "
                    f"{offsets[partition]} to {offset}, so the topic was truncated or made anew"
                )
            offsets[partition] = offset + 1
        self._offsets = offsets
        for message in self._batch:
            self._saved.setdefault(message.partition(), message.offset())

    def _check_health(self, trouble: KafkaError) -> None:
        """librdkafka reconnects by itself and never says so. Asking for the topic tells."""
        if _is_final(trouble):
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
        starts = []
        for committed in self._host.persist(lambda: self._fetch_committed(partitions)):
            partition, start = committed.partition, self._offsets.get(committed.partition, -1)
            # A commit of this consumer's own that is ahead means a state restored from a backup.
            if committed.offset > start and (committed.metadata != self._consumer or start < 0):
                start = committed.offset
            starts.append(
                TopicPartition(self._topic, partition, start if start >= 0 else OFFSET_STORED)
            )
            self._committed[partition] = committed.offset
            if start >= 0:
                self._offsets[partition] = self._saved[partition] = start
            self._assigned.add(partition)
            self._behind.add(partition)
        strategy = self._settings.get("partition.assignment.strategy", "")
        eager = self._is_classic and "cooperative" not in strategy
        (client.assign if eager else client.incremental_assign)(starts)
        log.info("%s: reading partitions %s", self.name, sorted(self._assigned))
        self._joined = True

    def _fetch_committed(self, partitions: list[Any]) -> list[Any]:
        with self._talking():
            return _checked(partitions and self._client.committed(partitions, _REQUEST_SECONDS))

    def _on_revoke(self, client: Any, partitions: list[Any]) -> None:
        if not self._closing:
            self._host.checkpoint()  # The next owner starts at what this commits.
            self._release(partitions)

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
        self._joined = bool(self._assigned)


class BrokerSink(_Topic, Sink):
    def __init__(self, url: Url, settings: Settings) -> None:
        super().__init__(url, settings)
        self._settings.pop("group", None)
        # With no time limit, a message waits out an outage in the producer's queue.
        defaults = {"enable.idempotence": True, "message.timeout.ms": 0}
        self._client = self._create(Producer, defaults | self._settings)
        self._undelivered: KafkaError | None = None

    def send(self, records: list[dict[str, Any]]) -> None:
        for record in records:
            try:
                self._produce(record)
            except BufferError:
                self.sync()
                self._produce(record)
        self._client.poll(0)

    def sync(self) -> None:
        queued = self._client.flush(_REQUEST_SECONDS)
        trouble, self._trouble = self._trouble, None
        if self._undelivered is not None:
            raise ValueError(f"{self.name}: a message was refused: {self._undelivered.str()}")
        if queued and trouble is not None:
            raise self._failure(trouble)
        if queued:
            raise Outage(f"{self.name}: {queued} messages are still undelivered")

    def close(self) -> None:
        self._client.purge()
        self._client.flush(0)
        del self._client  # Its callbacks refer to this sink, so its threads would live on.

    def _produce(self, record: dict[str, Any]) -> None:
        key = None if record.get("id") is None else str(record["id"])
        try:
            self._client.produce(self._topic, encode(record), key, on_delivery=self._delivered)
        except KafkaException as error:
            event = record.get("event", "")
            if error.args[0].code() != KafkaError.MSG_SIZE_TOO_LARGE or not event:
                raise ValueError(f"{self.name}: {error.args[0].str()}") from None
            # A dead letter that can never be sent would stop the consumer for good.
            self._produce(record | {"event": event[: len(event) // 2]})

    def _delivered(self, error: KafkaError | None, message: Any) -> None:
        self._undelivered = self._undelivered or error


def _is_final(error: KafkaError) -> bool:
    return error.fatal() or error.code() in _DENIED


def _checked(partitions: list[Any]) -> list[Any]:
    for partition in partitions:
        if partition.error is not None:
            raise KafkaException(partition.error)
    return partitions
