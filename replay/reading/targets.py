"""A file's labels: one a row, or a set."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from streamnb._base.batch import encoded
from streamnb._schema.column import Column
from streamnb._schema.kinds import Categorical
from streamnb._schema.label_lists import listed_in
from streamnb._schema.records import cell_text
from streamnb._schema.spellings import Missing, Spellings, listed
from streamnb._schema.wording import option

from .grid import Grid
from .problems import Problems
from .records import RecordGrid

if TYPE_CHECKING:
    from .planning import Plan


def lists_in(grid: Grid, position: int, separator: str | None) -> dict[int, list[str]]:
    """By line, the items of the cells that the format itself gives as lists."""
    if isinstance(grid, RecordGrid):
        return {line: list(map(cell_text, items)) for line, items in grid.lists.get(position, ())}
    if separator is None or separator.encode() not in grid.data:
        return {}
    cells, codes = grid.levels(position)
    joined = np.array([separator in cell for cell in cells], bool)[codes]
    pairs = zip(grid.lines[joined].tolist(), codes[joined].tolist(), strict=True)
    return {line: cells[code].split(separator) for line, code in pairs}


class Target:
    """Reads the labels of one file. One that a saved model has stays as it is."""

    def __init__(self, plan: Plan, problems: Problems) -> None:
        schema, self._plan, self._warn = plan.schema, plan, problems.warn
        self._kind = Categorical(Column(schema.target, ""), Missing(schema.missing), problems.warn)
        self._kind.is_label, self._kind.folding = True, schema.fold_spelling
        self._own = Spellings(schema.labels, schema.fold_spelling)

    def read(self, grid: Grid) -> tuple[list[Any], Any, dict[int, str]]:
        """The labels in the order first seen, each row's place among them, and faults by line.

        None stands for no label, and a set is a tuple.
        """
        if (position := self._plan.target) is None:
            return [], None, {}
        lists = lists_in(grid, position, self._plan.format_separator)
        if self._plan.schema.multilabel:
            return *encoded(self._sets(grid, position, lists)), {}
        cells, codes = grid.levels(position)
        labels, places = encoded(list(map(self._label, cells)))
        faults = {
            line: f"it has {len(items)} labels ({listed(items, 3)}), but a row has one label "
            f"unless the model is {option('model', 'multilabel')}"
            for line, items in lists.items()
            if len(items) > 1
        }
        return labels, places[codes] if len(labels) < len(cells) else codes, faults

    def _label(self, cell: str) -> Any:
        word = cell if cell in self._own else self._kind.read(cell)
        return word and self._own[word]

    def _sets(self, grid: Grid, position: int, lists: dict[int, list[str]]) -> list[Any]:
        columns = [grid.strings(at) for at in (position, *self._plan.target_repeats)]
        rows = list(zip(*columns, strict=True))
        by_cells = {cells: self._set_in(cells) for cells in dict.fromkeys(rows)}
        sets = [
            self._set_of(lists[line]) if line in lists else by_cells[cells]
            for line, cells in zip(grid.lines.tolist(), rows, strict=True)
        ]
        if None in sets and not isinstance(grid, RecordGrid):
            self._warn(
                f"a row whose {self._plan.schema.target!r} is blank is taken to have no labels "
                "yet, and is left out. Write [] where none applies"
            )
        return sets

    def _set_in(self, cells: tuple[str, ...]) -> tuple[Any, ...] | None:
        separator = self._plan.schema.label_separator
        parts = [listed_in(cell, separator) for cell in cells]
        is_empty = [] in parts or self._plan.format_separator == ","  # as LIBSVM writes none
        return self._set_of(item for part in parts for item in part) or (() if is_empty else None)

    def _set_of(self, items: Iterable[str]) -> tuple[Any, ...]:
        labels = dict.fromkeys(map(self._label, items))
        return tuple(label for label in labels if label is not None)
