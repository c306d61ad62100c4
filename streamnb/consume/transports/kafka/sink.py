"""Predictions and dead letters, to a Kafka topic."""

from __future__ import annotations

from typing import Any

from confluent_kafka import KafkaError, KafkaException, Producer

from ...handler.events import encode
from ..addresses import Settings, Url
from ..base import Outage, Sink
from .client import REQUEST_SECONDS, Topic

_DEFAULTS = {
    "enable.idempotence": True,
    "message.timeout.ms": 0,  # A message waits out an outage in the producer's queue.
    "partitioner": "murmur2_random",  # A key goes where the Java client would send it.
}


class BrokerSink(Topic, Sink):
    def __init__(self, url: Url, settings: Settings) -> None:
        super().__init__(url, settings)
        self._settings.pop("group", None)
        self._client = self._create(Producer, _DEFAULTS | self._settings)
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
        queued = self._client.flush(REQUEST_SECONDS)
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
