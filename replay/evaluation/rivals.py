"""Any river classifier, named by its import path, as a rival on a table's columns."""

from __future__ import annotations

import ast
import functools
import pkgutil
from collections import Counter
from collections.abc import Hashable
from typing import Any

from streamnb import Tokenizer
from streamnb._base.batch import Batch
from streamnb._schema.records import values_of
from streamnb._schema.roles import as_counts

from .arrivals import Plan
from .candidate import Answer, Candidate, Trial
from .labels import Labels


def import_classifier(path: str) -> Any:
    """Build "package.Class" or "package.Class(seed=42)". A classifier instance is cloned."""
    from river import base

    name, bracket, arguments = path.partition("(")
    try:
        found = pkgutil.resolve_name(name.strip())
    except (ImportError, AttributeError, ValueError) as error:
        raise ValueError(f"cannot import {name!r}: {error}") from error
    if isinstance(found, base.Estimator) and not bracket:
        found = found.clone
    elif not (isinstance(found, type) and issubclass(found, base.Classifier)):
        raise ValueError(f"{name} is not a river classifier")
    try:
        call: Any = ast.parse(f"f({arguments or ')'}", mode="eval").body
        positional = [ast.literal_eval(value) for value in call.args]
        named = {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords}
    except (SyntaxError, ValueError, AttributeError) as error:
        raise ValueError(
            f"the arguments of {name} must be plain values, as in (seed=42)"
        ) from error
    try:
        model = found(*positional, **named)
    except (TypeError, ValueError) as error:
        raise ValueError(f"cannot build {path}: {error}") from error
    if not isinstance(model, base.Classifier):
        raise ValueError(f"{name} is not a river classifier")
    return model


class Rival(Candidate):
    """Sees only numbers, which every river classifier takes: one-hot levels and word counts."""

    def __init__(self, name: str, model: Any) -> None:
        super().__init__(name, model)
        self._tokenize = Tokenizer()
        # A two-class model learns False and True, which stand for the labels in the order seen.
        self._pair: list[Hashable] | None = None if model._multiclass else []

    def _test(
        self, batch: Batch, labels: Labels, *, train: bool = False, plan: Plan | None = None
    ) -> Trial:
        if self._pair is not None and len(labels) > 2:
            raise ValueError(f"{self.names[0]} tells only two classes apart, and there are more")
        try:
            return super()._test(batch, labels, train=train, plan=plan)
        except Exception as error:  # It is someone else's code, and may raise anything.
            raise ValueError(f"{self.names[0]} failed on these rows: {error!r}") from error

    def _rows(self, batch: Batch) -> list[Any]:
        kinds = batch.schema.kinds if batch.schema else {}
        columns = dict(zip(batch.names or (), batch.columns, strict=True))
        columns = {name: each for name, each in columns.items() if kinds[name] != "datetime"}
        texts = {name: columns.pop(name) for name in list(columns) if kinds[name] == "text"}
        for name in [name for name in columns if kinds[name] == "vector"]:
            columns[name] = [_as_numbers(name, vector) for vector in columns[name]]
        rows = as_counts(list(columns), list(columns.values())) or [{} for _ in batch.codes]
        for name, column in texts.items():
            prefix = functools.partial("{}:{}".format, name)
            for row, text in zip(rows, values_of(column), strict=True):
                row.update(Counter(map(prefix, self._tokenize(text or ""))))
        return list(rows)

    def _answers(self, row: Any) -> list[Answer]:
        [answer] = super()._answers(row)
        if self._pair is None:
            return [answer]
        if len(self._pair) < 2:
            return [dict.fromkeys(self._pair, 1.0)]
        return [{self._pair[bool(side)]: value for side, value in answer.items()}]

    def _learn(self, row: Any, label: Hashable, weight: float | None) -> None:
        if self._pair is not None:
            if label not in self._pair:
                self._pair.append(label)
            label = label != self._pair[0]
        super()._learn(row, label, weight)


def _as_numbers(name: str, vector: Any) -> dict[str, float]:
    return {} if vector is None else {f"{name}[{j}]": x for j, x in enumerate(vector.tolist())}
