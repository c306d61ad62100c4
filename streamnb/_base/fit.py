"""The one way to train: prepare a model for a table, learn its batches, and finalize it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from .._schema.column import TYPED
from .._schema.inference import infer_frame
from .._schema.kinds import Warn
from .._schema.roles import named_kinds, to_be_named
from .._schema.schema import Schema
from .batch import Batch, Refused
from .classifier import Classifier
from .diagnostics import usage_notes
from .refusals import accepted_parts, check_classes


def fit(
    model: Classifier,
    batches: Iterable[Batch],
    on_batch: Callable[[Batch, Refused], object] | None = None,
) -> None:
    """Train a prepared model in place. A bad row raises its error, unless `on_batch` takes it."""
    for batch in batches:
        if on_batch is None:
            model._learn(batch)
        else:
            on_batch(batch, learn(model, batch))
    model._finalize()


def is_new(model: Classifier) -> bool:
    return not (model.classes_ or model._all_classes())


def prepare(model: Classifier, schema: Schema, warn: Warn) -> None:
    """Make a model read by a table's schema. A new one also gets the `kinds` that this needs."""
    if model.tags.takes("kinds") and is_new(model) and (named := to_be_named(schema.columns)):
        metadata, diagnostics = model._metadata, model._diagnostics
        model._configure(**model._option_values() | {"kinds": named | named_kinds(model)})
        model._metadata, model._diagnostics = metadata, diagnostics
    for note in usage_notes(model, schema):
        warn(note)
    model._set_schema(schema)


def prepare_for_frame(model: Classifier, frame: Any, named: Any = None) -> Schema | None:
    """Have a new model read a frame, or a mapping of names to arrays, as its file would be read.

    Return what was inferred, if the model was new.
    """
    if not is_new(model) or model._schema:
        return None
    named = named or named_kinds(model)
    if (tenant := model._option("tenant")) is not None:
        named = {**named, tenant: "ignore"}
    schema = infer_frame(frame, named, model._diagnostics.report)
    if columns := tuple(column for column in schema.columns if column.reason != TYPED):
        prepare(model, replace(schema, columns=columns), model._diagnostics.report)
    return schema


def learn(model: Classifier, batch: Batch, original: Classifier | None = None) -> Refused:
    """Learn a file's rows, and return those refused.

    A blank model that will be merged into an `original` takes that one's spellings.
    """
    original = model if original is None else original
    features = original._own_labels(original._features(batch))
    labels = features.single_labels() if model.tags.multilabel else features.labels
    check_classes(model, len({*model.classes_, *labels}))
    refused: Refused = []
    for _ in accepted_parts(model._learn_features, features, range(len(batch)), refused):
        pass
    return refused
