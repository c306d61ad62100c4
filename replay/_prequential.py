"""The loop, for a frame or any iterable of rows, and any river classifier."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sized
from datetime import date, timedelta
from typing import Any

import numpy as np

from streamnb._base.classifier import Classifier
from streamnb._schema.inference import infer_kinds
from streamnb._schema.roles import ROLES
from streamnb._schema.spellings import is_absent

from .evaluation.arrivals import Arrivals
from .evaluation.batch import Batch
from .evaluation.contender import Contender
from .evaluation.exhibits import Exhibits
from .evaluation.labels import Floats, Labels
from .evaluation.loop import Loop
from .evaluation.results import DEFAULT_WINDOW
from .evaluation.timing import as_number
from .evaluation.verdict import best_model, score_warnings
from .output.notebook import Evaluation
from .output.progress import notebook_progress
from .reading.problems import listed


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
        NaN or NA is skipped and counted.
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
    total = len(rows) if isinstance(rows, Sized) else getattr(rows, "n_samples", None)
    rows, columns = _pairs(rows, target, models.values())
    known_rows = delay if moment is None and isinstance(delay, int) else 0
    exhibits = Exhibits(len(models))
    loop = Loop(
        [
            Contender(name, each, sets_label_delay=getattr(each, "label_delay", None) == 0)
            for name, each in models.items()
        ],
        window=window,
        warm_up=warm_up,
        arrivals=Arrivals(known_rows, in_rows=True) if delay else None,
        observers=[exhibits],
    )
    skipped = 0

    def labelled() -> Iterator[tuple[Any, Hashable, int]]:
        nonlocal skipped
        for position, (x, y) in enumerate(rows):
            if is_absent(y):
                skipped += 1
            else:  # A source may reuse one dict for every row.
                yield dict(x) if isinstance(x, Mapping) else x, y, position

    def wait(x: Any, y: Hashable) -> float:
        value = delay(x, y) if callable(delay) else delay
        if isinstance(value, timedelta) and moment is None:
            raise ValueError("a delay in time needs `moment`, to give each row's time")
        if not (seconds := as_number(value)) >= 0:
            raise ValueError(f"a delay cannot be {value!r}")
        return seconds

    triples = labelled()
    with notebook_progress() as show:
        while part := list(itertools.islice(triples, Contender.most_rows)):
            features, truths, positions = map(list, zip(*part, strict=True))
            labels = Labels()
            codes = labels.codes(truths)
            times = _floats(as_number(moment(x)) for x in features) if moment else None
            waits = _floats(map(wait, features, truths)) if delay else None
            loop.feed(Batch(None, [features], labels.values, codes, None, positions, times, waits))
            done = positions[-1] + 1
            show(done / total if total else None, loop.results.status(done))
    loop.finish()
    summary = {
        "skipped": skipped,
        "unlabelled": skipped,
        "warm_up": warm_up - loop.warm_up_left,
        "interrupted": False,
        "frozen": False,
        "threshold": loop.contenders[0].threshold,
        "target": target,
        "columns": columns,
        **loop.results.summary(),
    }
    prompt = [str(each.names[0]) for each in loop.contenders if each.follows_labels and not delay]
    summary["warnings"] = list(score_warnings(summary, prompt, flags=False))
    setting = "Labels were delayed." if delay else ""
    return Evaluation(summary, loop.results, exhibits, _evidence(models, summary), setting)


def _pairs(rows: Any, target: Any, models: Iterable[Any]) -> tuple[Iterable[Any], dict[Any, str]]:
    """Pairs of features and label and, if they come from a table, each column's kind."""
    import narwhals.stable.v2 as nw

    frame = nw.from_native(rows, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("rows is a lazy frame: collect it first")
    if not isinstance(frame, nw.DataFrame):
        if target is not None:
            raise TypeError(
                f"target names a column of a table, but rows is a {type(rows).__name__}"
            )
        return rows, {}
    if not isinstance(target, Hashable) or target not in frame.columns:
        raise ValueError(
            f"target must name the column that holds the labels, not {target!r:.60}. "
            f"The columns: {listed(map(str, frame.columns))}"
        )
    features = frame.drop([target])
    for model in models:
        if isinstance(model, Classifier):
            model._take_columns(features.to_native())
    kinds = {
        name: "numeric" if dtype.is_numeric() else "categorical"
        for name, dtype in features.schema.items()
    } | infer_kinds(features.to_native(), lambda message: None, dates=True, parses=True)

    def pairs() -> Iterator[tuple[Any, Any]]:
        for row in frame.iter_rows(named=True):
            label = row.pop(target)
            yield {name: value for name, value in row.items() if not is_absent(value)}, label

    return pairs(), {name: ROLES.get(kind, kind) for name, kind in kinds.items()}


def _evidence(models: Mapping[str, Any], summary: Mapping[str, Any]) -> tuple[str, Any]:
    """That of the most accurate model that has any to give."""
    own = [each for each in summary["models"] if isinstance(models[each["name"]], Classifier)]
    if not own:
        return "", {}
    name = best_model(own)["name"]
    return name, models[name].strongest_evidence()


def _floats(values: Iterable[float]) -> Floats:
    return np.fromiter(values, np.float64)
