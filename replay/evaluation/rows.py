"""The loop, for any iterable of rows and any river classifier."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from datetime import UTC, date, datetime, timedelta
from typing import Any

import numpy as np

from .arrivals import Arrivals
from .batch import Batch
from .contender import Contender
from .labels import Floats, Labels
from .loop import Loop
from .results import DEFAULT_WINDOW


def prequential(
    rows: Iterable[tuple[Any, Hashable]],
    model: Any,
    *,
    delay: float | timedelta | Callable[[Any, Any], float | timedelta] = 0,
    moment: Callable[[Any], float | date] | None = None,
    window: int = DEFAULT_WINDOW,
    warm_up: int = 0,
) -> dict[str, Any]:
    """Predict, score and then learn each row, and return the scores as plain data.

    Parameters
    ----------
    rows
        Pairs of features and label. A row whose label is None, NaN or NA is skipped and counted.
    model
        A river classifier, or a dict of them by name. They are trained in place.
    delay
        How long a label takes to arrive, or a function of the features and label that says so.
        It is in rows unless `moment` is given. An `AdaptiveNB` whose `label_delay` is 0 gets the
        delay in rows.
    moment
        A function of the features that gives the row's time: a number or a datetime.
    window
        The number of latest rows that are also scored on their own.
    warm_up
        The number of first rows that are learned but not scored.

    Examples
    --------
    >>> from streamnb import CategoricalNB
    >>> rows = [({"sky": "blue"}, "dry"), ({"sky": "grey"}, "wet")] * 5
    >>> scores = prequential(rows, CategoricalNB())
    >>> scores["rows"], scores["models"][0]["accuracy"], scores["baselines"]["no_change"]
    (10, 0.8, 0.0)
    """
    if window < 1 or warm_up < 0:
        raise ValueError("window must be at least 1, and warm_up at least 0")
    if moment is not None and not callable(moment):
        raise TypeError("moment must be a function of the features")
    models = model if type(model) is dict else {type(model).__name__: model}
    if not models:
        raise ValueError("there is no model to evaluate")
    for each in models.values():
        if isinstance(each, type) or not hasattr(each, "predict_proba_one"):
            raise TypeError(f"model must be a river classifier or a dict of them, not {each!r}")
    if len(set(map(id, models.values()))) < len(models):
        raise ValueError("the same model is given twice, so it would learn each row twice")
    known_rows = delay if moment is None and isinstance(delay, int) else 0
    loop = Loop(
        [
            Contender(name, each, sets_label_delay=getattr(each, "label_delay", None) == 0)
            for name, each in models.items()
        ],
        window=window,
        warm_up=warm_up,
        arrivals=Arrivals(known_rows, in_rows=True) if delay else None,
    )
    skipped = 0

    def labelled() -> Iterator[tuple[Any, Hashable]]:
        nonlocal skipped
        for x, y in rows:
            if y is None or type(y).__name__ == "NAType" or y != y:  # pandas' NA has no truth.
                skipped += 1
            else:  # A source may reuse one dict for every row.
                yield dict(x) if isinstance(x, Mapping) else x, y

    def wait(x: Any, y: Hashable) -> float:
        value = delay(x, y) if callable(delay) else delay
        if isinstance(value, timedelta) and moment is None:
            raise ValueError("a delay in time needs `moment`, to give each row's time")
        if not (seconds := as_number(value)) >= 0:
            raise ValueError(f"a delay cannot be {value!r}")
        return seconds

    pairs = labelled()
    while part := list(itertools.islice(pairs, Contender.most_rows)):
        labels = Labels()
        codes = labels.codes(y for _, y in part)
        times = _floats(as_number(moment(x)) for x, _ in part) if moment else None
        waits = _floats(itertools.starmap(wait, part)) if delay else None
        features = [x for x, _ in part]
        loop.feed(Batch(None, [features], labels.values, codes, times=times, waits=waits))
    loop.finish()
    return loop.results.summary() | {"skipped": skipped}


def as_number(value: float | date | timedelta) -> float:
    """A time or a duration, in seconds unless it is a number. A time with no zone is in UTC."""
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, datetime):
        return value.replace(tzinfo=value.tzinfo or UTC).timestamp()
    if isinstance(value, date):
        return as_number(datetime(value.year, value.month, value.day))
    return float(value)


def _floats(values: Iterable[float]) -> Floats:
    return np.fromiter(values, np.float64)
