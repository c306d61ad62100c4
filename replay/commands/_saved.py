"""Stored models: snapshots and consumers' states, and how their columns are read."""

from __future__ import annotations

import os
from typing import Any

from .._messages import warn
from ..reading import Column, Layout


def open_model(path: str) -> Any:
    from streamnb import load
    from streamnb.consume._checkpoint import is_checkpoint, read_model

    return read_model(path) if is_checkpoint(path) else load(path)


def checkpoints_among(*paths: str) -> list[str]:
    """The files of those paths that are consumers' states, which no command may overwrite."""
    from streamnb.consume._checkpoint import is_checkpoint, locate

    return [os.fspath(locate(path)) for path in paths if is_checkpoint(path)]


def saved_layout(model: Any) -> Layout | None:
    """How the model's columns were read or, if it never saw a file, what its features imply."""
    from streamnb.consume._matching import declared_columns, role_of

    if "layout" in model._metadata:
        return Layout.from_data(model._metadata["layout"])
    names = [] if model._reads_bags else [feature["name"] for feature in model._describe()]
    columns = []
    for name in names or list(declared_columns(model)):
        kind = role_of(model, name)
        if kind in ("numeric", "categorical", "text"):
            columns.append(Column(str(name), kind))
        elif kind != "ignored":
            warn(f"the model's feature {name!r} holds {kind}, which a table cannot give it")
    header = tuple(column.name for column in columns)
    return Layout(None, tuple(columns), header) if columns else None
