"""How the columns of a table are presented to each kind of model."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from typing import Any

from streamnb._base.diagnostics import NO_TEXT, splits_at_spaces, unspaced_warning
from streamnb._schema.dates import date_parts, feature_names, read_date
from streamnb._schema.roles import kinds_used, level_token, one_text, takes_dates
from streamnb._schema.schema import columns_of
from streamnb._schema.spellings import Spellings

Columns = tuple[list[Any] | None, list[Any]]


class Inputs:
    """The columns that one model uses, in the form that its `..._columns` methods take.

    `kinds` maps each column to its kind in the schema. The result depends
    only on those and on the model's class, so a saved model is always fed as it was in training.
    `notes` tells the user of columns that are left out or reinterpreted.
    """

    def __init__(self, model: Any, kinds: Mapping[str, str]) -> None:
        self._kinds = {name: kind for name, kind in kinds.items() if kind != "ignored"}
        self._present: Callable[[list[str], list[Any]], Columns] = _as_they_are
        self.notes: list[str] = []
        name, columns = model.tags.name, columns_of(kinds)
        self._names, self._levels = _own_spellings(model)
        self._leave_out_dates(model)
        self.used = list(self._kinds)
        if usable := kinds_used(model, columns):
            self._keep(name, usable)
        if name == "categorical":
            self._present = _as_levels
            if numbers := self._of_kind("numeric"):
                self.notes.append(f"{name} takes each number as a level in {_listed(numbers)}")
        elif model.tags.reads_bags and self._of_kind("counts"):
            self._present = as_counts if len(self.used) > 1 else _as_one_bag
        elif model.tags.reads_bags and self._of_kind("text"):
            self._present = _as_one_text
        elif model.tags.reads_bags:
            if self._of_kind("categorical"):
                self._present = as_counts
            self.notes.append(
                f"{name} found no text column (--text names one), so it takes each number as a "
                "count and each level as a token"
            )
        elif self._of_kind("datetime"):
            self._present = partial(_with_date_parts, self._of_kind("datetime"))
        if model._option("encoder") is not None and not self._of_kind("text"):
            self.notes.append(NO_TEXT)
        if splits_at_spaces(model):
            self.notes += [unspaced_warning(one.name) for one in columns if one.unspaced]

    def __call__(self, names: Sequence[str], columns: Sequence[Any]) -> Columns:
        """Turn a chunk's columns into the `names` and `columns` that the model takes."""
        by_name = dict(zip(names, columns, strict=True))
        used = [name for name in self.used if name in by_name]
        own_names, own_columns = self._present(used, [by_name[name] for name in used])
        if own_names is None:
            return None, own_columns
        return [self._names.get(name, name) for name in own_names], [
            _respelled(column, self._levels[name]) if name in self._levels else column
            for name, column in zip(own_names, own_columns, strict=True)
        ]

    def _of_kind(self, *kinds: str) -> list[str]:
        return [name for name, kind in self._kinds.items() if kind in kinds]

    def _leave_out_dates(self, model: Any) -> None:
        for column in self._of_kind("datetime"):
            if not takes_dates(model, column):
                del self._kinds[column]
                flag = f"--datetime {column!r}" if model.tags.takes("kinds") else "--model adaptive"
                note = (
                    f"{model.tags.name} leaves out {column!r}, which holds dates or times: "
                    f"{flag} uses their hour, weekday, day and month"
                )
                if not self._kinds:
                    raise ValueError(f"there is no column to learn from, since {note}")
                self.notes.append(note)

    def _keep(self, model: str, kinds: tuple[str, ...]) -> None:
        self.used = self._of_kind(*kinds)
        wanted = " and ".join(kinds)
        if "counts" not in kinds and self._of_kind("counts") and not self.used:
            raise ValueError(
                f"the {model} model would pay for every zero of these wide, sparse rows: choose "
                "--model adaptive, multinomial, complement or bernoulli"
            )
        if not self.used:
            raise ValueError(
                f"the {model} model uses only {wanted} columns, and there are none: "
                f"name one with --{kinds[-1]}, or choose --model mixed"
            )
        if left_out := [name for name, kind in self._kinds.items() if kind not in kinds]:
            self.notes.append(
                f"{model} uses only {wanted} columns, so it leaves out {_listed(left_out)}"
            )


def spellings(known: Sequence[Hashable]) -> Mapping[str, Hashable] | None:
    """A model's own value for each text; None if its values are all text already.

    A model trained from Python may know 1 or True, where a file can only say "1" or "true".
    """
    if all(isinstance(value, str) for value in known):
        return None

    return Spellings(known)


def _own_spellings(model: Any) -> tuple[dict[str, Hashable], dict[str, Spellings]]:
    """The model's name for each column, and its levels in each, where a file's may differ."""
    features, schema = model._describe(), model._schema
    folding = bool(schema and schema.fold_spelling)
    names = [feature["name"] for feature in features]
    if model.tags.reads_bags:
        names = [token for name in names for token in model._levels(name)]
    levels = {
        str(feature["name"]): own
        for feature in features
        if feature["kind"] == "categorical"
        and (own := Spellings(model._levels(feature["name"]), folding))
        and any(text != level for text, level in own.items())
    }
    return {str(name): name for name in names if not isinstance(name, str)}, levels


def _respelled(column: Any, levels: Mapping[str, Hashable]) -> list[Any]:
    return [None if text is None else levels[text] for text in values_of(column)]


def values_of(column: Any) -> list[Any]:
    """A column as Python values, with None for a missing one."""
    if isinstance(column, list):
        return column
    return [value if value == value else None for value in column.tolist()]


def as_counts(names: list[str], columns: list[Any]) -> Columns:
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
    return None, [rows]


def rows_of(names: list[str] | None, columns: list[Any]) -> list[Any]:
    """What `Inputs` gives, as the rows that `learn_one` takes."""
    if names is None:
        return list(columns[0])
    rows = zip(*map(values_of, columns), strict=True)
    return [dict(zip(names, values, strict=True)) for values in rows]


def number_text(value: float) -> str:
    """A number as a file would spell it: 3 and not 3.0."""
    return repr(value).removesuffix(".0")


def _as_they_are(names: list[str], columns: list[Any]) -> Columns:
    return names, columns


def _as_levels(names: list[str], columns: list[Any]) -> Columns:
    # Levels are matched by their text, in files and in events alike.
    return names, [
        column
        if isinstance(column, list)
        else [None if value is None else number_text(value) for value in values_of(column)]
        for column in columns
    ]


def _with_date_parts(dates: list[str], names: list[str], columns: list[Any]) -> Columns:
    by_name: dict[str, Any] = {}
    for name, column in zip(names, columns, strict=True):
        if name in dates:
            parts = {text: date_parts(read_date(text)) for text in set(column) if text}
            for place, feature in enumerate(feature_names(name)):
                by_name[feature] = [text and parts[text][place] for text in column]
        else:
            by_name[name] = column
    return list(by_name), list(by_name.values())


def _as_one_bag(names: list[str], columns: list[Any]) -> Columns:
    return None, columns


def _as_one_text(names: list[str], columns: list[Any]) -> Columns:
    if len(columns) == 1:
        return None, [[text or "" for text in columns[0]]]
    return None, [list(map(one_text, zip(*columns, strict=True)))]


def _listed(names: list[str], most: int = 8) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + more
