"""What each model makes of each kind of column."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from .._core.engine import insight
from .column import AS_ASKED, DECLARED, EMPTY, Column
from .dates import PARTS, SECONDS, is_date_part
from .kinds import NAMED
from .quoted import OTHER
from .records import values_of
from .schema import Schema


def kinds_used(model: Any, columns: Iterable[Column]) -> tuple[str, ...] | None:
    """The only kinds of column that the model uses, or None if it can use any."""
    in_bag = {column.kind for column in columns if model.tags.reads_bags}
    if "counts" in in_bag:
        return ("counts", "numeric", "categorical")
    if "text" in in_bag:
        return ("text",)
    return ("numeric", "categorical") if "vector" in in_bag else model.tags.column_kinds


def takes_dates(model: Any, name: Hashable) -> bool:
    """AdaptiveNB takes any column of dates, and MixedNB one that `kinds` names."""
    return model.tags.infers or named_kinds(model).get(name) == "datetime"


def is_open(model: Any, name: Hashable, column: Column | None) -> bool:
    """Whether the model may make more of a column than its kind, which nobody has named."""
    is_named = name in named_kinds(model) or (column and column.reason in (AS_ASKED, DECLARED))
    return bool(model.tags.infers and not is_named and not is_date_part(name))


def judged_columns(schema: Schema | None) -> dict[Hashable, bool]:
    """The numbers and levels whose kind was inferred from many rows, or (True) was named."""
    return {
        column.name: column.reason == AS_ASKED
        for column in (schema.columns if schema else ())
        if column.reason and column.kind in ("numeric", "categorical")
    }


def named_kinds(model: Any) -> dict[Hashable, str]:
    return (model.kinds if model.tags.takes("kinds") else None) or {}


def to_be_named(columns: Iterable[Column]) -> dict[Any, str]:
    """The `kinds` that a new model needs for these columns: its text, vectors and chosen dates."""
    return {
        column.name: column.kind
        for column in columns
        if column.kind in ("text", "vector")
        or (column.kind == "datetime" and column.reason == AS_ASKED)
    }


def as_used(model: Any, columns: Iterable[Column]) -> dict[Hashable, Column]:
    """The columns by name, with those that this model leaves out as ignored."""
    # A column that was merely empty in the file may have values later.
    columns = [column for column in columns if column.reason != EMPTY]
    usable = kinds_used(model, columns)
    return {
        column.name: Column(column.name, "ignored")
        if (usable and column.kind not in usable)
        or (column.kind == "datetime" and not takes_dates(model, column.name))
        else column
        for column in columns
    }


def role_of(model: Any, name: Hashable, column: Column | None) -> str | None:
    """How a column's values are read; None while its first learned value may yet decide."""
    declared = column.kind if column else None
    if model.tags.reads_bags or declared == "ignored":
        return declared
    if named_kinds(model).get(name) == "datetime":
        return "datetime"
    if kind := insight.kind_of(model, name):
        return NAMED[kind].name
    parts = (insight.kind_of(model, f"{name}{part}") for part in (PARTS[0], SECONDS))
    if not declared and model.tags.infers and any(parts):
        return "datetime"
    return declared


def layout_of(model: Any, schema: Schema | None) -> Schema:
    """The model's schema, with its labels and a column for each other feature that it has."""
    schema = schema or Schema()
    columns = {column.name: column for column in schema.columns}
    sources, others = model._sources(), {f"{name}{OTHER}": name for name in model._quoted}
    for feature in [] if model.tags.reads_bags else insight.describe(model):
        if (name := feature["name"]) in sources:
            continue
        if is_date_part(name) and takes_dates(model, stem := name.rpartition("@")[0]):
            name = stem
        if name in others:  # Its cells may be anything, so the model's reader must see them.
            columns[str(others[name])] = Column(str(others[name]), "categorical", DECLARED)
        elif name not in columns or columns[name].reason == EMPTY:
            role = role_of(model, name, None)
            role = "text" if feature["size"] == 0 and name in sources.values() else role
            if role in ("numeric", "categorical", "text", "datetime"):
                columns[str(name)] = Column(str(name), role, AS_ASKED * (role == "datetime"))
        if feature["kind"] == role_of(model, name, columns.get(name)) == "vector":
            columns[str(name)] = Column(str(name), "vector", AS_ASKED, length=feature["size"])
    labels = (*model.classes_, *(model.classes or ()))
    return replace(
        schema,
        columns=tuple(columns.values()),
        header=schema.header or tuple(name for name in columns if columns[name].kind != "ignored"),
        partial=False,
        multilabel=model.tags.multilabel,
        labels=labels if all(type(label) is str for label in labels) else (),
    )


def level_token(name: Hashable, level: str) -> str:
    """A level, for a model that takes a row as one bag of counts."""
    return f"{name}={level}"


def one_text(texts: Iterable[str | None]) -> str:
    return "\n".join(filter(None, texts))


def as_counts(names: Sequence[Any], columns: Sequence[Any]) -> list[dict[str, float]]:
    """Whole rows of numbers: each level becomes a feature "column=level" with the value 1."""
    rows: list[dict[str, float]] = []
    for values in zip(*map(values_of, columns), strict=True):
        row: dict[str, float] = {}
        for name, value in zip(names, values, strict=True):
            if isinstance(value, str):
                row[level_token(name, value)] = 1.0
            elif isinstance(value, dict):
                row |= value
            elif value is not None:
                row[name] = value
        rows.append(row)
    return rows
