"""Settle a table's schema from its first file, and fit each file to that schema."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from streamnb._schema.column import AS_ASKED, DECLARED, EMPTY, Column
from streamnb._schema.dates import language_of, order_of
from streamnb._schema.inference import infer_column, without_row_numbers
from streamnb._schema.kinds import BY_KEYWORD, KINDS, Numeric
from streamnb._schema.sample import Sample
from streamnb._schema.schema import Schema
from streamnb._schema.spellings import Missing, listed, name_key
from streamnb._schema.wording import option

from .grid import Grid
from .options import Options
from .problems import Problems, ReadError
from .sheets import Sheet, generated_name
from .spellings import columns_in, find_column
from .targets import lists_in

_TENANT = "the tenant"


@dataclass(frozen=True)
class Field:
    """A column of the schema as one file holds it. `position` is None if the file lacks it."""

    column: Column
    position: int | None
    mark: tuple[bool, bool] = (
        False,
        False,
    )  # whether the decimal mark is a guess, and if it is fixed


@dataclass(frozen=True)
class Plan:
    """All that is needed to turn one file's grids into batches."""

    source: str
    schema: Schema
    target: int | None
    fields: tuple[Field, ...]
    empty: dict[str, int]  # the position of each column that was left out as empty
    extra: dict[str, int]
    weight: Field | None
    tenant: int | None
    format_separator: str | None  # between the labels in a cell, by the format's own rule
    target_repeats: tuple[int, ...]  # later columns of its name, as ticket systems write a list


