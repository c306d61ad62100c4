"""How a running consumer is doing: a status line, and Prometheus metrics."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

Stats = dict[str, Any]

_COUNTERS = {
    "events": "Events read",
    "predictions": "Predictions made",
    "unsure": "Predictions withheld as unsure",
    "learned": "Labelled rows scored and learned",
    "corrections": "Labels corrected",
    "duplicates": "Repeated rows and labels, which changed nothing",
    "expired": "Rows dropped before a label came",
    "refused": "Bad events",
    "lost": "Events that the source dropped before they were read, where it can count them",
    "gaps": "Times that the source was found to have dropped events",
}
_GAUGES = {
    "waiting": "Rows waiting for a label",
    "unmatched": "Labels that found no row",
    "accuracy": "Prequential accuracy",
    "recent_accuracy": "Prequential accuracy over the last 1,000 labels",
    "log_loss": "Prequential log loss, in nats",
    "last_checkpoint_timestamp_seconds": "When the last checkpoint was saved",
    "replay_seconds": "About how long a restart would spend on the journal",
}
_SHOWN_IF_ANY = (
    "corrections",
    "duplicates",
    "unsure",
    "waiting",
    "expired",
    "unmatched",
    "refused",
    "lost",
    "gaps",
)


class StatusLine:
    def __init__(self, seconds: float, stats: Stats) -> None:
        self._seconds = seconds
        self._first = self._last = (time.monotonic(), stats["events"])

    def is_due(self, now: float) -> bool:
        return 0 < self._seconds <= now - self._last[0]

    def text(self, stats: Stats, now: float, *, whole_run: bool = False) -> str:
        """The state's totals, with the rate since the last line or over the whole run."""
        then, events = self._first if whole_run else self._last
        self._last = now, stats["events"]
        rate = max(0, stats["events"] - events) / (now - then) if now > then else 0
        parts = [f"{stats['events']:,} events ({rate:,.0f}/s)", f"{stats['learned']:,} learned"]
        if stats["learned"]:
            parts.append(
                f"accuracy {stats['accuracy']:.2%} (recent {stats['recent_accuracy']:.1%})"
            )
            parts.append(f"log loss {stats['log_loss']:.3f}")
        parts += [f"{stats[name]:,} {name}" for name in _SHOWN_IF_ANY if stats[name]]
        return ", ".join(parts)


@contextmanager
def serving_metrics(host: str, port: int, stats: Callable[[], Stats]) -> Iterator[int]:
    """Serve metrics from a thread, and give the port. They cost nothing between scrapes."""
    try:
        from prometheus_client import CollectorRegistry, start_http_server
        from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
    except ModuleNotFoundError as error:
        raise ImportError(
            '--metrics needs the prometheus extra: pip install ".[prometheus]"'
        ) from error

    class Collector:
        def collect(self) -> Iterator[Any]:
            values = stats()
            for family, names in ((CounterMetricFamily, _COUNTERS), (GaugeMetricFamily, _GAUGES)):
                for name, meaning in names.items():
                    if values[name] is not None:
                        yield family(f"streamnb_{name}", meaning, value=values[name])

    registry = CollectorRegistry()
    registry.register(Collector())
    try:
        server, _ = start_http_server(port, host, registry)
    except OSError as error:
        raise OSError(error.errno, error.strerror, f"--metrics {host}:{port}") from error
    try:
        yield server.server_port
    finally:
        server.shutdown()
        server.server_close()
