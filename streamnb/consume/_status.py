"""How a running consumer is doing: a status line, and Prometheus metrics."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from .._schema.spellings import label_text
from .._schema.wording import option
from .store import checkpoint
from .store.store import Store

Stats = dict[str, Any]

_COUNTERS = {
    "events": "Events read",
    "predictions": "Predictions made",
    "unsure": "Predictions withheld as unsure",
    "asked": "Answers that asked for a label",
    "labelled": "Rows that got a real label",
    "scored": "Rows scored",
    "learned": "Rows learned",
    "corrections": "Labels corrected",
    "erasures": "Erasures that were asked for",
    "duplicates": "Repeated rows and labels, which changed nothing",
    "expired": "Rows dropped before a label came",
    "defaulted": "Rows given the default label",
    "stranded": "Waiting rows whose partition went to another consumer",
    "wild_times": "Times in events that were not believed",
    "refused": "Bad events",
    "overloads": "Requests that got a 503 for want of room",
    "lost": "Events that the source dropped before they were read, where it can count them",
    "gaps": "Times that the source was found to have dropped events",
}
_GAUGES = {
    "waiting": "Rows waiting for a label",
    "pending_erasures": "Erasures that are not yet complete",
    "unmatched": "Labels that found no row",
    "accuracy": "Prequential accuracy",
    "recent_accuracy": "Prequential accuracy over the last 1,000 labels",
    "recent_precision": "Precision of the positive class or of sets over the last 1,000 labels",
    "recent_recall": "Recall of the positive class or of sets over the last 1,000 labels",
    "precision_at_1": "Share of rows whose likeliest label applied, with sets of labels",
    "micro_f1": "Prequential F1 of all labels pooled",
    "macro_f1": "Mean of each label's prequential F1",
    "recent_micro_f1": "F1 of all labels pooled, over the last 1,000 rows scored",
    "log_loss": "Prequential log loss, in nats",
    "last_checkpoint_timestamp_seconds": "When the last checkpoint was saved",
    "last_gap_timestamp_seconds": "When the source was last found to have dropped events",
    "replay_seconds": "About how long a restart would spend on the journal",
    "lag_events": "Events in the source that have yet to be read",
    "lag_bytes": "Bytes in the file that have yet to be read",
    "lag_seconds": "How far the time in the events is behind the wall clock",
    "oldest_waiting_seconds": "How long the oldest row has waited for its label",
    "unknown_token_share": "Share of tokens new to the model, in about the last 1,000 rows",
    "unknown_level_share": "Share of levels new to the model, in about the last 1,000 rows",
    "unfamiliar_share": "Share of rows unlike the training data, among the last 1,000 measured",
    "stopped_features": "Features that rows used to have, and have no longer",
    "learning": "1 while the model learns, and 0 while it is held still",
    "model_version": "The latest version that the model descends from",
    "model_classes": "Classes in the model",
    "model_features": "Features in the model",
    "model_vocabulary": "Tokens and levels in the model",
    "tenants": "Tenants that have taught something",
    "checkpoint_bytes": "Size of the model and the kept rows on disk, at the last snapshot",
}
_BY_CLASS = {
    "predicted_share": "Share of a class in the last 1,000 predictions",
    "class_precision": "Precision of a class over the last 1,000 labels",
    "class_recall": "Recall of a class over the last 1,000 labels",
}
_MOST_CLASSES, _OTHERS = 20, "(other)"  # in each of those
_SHOWN_IF_ANY = (
    "asked",
    "corrections",
    "erasures",
    "duplicates",
    "unsure",
    "waiting",
    "expired",
    "defaulted",
    "stranded",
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
        parts = [f"{_counted(stats, 'events')} ({rate:,.0f}/s)", _counted(stats, "learned")]
        if stats["scored"] != stats["learned"]:
            parts.append(f"{stats['scored']:,} scored")
        if stats["scored"] and "micro_f1" in stats:
            parts.append(f"precision at 1 {stats['precision_at_1']:.2%}")
            overall, recent = stats["micro_f1"] or 0, stats["recent_micro_f1"] or 0
            parts.append(f"micro F1 {overall:.2%} (recent {recent:.1%})")
        elif stats["scored"]:
            parts.append(
                f"accuracy {stats['accuracy']:.2%} (recent {stats['recent_accuracy']:.1%})"
            )
            parts.append(f"log loss {stats['log_loss']:.3f}")
        parts += [_counted(stats, name) for name in _SHOWN_IF_ANY if stats[name]]
        return ", ".join(parts)


def _counted(stats: Stats, name: str) -> str:
    return f"{stats[name]:,} {name.removesuffix('s') if stats[name] == 1 else name}"


def figures(store: Store) -> Stats:
    """The counts are those of the last commit, since no rewind or crash makes those fall."""
    with store.handler._lock:
        gauges = store.handler._gauges(time.time()) | {
            "pending_erasures": len(store.eraser.pending)
        }
    found = {
        **store.committed,
        **gauges,
        "last_checkpoint_timestamp_seconds": store.committed_at,
        "replay_seconds": store.replay_seconds,
    }
    with suppress(OSError):
        found["checkpoint_bytes"] = checkpoint.locate(store.folder).stat().st_size
    return found


def _by_class(stats: Stats) -> dict[str, dict[str, float]]:
    def pooled(pairs: Iterable[tuple[Any, float]]) -> dict[str, float]:
        sums: defaultdict[str, float] = defaultdict(float)
        for rank, (label, value) in enumerate(pairs):
            sums[label_text(label) if rank < _MOST_CLASSES else _OTHERS] += value
        return sums

    counts = stats["by_class"].items()
    hits, guesses, labels = (pooled((label, own[at]) for label, own in counts) for at in range(3))
    return {
        "predicted_share": pooled(stats["predicted_share"]),
        "class_precision": {name: hits[name] / guesses[name] for name in hits if guesses[name]},
        "class_recall": {name: hits[name] / labels[name] for name in hits if labels[name]},
    }


def registry(stats: Callable[[], Stats]) -> Any:
    """For Prometheus' client to show. The metrics cost nothing between scrapes."""
    from prometheus_client import CollectorRegistry, ProcessCollector
    from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

    class Collector:
        def collect(self) -> Iterator[Any]:
            values = stats()
            for family, names in ((CounterMetricFamily, _COUNTERS), (GaugeMetricFamily, _GAUGES)):
                for name, meaning in names.items():
                    if values.get(name) is not None:
                        yield family(f"streamnb_{name}", meaning, value=values[name])
            for name, by_class in _by_class(values).items():
                series = GaugeMetricFamily(f"streamnb_{name}", _BY_CLASS[name], labels=["class"])
                for label, value in by_class.items():
                    series.add_metric([label], value)
                yield series

    collectors = CollectorRegistry()
    collectors.register(Collector())
    ProcessCollector(registry=collectors)
    return collectors


@contextmanager
def serving_metrics(host: str, port: int, stats: Callable[[], Stats]) -> Iterator[int]:
    """Serve metrics from a thread, and give the port."""
    try:
        from prometheus_client import start_http_server
    except ModuleNotFoundError as error:
        raise ImportError(
            f'{option("metrics")} needs the prometheus extra: pip install ".[prometheus]"'
        ) from error
    try:
        server, _ = start_http_server(port, host, registry(stats))
    except OSError as error:
        raise OSError(error.errno, error.strerror, option("metrics", f"{host}:{port}")) from error
    try:
        yield server.server_port
    finally:
        server.shutdown()
        server.server_close()
