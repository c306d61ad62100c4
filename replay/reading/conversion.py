"""Grids of cells to batches, without the rows that are bad or have no label."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from streamnb._base.batch import Batch, encoded
from streamnb._schema.kinds import KINDS, Categorical, Counts, Faults, Kind, Numeric
from streamnb._schema.spellings import Missing
from streamnb._schema.weights import LARGEST, bad_weight
from streamnb._schema.wording import as_kind, option

from .formats.sparse import counts_in
from .grid import Fault, Grid
from .planning import Field, Plan
from .problems import Problems
from .targets import Target

_LATE_TYPE = 10  # bad cells in one column, before it is said to have changed type


class Converter:
    """Turns the grids of one file into batches, and reports the rows that it leaves out."""

    def __init__(self, plan: Plan, problems: Problems) -> None:
        self._problems = problems
        self._missing = Missing(plan.schema.missing)
        self._bad_cells: Counter[str] = Counter()
        self.follow(plan)

    def follow(self, plan: Plan) -> None:
        self._plan, self._target = plan, Target(plan, self._problems)
        self._kinds = [self._kind(field) for field in plan.fields]
        if plan.weight is not None:
            self._weight = self._kind(plan.weight)

    def batches(self, grids: Iterable[Grid]) -> Iterator[Batch]:
        for grid in grids:
            batch, faults = self._convert(grid)
            if len(batch):
                yield batch
            for line, cause in faults:
                self._problems.skip(self._plan.source, line, cause)

    def newly_filled(self, grid: Grid) -> list[str]:
        """The columns that were left out as empty, and have a value in this grid."""
        return [
            name
            for name, position in self._plan.empty.items()
            if grid.sizes(position).any()
            and not all(map(self._missing.as_word, grid.levels(position)[0]))
        ]

    def _kind(self, field: Field) -> Kind:
        kind = KINDS[field.column.kind](field.column, self._missing, self._problems.warn)
        if isinstance(kind, Categorical):
            kind.folding = self._plan.schema.fold_spelling
        elif isinstance(kind, Numeric):
            kind.source, kind.is_guess, kind.is_fixed = self._plan.source, *field.mark
        return kind

    def _convert(self, grid: Grid) -> tuple[Batch, list[Fault]]:
        plan = self._plan
        labels, codes, several = self._target.read(grid)
        if None in labels:
            labelled = codes != labels.index(None)
            self._problems.unlabelled += len(grid) - int(labelled.sum())
            grid, (present, codes) = grid.take(labelled), encoded(codes[labelled].tolist())
            labels = [labels[code] for code in present]
        rows = np.flatnonzero(np.isin(grid.lines, list(several))).tolist() if several else ()
        bad = {row: several[int(grid.lines[row])] for row in rows}
        batch = Batch(
            [field.column.name for field in plan.fields],
            [
                self._column(grid, kind, field.position, bad)
                for kind, field in zip(self._kinds, plan.fields, strict=True)
            ],
            labels,
            codes,
            sources=np.broadcast_to(np.array(plan.source, object), len(grid)),
            lines=grid.lines,
            weights=self._weights(grid, bad),
            tenants=self._tenants(grid),
            schema=plan.schema,
            extra={key: grid.strings(position) for key, position in plan.extra.items()},
        )
        faults = sorted(grid.faults + [(int(grid.lines[row]), bad[row]) for row in bad])
        if faults:
            keep = grid.lines < faults[0][0] if self._problems.strict else np.ones(len(grid), bool)
            keep[list(bad)] = False
            grid, batch = grid.take(keep), batch[np.flatnonzero(keep)]
            batch = batch.relabelled() if labels else batch
        for name in self.newly_filled(grid):
            self._problems.warn(
                f"{plan.source}: {name!r} was empty in the first rows and is left out, but has "
                f"values between lines {grid.lines[0]} and {grid.lines[-1]}. Name it in "
                f"{option('kinds')} to use it",
                (name, "late values"),
            )
        return batch, faults

    def _tenants(self, grid: Grid) -> Any:
        if self._plan.tenant is None:
            return None
        cells, codes = grid.levels(self._plan.tenant)
        return np.array([cell.strip() or None for cell in cells], object)[codes]

    def _weights(self, grid: Grid, bad: Faults) -> Any:
        if (field := self._plan.weight) is None or field.position is None:
            return None
        weights = self._weight.read_column(grid, field.position, {})
        for row in np.flatnonzero(~((weights >= 0) & (weights <= LARGEST))).tolist():
            bad.setdefault(row, bad_weight(grid.cell(row, field.position), field.column.name))
        return weights

    def _column(self, grid: Grid, kind: Kind, position: int | None, bad: Faults) -> Any:
        name = kind.column.name
        if position is None:
            return np.full(len(grid), np.nan) if isinstance(kind, Numeric) else [None] * len(grid)
        if isinstance(kind, Counts):
            return counts_in(grid.strings(position), self._plan.source, name)
        faults: Faults = {}
        values = kind.read_column(grid, position, faults)
        for row, cause in faults.items():
            bad.setdefault(row, cause)
            self._bad_cells[name] += isinstance(kind, Numeric)
            if self._bad_cells[name] == _LATE_TYPE:
                self._problems.warn(
                    f"{self._plan.source}: {name!r} is read as numbers but by line "
                    f"{grid.lines[row]} has held {_LATE_TYPE} other values, and each such row is "
                    f"skipped. If the column changes type, use {as_kind('categorical', name)}; "
                    f"{option('missing')} names a spelling of a missing value",
                    (name, "late type"),
                )
        return values
