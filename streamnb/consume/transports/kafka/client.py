"""What a Kafka source and a Kafka output share: settings, and which errors pass."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from confluent_kafka import KafkaError, KafkaException

from ...._schema.wording import option
from ..addresses import BadAddress, Settings, Url
from ..base import Outage

REQUEST_SECONDS = 5

_TOPIC = re.compile(r"[A-Za-z0-9._-]{1,249}")
_FINAL = (
    KafkaError._FATAL,
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.GROUP_AUTHORIZATION_FAILED,
    KafkaError.CLUSTER_AUTHORIZATION_FAILED,
    KafkaError.SASL_AUTHENTICATION_FAILED,
)
# librdkafka gives one code to every failure of SASL, and names the cause only in words.
_CUT_OFF = re.compile(r"Local: (Broker transport failure|Timed out|Broker handle destroyed)")
_BAD_CERTIFICATE = re.compile(r"certificate verify failed|alert .*(certificate|unknown ca)")

_client_log = logging.getLogger(__package__)
# The client logs every failed connection, many a second. The loop reports the outage instead.
_client_log.addFilter(lambda record: not record.getMessage().startswith("FAIL "))


class Topic:
    """A client's settings and errors, for one topic."""

    def __init__(self, url: Url, settings: Settings) -> None:
        if url.username or url.password:
            raise BadAddress(
                f"give Kafka's sasl.username and sasl.password in {option('kafka_config')}"
            )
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
        if self._trouble is None or is_final(error):
            self._trouble = error

    def _failure(self, error: KafkaError) -> Exception:
        return (ValueError if is_final(error) else Outage)(f"{self.name}: {error.str()}")


def is_final(error: KafkaError) -> bool:
    if error.code() == KafkaError._AUTHENTICATION:
        return not _CUT_OFF.search(error.str())
    return error.fatal() or error.code() in _FINAL or bool(_BAD_CERTIFICATE.search(error.str()))
