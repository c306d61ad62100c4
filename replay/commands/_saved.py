"""Stored models: snapshots and consumers' states, and how their columns are read."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import click

from streamnb import load
from streamnb._schema.spellings import Spellings, fold
from streamnb._storage.snapshot import is_snapshot

from .._messages import warn
from ..reading import Layout, Options
from ..reading.problems import listed, shown

_Rows = TypeVar("_Rows", bound=Any)  # A chunk or a batch.
_ENOUGH_CELLS = 20  # Before it means something that none of them is known.


encoder_option = click.option(
    "--encoder",
    metavar="NAME_OR_FOLDER",
    help="The saved model's encoder, if it must be downloaded or its folder has moved.",
)


def open_model(path: str, encoder: str | None) -> Any:
    if not checkpoints_among(path):
        return load(path, encoder=encoder)
    from streamnb.consume._inner import checkpoint

    check_state(path)
    return checkpoint.read_model(path, encoder)


def check_state(path: str | os.PathLike[str]) -> None:
    from streamnb.consume._inner import checkpoint

    os.stat(path)
    if not checkpoint.locate(path).exists():
        raise ValueError(f"{path} is a folder, and holds no consumer's checkpoint")


def checkpoints_among(*paths: str) -> list[str]:
    """The files of those paths that are consumers' states, which no command may overwrite."""
    if all(os.path.isfile(path) and is_snapshot(path) for path in paths):
        return []
    from streamnb.consume._inner import checkpoint  # The consumer is slow to import.

    return [os.fspath(checkpoint.locate(path)) for path in paths if checkpoint.is_checkpoint(path)]


def saved_layout(model: Any, reading: Options) -> Layout | None:
    """How the model's columns were read or, if it never saw a file, what its features imply."""
    layout = model._layout()
    for feature in [] if model.tags.reads_bags else model._describe():
        if feature["kind"] in ("counts", "bernoulli") and feature["name"] not in layout.kinds:
            warn(
                f"the model's feature {feature['name']!r} holds {feature['kind']}, which a table "
                "cannot give it"
            )
    if reading.fold_spelling and not layout.fold_spelling:
        raise click.UsageError(
            "the model was trained without --fold-spelling, so folded labels and levels would "
            "not match its own: train it with that flag"
        )
    return layout if layout.features else None


def new_label_warnings(known: Sequence[Hashable], labels: Sequence[Hashable]) -> Iterator[str]:
    """Tell of labels that a loaded model had not seen, which are often old ones respelled."""
    old = set(known)
    if not old or not (new := [str(label) for label in labels if label not in old]):
        return
    by_spelling = {fold(str(label)): str(label) for label in known}
    for label in new:
        if twin := by_spelling.get(fold(label)):
            yield (
                f"the label {shown(label)} is a new class, beside the loaded model's "
                f"{shown(twin)}. If they are one, train the model with --fold-spelling"
            )
            return
    yield f"the loaded model had never seen these labels: {listed(new)}"


def watching_levels(
    model: Any, chunks: Iterable[_Rows], warn: Callable[[str], None]
) -> Iterator[_Rows]:
    """Pass chunks on, and tell once a column of levels that the model knows by other names."""
    known = {
        str(feature["name"]): _KnownLevels(model._levels(feature["name"]))
        for feature in model._describe()
        if feature["kind"] == "categorical"
    }
    for chunk in chunks:
        for name, column in zip(chunk.names, chunk.columns, strict=True):
            if name in known and isinstance(column, list) and (doubt := known[name].doubt(column)):
                del known[name]
                warn(f"{name!r} {doubt}")
        yield chunk


class _KnownLevels:
    def __init__(self, levels: Sequence[Hashable]) -> None:
        self._texts: dict[Any, Any] = dict.fromkeys(Spellings(levels))
        self._by_spelling = {fold(text): text for text in self._texts}
        self._harmless = {None, *self._texts}

    def doubt(self, column: list[str | None]) -> str | None:
        if self._harmless.issuperset(column):
            return None
        cells = dict.fromkeys(filter(None, column))
        new = [cell for cell in cells if cell not in self._texts]
        for cell in new:
            if twin := self._by_spelling.get(fold(cell)):
                return (
                    f"has {shown(cell)}, which is new to the model, though it knows {shown(twin)}. "
                    "If they are one, train the model with --fold-spelling"
                )
        filled = len(column) - column.count(None)
        if self._texts and len(new) == len(cells) and filled >= _ENOUGH_CELLS:
            return (
                f"has levels such as {shown(new[0])}, all new to the model, which knows others "
                f"such as {shown(next(iter(self._texts)))}"
            )
        return None
