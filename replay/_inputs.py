"""How the columns of a table are presented to each kind of model."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from streamnb._inner import Inner
from streamnb.consume._inner import Spellings

Columns = tuple[list[Any] | None, list[Any]]


class Inputs:
    """The columns that one model uses, in the form that its `..._columns` methods take.

    `kinds` maps each column to "numeric", "categorical", "text" or "ignored". The result depends
    only on those and on the model's class, so a saved model is always fed as it was in training.
    `notes` tells the user of columns that are left out or reinterpreted.
    """

    def __init__(self, model: Any, kinds: Mapping[str, str]) -> None:
        self._kinds = {name: kind for name, kind in kinds.items() if kind != "ignored"}
        self._present = _as_they_are
        self.used = list(self._kinds)
        self.notes: list[str] = []
        name = Inner(model).name
        self._names, self._levels = _own_spellings(model)
        if name == "gaussian":
            self._keep(name, ("numeric",), "--numeric")
        elif name == "categorical":
            self._keep(name, ("numeric", "categorical"), "--categorical")
            self._present = _as_levels
            if numbers := self._of_kind("numeric"):
                self.notes.append(f"{name} takes each number as a level in {_listed(numbers)}")
        elif Inner(model).reads_bags and self._of_kind("counts"):
            self._keep(name, ("counts", "numeric", "categorical"), "--numeric")
            self._present = as_counts if len(self.used) > 1 else _as_one_bag
        elif Inner(model).reads_bags and self._of_kind("text"):
            self._keep(name, ("text",), "--text")
            self._present = _as_one_text
        elif Inner(model).reads_bags:
            if self._of_kind("categorical"):
                self._present = as_counts
            self.notes.append(
                f"{name} found no text column (--text names one), so it takes each number as a "
                "count and each level as a token"
            )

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

    def _keep(self, model: str, kinds: tuple[str, ...], flag: str) -> None:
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
                f"name one with {flag}, or choose --model mixed"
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


def _own_spellings(model: Any) -> tuple[dict[str, Hashable], dict[str, Mapping[str, Hashable]]]:
    """The model's name for each column, and its levels in each, where those are not text."""
    features = Inner(model).features()
    names = [feature["name"] for feature in features]
    if Inner(model).reads_bags:
        names = [token for name in names for token in Inner(model).levels(name)]
    levels = {
        str(feature["name"]): own
        for feature in features
        if feature["kind"] == "categorical"
        and (own := spellings(Inner(model).levels(feature["name"])))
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
                row[f"{name}={value}"] = 1.0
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


def _as_one_bag(names: list[str], columns: list[Any]) -> Columns:
    return None, columns


def _as_one_text(names: list[str], columns: list[Any]) -> Columns:
    if len(columns) == 1:
        return None, [[text or "" for text in columns[0]]]
    return None, [["\n".join(filter(None, texts)) for texts in zip(*columns, strict=True)]]


def _listed(names: list[str], most: int = 8) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + more
