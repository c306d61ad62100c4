"""Predictions and dead letters, to a Redis stream."""

from __future__ import annotations

from typing import Any

from ...handler.events import encode
from ..addresses import BadAddress, Settings, Url
from ..base import Sink
from .client import FIELD, Stream


class BrokerSink(Stream, Sink):
    def __init__(self, url: Url, settings: Settings) -> None:
        options = dict(url.query)
        length = options.pop("maxlen", None)
        if length is not None and not length.isdecimal():
            raise BadAddress("maxlen must be a number of entries")
        self._max_length = None if length is None else int(length)
        super().__init__(url, settings, options)

    def send(self, records: list[dict[str, Any]]) -> None:
        with self._talking():
            pipeline = self._client.pipeline(transaction=False)
            for record in records:
                pipeline.xadd(self._key, {FIELD: encode(record)}, maxlen=self._max_length)
            # Raised by the pipeline, an error would have the record in front of its first word.
            for reply in pipeline.execute(raise_on_error=False):
                if isinstance(reply, Exception):
                    raise reply
