"""The loop, for a frame or any iterable of rows, and any river classifier."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import replace
from datetime import date, timedelta
from typing import Any

import numpy as np

from streamnb._base.batch import Batch
from streamnb._base.classifier import Classifier
from streamnb._base.fit import prepare_for_frame
from streamnb._models.registry import MODELS
from streamnb._schema.inference import infer_frame
from streamnb._schema.spellings import listed

from .evaluation import streams
from .evaluation.arrivals import Arrivals
from .evaluation.candidate import Candidate
from .evaluation.driver import Protocol, Run
from .evaluation.own_models import OwnModel
from .evaluation.results import DEFAULT_WINDOW
from .evaluation.timing import as_number
from .output.notebook import Evaluation
from .output.progress import notebook_progress


def prequential(
    rows: Any,
    model: Any,
    *,
    target: Hashable = None,
    delay: float | timedelta | Callable[[Any, Any], float | timedelta] = 0,
    moment: Callable[[Any], float | date] | None = None,
    window: int = DEFAULT_WINDOW,
    warm_up: int = 0,
) -> Evaluation:
    """Predict, score and then learn each row, and return the scores.

    Parameters
    ----------
    rows
        Pairs of features and label, or a pandas, Polars or Arrow table. A row whose label is None,
        NaN or NA is skipped and counted. For a multi-label model, a row's label is a set or list.
    model
        A river classifier, or a dict of them by name. They are trained in place.
    target
        A table's column of labels. A new streamnb model gets the kinds of the other columns as it
        would from a file; its own `kinds` overrule them.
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

    Returns
    -------
    A dict of plain data. It also has `curve` and `report(path)`, and is a table in a notebook.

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
    # A subclass may have its own `learn_one`, and a function of the features needs whole rows.
    are_own = all(type(each) in MODELS.values() for each in models.values())
    by_column = are_own and moment is None and not callable(delay)
    stream = _stream(rows, target, list(models.values()), by_column)
    if delay:
        stream.batches = _delayed(stream.batches, delay, moment)
    make = OwnModel if are_own else Candidate
    candidates = [make(name, each) for name, each in models.items()]
    known_rows = delay if moment is None and isinstance(delay, int) else 0
    arrivals = Arrivals(known_rows, in_rows=True) if delay else None
    run = Run(stream, candidates, Protocol(window, warm_up, arrivals, for_report=True))
    with notebook_progress() as show:
        run.run(show)
    return Evaluation(run, "Labels were delayed." if delay else "")


def _stream(rows: Any, target: Any, models: list[Any], by_column: bool) -> streams.Stream:
    import narwhals.stable.v2 as nw

    multilabel = Candidate("", models[0]).multilabel
    frame = nw.from_native(rows, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("rows is a lazy frame: collect it first")
    if not isinstance(frame, nw.DataFrame):
        if target is not None:
            raise TypeError(
                f"target names a column of a table, but rows is a {type(rows).__name__}"
            )
        return streams.of_pairs(rows, multilabel)
    if not isinstance(target, Hashable) or target not in frame.columns:
        raise ValueError(
            f"target must name the column that holds the labels, not {target!r:.60}. "
            f"The columns: {listed(map(str, frame.columns))}"
        )
    features = frame.drop([target]).to_native()
    found = [prepare_for_frame(each, features) for each in models if isinstance(each, Classifier)]
    kinds = (next(filter(None, found), None) or infer_frame(features, {}, lambda _: None)).kinds
    stream = streams.of_frame(frame, target, models if by_column and kinds else (), multilabel)
    return replace(stream, target=target, kinds=kinds)


def _delayed(batches: Iterable[Batch], delay: Any, moment: Any) -> Iterator[Batch]:
    def wait(value: Any) -> float:
        if isinstance(value, timedelta) and moment is None:
            raise ValueError("a delay in time needs `moment`, to give each row's time")
        if not (seconds := as_number(value)) >= 0:
            raise ValueError(f"a delay cannot be {value!r}")
        return seconds

    for batch in batches:
        rows, truths = batch.columns[0], map(batch.labels.__getitem__, batch.codes)
        delays = map(delay, rows, truths) if callable(delay) else [delay]
        times = np.array([as_number(moment(x)) for x in rows]) if moment else None
        waits = np.broadcast_to(np.fromiter(map(wait, delays), float), len(batch))
        yield replace(batch, times=times, waits=waits)