class Planner:
    """Reads the evidence in a sheet's first rows, or in a later `look` at it."""

    def __init__(
        self, sheet: Sheet, options: Options, problems: Problems, look: Grid | None = None
    ) -> None:
        self._sheet, self._options, self._problems = sheet, options, problems
        self._look = sheet.look if look is None else look
        self._source = sheet.source.name
        self._missing = Missing(options.missing)
        self._decimal = sheet.format.decimal or options.decimal
        self._samples: dict[int, Sample] = {}

    def new_schema(self, aside: Sequence[str]) -> Schema:
        options, names = self._options, self._sheet.names
        target = None if options.target is None else self._find(options.target)
        chosen = self._chosen(target)
        tenant = None if options.tenant_column is None else self._find(options.tenant_column)
        set_aside = set(map(self._find, aside))
        columns = []
        for position, name in enumerate(names):
            if position == tenant != target:
                columns.append(Column(name, "ignored", _TENANT))
            elif position in chosen:
                columns.append(self._as_chosen(position, chosen[position]))
            elif options.weight is not None and position == self._find(options.weight):
                columns.append(Column(name, "ignored", "the weight"))
            elif position in set_aside and position != target:
                columns.append(Column(name, "ignored", "used for timing"))
            elif position != target:
                columns.append(self._infer(name, position))
        label = None if target is None else names[target]
        columns = without_row_numbers(list(map(self._dated, columns)), self._problems.warn)
        schema = Schema(label, tuple(columns), tuple(names), options.missing, options.fold_spelling)
        if options.multilabel is False and options.label_separator is not None:
            raise ReadError(f"{option('label_separator')} needs a model that takes several labels")
        is_multilabel = self._has_sets(target) if options.multilabel is None else options.multilabel
        return replace(schema, multilabel=is_multilabel, label_separator=options.label_separator)

    def _has_sets(self, target: int | None) -> bool:
        """Whether the first rows show that a row may have no label or several."""
        if self._options.label_separator is not None or target is None:
            return target is not None
        separator = self._sheet.format.label_separator
        lists = (lists_in(grid, target, separator) for grid in self._sheet.first_grids)
        return any(len(items) != 1 for each in lists for items in each.values())

    def adapted(self, saved: Schema) -> Schema:
        """A saved schema with what options may still change: the target, and what is left out."""
        options, names = self._options, self._sheet.names
        target = saved.target if options.target is None else names[self._find(options.target)]
        columns = {column.name: column for column in saved.columns}
        if target in columns and columns.pop(target).kind != "ignored":
            raise ReadError(f"{target!r} is a feature of the saved model, so cannot be its target")
        for position, kind in self._chosen(None).items():
            name = names[position]
            was = columns[name].kind if name in columns else "ignored"
            if "ignored" in (kind, was) and name != target:
                columns[name] = self._as_chosen(position, kind)
            elif kind != was:
                raise ReadError(f"the saved model reads {name!r} as {was}, not as {kind}")
        if (tenant := self._tenant(target)) is not None:
            columns[names[tenant]] = Column(names[tenant], "ignored", _TENANT)
        return replace(
            saved,
            target=target,
            columns=tuple(map(self._dated, columns.values())),
            missing=options.missing,
            fold_spelling=options.fold_spelling,
            label_separator=options.label_separator or saved.label_separator,
        )

    def completed(self, schema: Schema) -> Schema:
        """The schema with a kind for each empty column that this look has values for."""
        names = self._sheet.names
        columns = [
            self._infer(column.name, names.index(column.name))
            if column.reason == EMPTY and column.name in names
            else column
            for column in schema.columns
        ]
        return replace(schema, columns=tuple(columns))

    def align(self, schema: Schema) -> None:
        """Give the sheet's columns the names that the schema has for them."""
        sheet, known = self._sheet, list(schema.header)
        present, exact = set(sheet.names), set(known)
        absent = {name_key(name): name for name in known if name not in present}
        matches = {
            at: name if name in exact else absent.pop(name_key(name))
            for at, name in enumerate(sheet.names)
            if name in exact or name_key(name) in absent
        }
        had_header = known != [generated_name(position) for position in range(len(known))]
        if sheet.has_header and (matches or had_header):
            sheet.names = [matches.get(at, name) for at, name in enumerate(sheet.names)]
            return
        if len(sheet.names) == len(known) - 1 and schema.target in known:
            known.remove(schema.target)
        if len(sheet.names) != len(known):
            raise ReadError(
                f"{self._source} has {len(sheet.names)} columns, and no names to match them by "
                f"with the {len(known)} expected: {listed(known)}"
            )
        if sheet.has_header or had_header:
            self._problems.warn(f"{self._source}: the columns are matched by their order")
        sheet.names = known

    def plan(self, schema: Schema, extra: dict[str, str], *, labelled: bool) -> Plan:
        positions = {name: position for position, name in enumerate(self._sheet.names)}
        target = self._find(schema.target) if labelled and schema.target is not None else None
        absent = [column.name for column in schema.features if column.name not in positions]
        if absent and len(absent) == len(schema.features):
            raise ReadError(
                f"{self._source} has none of the columns expected: {listed(absent)}. "
                f"Its columns are: {listed(positions)}"
            )
        if absent:
            self._problems.warn(f"{self._source} lacks {listed(absent)}: taken as missing")
        known = {schema.target, *schema.kinds, *extra.values()}
        if new := [n for n, at in positions.items() if n not in known and self._is_filled(at)]:
            self._problems.warn(f"{self._source} also has {listed(new)}: left out")
        marks = {
            self._sample(positions[column.name]).numbers.decimal
            for column in schema.features
            if column.kind == "numeric" and column.name in positions
        } - {None}
        usual = marks.pop() if len(marks) == 1 else None
        fields = [self._field(one, positions.get(one.name), usual) for one in schema.features]
        empty = {
            column.name: positions[column.name]
            for column in schema.columns
            if column.reason == EMPTY and column.name in positions
        }
        wanted = {key: self._find(name) for key, name in extra.items()}
        weight = None
        if self._options.weight is not None:
            at = wanted[self._options.weight]
            if at == target:
                raise ReadError(f"{schema.target!r} is the target, so it cannot also be the weight")
            weight = self._field(Column(self._sheet.names[at], Numeric.name), at, usual)
        tenant, named = self._tenant(schema.target), self._options.tenant_column
        if tenant is None and named is not None:
            self._problems.warn(f"{self._source} lacks {named!r}, so its rows are of no tenant")
        repeats = tuple(at for at, first in self._sheet.repeats.items() if first == target)
        of_target = self._sheet.format.label_separator, repeats
        return Plan(
            self._source, schema, target, tuple(fields), empty, wanted, weight, tenant, *of_target
        )

    def _tenant(self, target: str | None) -> int | None:
        try:
            position = (
                None
                if self._options.tenant_column is None
                else self._find(self._options.tenant_column)
            )
        except ReadError:
            return None
        if position is not None and self._sheet.names[position] == target:
            raise ReadError(f"{target!r} is the target, so it cannot also be the tenant")
        return position

    def _field(self, column: Column, position: int | None, usual: str | None) -> Field:
        if column.kind == "datetime" and position is not None:
            return Field(self._dated(column), position)
        if column.kind != "numeric" or column.duration or position is None:
            return Field(column, position)
        found = self._sample(position).numbers
        if column.percent is None:  # No number has shown how the column is written.
            column = replace(column, unit=column.unit or found.unit)
        scales = {"%", found.unit} - {""}  # 5k beside 900 is not 5.
        if len(found.signs - {""}) > 1 or ("" in found.signs and found.signs & scales):
            self._problems.warn(
                f"{self._source}: {column.name!r} mixes numbers marked "
                f"{listed(sorted(found.signs))}. 12% is read as 0.12; currencies and units are "
                "not converted"
            )
        if {column.percent, found.percent} == {True, False}:
            self._problems.warn(
                f"{self._source}: {column.name!r} has {'' if found.percent else 'no '}% signs, "
                "unlike the file that came before. 12% is read as 0.12, and 12 as 12"
            )
        if certain := self._decimal or found.decimal:
            return Field(replace(column, decimal=certain), position, (False, bool(self._decimal)))
        semicolons = self._sheet.delimiter == ";"
        example = found.ambiguous or ""
        guess = usual or column.decimal or ("," if semicolons and "," in example else ".")
        if example and ("," in example or guess == "," or (semicolons and not usual)):
            kind = Numeric(column, self._missing, self._problems.warn)
            kind.source, kind.is_guess = self._source, True
            kind.warn_of_mark(example, guess)
        return Field(replace(column, decimal=guess), position, (True, False))

    def _dated(self, column: Column) -> Column:
        """A column with the order of day and month that the option or this file's dates give it."""
        if column.kind != "datetime" or column.name not in self._sheet.names:
            return column
        cells = self._look.levels(self._sheet.names.index(column.name))[0]
        order = self._options.date_order or order_of(cells) or column.date_order
        return replace(column, date_order=order, language=language_of(cells) or column.language)

    def _chosen(self, target: int | None) -> dict[int, str]:
        """The kind that the options give each position."""
        options, chosen = self._options, dict[int, str]()
        for keyword, kind in ((keyword, each.name) for keyword, each in BY_KEYWORD.items()):
            for value in getattr(options, keyword):
                for position in map(self._find, columns_in(value, self._sheet.names)):
                    name = self._sheet.names[position]
                    if position == target:
                        raise ReadError(f"{name!r} is the target, so it cannot also be {kind}")
                    if kind != "ignored" and self._sheet.kinds.get(position) == "counts":
                        raise ReadError(f"{name!r} holds sparse rows, so it cannot be {kind}")
                    if chosen.setdefault(position, kind) != kind:
                        raise ReadError(f"{name!r} cannot be both {chosen[position]} and {kind}")
        for repeat, first in self._sheet.repeats.items():
            # A second column of labels would give the first away.
            if repeat != target and (first in chosen or first == target):
                chosen.setdefault(repeat, chosen.get(first, "ignored"))
        return chosen

    def _as_chosen(self, position: int, kind: str) -> Column:
        return KINDS[kind].describe(self._sample(position), AS_ASKED)

    def _infer(self, name: str, position: int) -> Column:
        """The kind that the file declares, or else the one that the first rows show."""
        declared, doubts = self._sheet.kinds.get(position), list[str]()
        if declared == "counts":
            return Column(name, declared, "sparse rows, in which what is absent is zero")
        if declared in ("vector", "ignored"):
            return KINDS[declared].describe(self._sample(position), DECLARED)
        column = infer_column(self._sample(position), doubts.append)
        if declared not in (None, column.kind):
            return Column(name, str(declared), DECLARED)
        for doubt in doubts:
            self._problems.warn(doubt)
        return replace(column, reason=DECLARED) if declared else column

    def _sample(self, position: int) -> Sample:
        if position not in self._samples:
            name, unnamed = self._sheet.names[position], position in self._sheet.unnamed
            cells = self._look.strings(position)
            self._samples[position] = Sample(name, cells, self._missing, self._decimal, unnamed)
        return self._samples[position]

    def _is_filled(self, position: int) -> bool:
        return bool(self._look.sizes(position).any())

    def _find(self, wanted: str) -> int:
        return find_column(wanted.strip(), self._sheet.names, self._source)
