"""Labels and levels that a trained model has not seen, which are often old ones respelled."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any

from streamnb._base.batch import Batch
from streamnb._schema.spellings import Spellings, fold, listed, shown
from streamnb._schema.wording import option

_ENOUGH_CELLS = 20  # Before it means something that none of them is known.


def new_label_warnings(known: Sequence[Hashable], labels: Sequence[Hashable]) -> Iterator[str]:
    old = set(known)
    if not old or not (new := [str(label) for label in labels if label not in old]):
        return
    by_spelling = {fold(str(label)): str(label) for label in known}
    for label in new:
        if twin := by_spelling.get(fold(label)):
            yield (
                f"the label {shown(label)} is a new class, beside the loaded model's "
                f"{shown(twin)}. If they are one, train the model with "
                + option("fold_spelling", True)
            )
            return
    yield f"the loaded model had never seen these labels: {listed(new)}"


def watching_levels(
    model: Any, batches: Iterable[Batch], warn: Callable[[str], None]
) -> Iterator[Batch]:
    """Pass batches on, and tell once a column of levels that the model knows by other names."""
    known = {
        str(feature["name"]): _KnownLevels(model._levels(feature["name"]))
        for feature in model._describe()
        if feature["kind"] == "categorical"
    }
    for batch in batches:
        for name, column in zip(batch.names or (), batch.columns, strict=True):
            if name in known and isinstance(column, list) and (doubt := known[name].doubt(column)):
                del known[name]
                warn(f"{name!r} {doubt}")
        yield batch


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
                    f"If they are one, train the model with {option('fold_spelling', True)}"
                )
        filled = len(column) - column.count(None)
        are_texts = len(cells) > filled / 2 and any(" " in cell for cell in cells)
        if self._texts and len(new) == len(cells) and filled >= _ENOUGH_CELLS and not are_texts:
            return (
                f"has levels such as {shown(new[0])}, all new to the model, which knows others "
                f"such as {shown(next(iter(self._texts)))}"
            )
        return None
