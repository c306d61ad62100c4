"""`streamnb merge`: combine saved models and consumers' states into one model."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Any

import click

from streamnb._inner import Inner
from streamnb.consume._inner import label_text

from .._messages import note, warn
from ..output.files import check_outputs
from ..output.wording import counted
from ..parallel.replaying import inexact_part
from ..reading import Layout
from ..reading.layout import EMPTY
from ._saved import checkpoints_among, open_model


@click.command("merge")
@click.argument("paths", nargs=-1, required=True, metavar="MODEL...")
@click.option("--save", required=True, metavar="OUT", help="Where to write the merged model.")
def command(paths: tuple[str, ...], save: str) -> None:
    """Merge models, as if one had learned their rows in this order.

    Each MODEL is a snapshot or a consumer's state folder. They must have the same options.
    """
    # Saving over one of the snapshots loses nothing, as the result contains it.
    check_outputs({"--save": save}, checkpoints_among(*paths))
    if len(set(map(os.path.realpath, paths))) < len(paths):
        warn("a model is named more than once, so its rows count more than once")
    merged = open_model(paths[0])
    for path in paths[1:]:
        other = open_model(path)
        try:
            _share_a_limit(merged, other)
            merged.merge(other)
            _check_labels(merged)
            _merge_layouts(merged, other, path)
        except ValueError as error:
            raise ValueError(f"{paths[0]} and {path}: {error}") from error
    merged.save(save)
    note(f"Merged {counted(len(paths), 'model')} into {save}")
    if len(paths) > 1 and (cause := inexact_part(merged)):
        note(f"The merge is approximate, because of {cause}")


def _share_a_limit(*models: Any) -> None:
    """Give both the more generous `max_vocabulary`: a consumer has one even if nobody asked."""
    if all(hasattr(model, "max_vocabulary") for model in models):
        limits = [model.max_vocabulary for model in models]
        for model in models:
            model.max_vocabulary = None if None in limits else max(limits)


def _check_labels(model: Any) -> None:
    by_text: dict[str, Any] = {}
    for label in model.classes_:
        if (first := by_text.setdefault(label_text(label), label)) is not label:
            raise ValueError(
                f"one has the label {first!r} and the other {label!r}, which would be two classes"
            )


def _merge_layouts(merged: Any, other: Any, path: str) -> None:
    """Let the result read every column that either model learned from."""
    if "layout" not in Inner(other).metadata:
        return
    theirs = Layout.from_data(Inner(other).metadata["layout"])
    ours = Layout.from_data(Inner(merged).metadata.get("layout", Inner(other).metadata["layout"]))
    if ours.target != theirs.target:
        warn(f"{path} predicts the column {theirs.target!r}, and the first model {ours.target!r}")
    columns = {column.name: column for column in ours.columns}
    for column in theirs.features:
        known = columns.get(column.name)
        if known is None or known.reason == EMPTY:
            columns[column.name] = column
        elif known.kind == "ignored":
            warn(f"{path} learned from {column.name!r}, which the first model ignores")
        elif known.kind != column.kind:
            raise ValueError(
                f"one reads {column.name!r} as {known.kind}, the other as {column.kind}"
            )
    Inner(merged).metadata["layout"] = replace(ours, columns=tuple(columns.values())).to_data()
