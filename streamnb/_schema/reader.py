"""Applies a schema to dicts, events and frames, so that each is read as a file's row would be."""

from __future__ import annotations

import weakref
from collections.abc import Hashable, Mapping
from decimal import Decimal
from numbers import Real
from typing import Any

from .._core.engine import insight
from .._core.engine.gate import Gate, Rule
from . import dates
from .numerals import is_ambiguous, read_number
from .records import cell_text, flatten, parents_of
from .roles import as_used, level_token, named_kinds, one_text, role_of
from .schema import AS_ASKED, Column, Schema
from .spellings import (
    Missing,
    Spellings,
    equivalents,
    fold,
    is_absent,
    label_text,
    lookalike_warning,
    name_key,
    read_level,
    text_of,
    tidy,
)

_REMEMBERED = 5_000  # strings a column, which bounds memory


class _Levels:
    """What is remembered of one categorical feature."""

    def __init__(self, known: list[Hashable], folding: bool) -> None:
        usual = fold if folding else tidy
        unusual = (level for level in known if type(level) is not str or usual(level) != level)
        self.own = Spellings([*known[:1], *unusual], folding)
        self.quick: dict[Any, Hashable] = {}  # for the gate, so a boolean's key is (boolean,)
        self.by_fold = {fold(level): level for level in known[:_REMEMBERED] if type(level) is str}


class RowReader(Gate):
    """`row`, `label` and `column` give what the model takes. Reading that again changes nothing.

    A result depends only on the schema and on what the model has learned, never on what was read
    before, so it is the same after a restart. A label or level that the model knows stays as it is.
    `events` are read in full even if the schema is partial.
    """

    def __init__(self, model: Any, schema: Schema, listener: Any, *, events: bool = False) -> None:
        super().__init__(schema.partial and not events)
        self._events = events
        self._listener, self._bags = listener, model.tags.reads_bags
        self._model: Any = weakref.ref(model)  # A cycle would keep a large model alive.
        self._schema = schema
        self._missing = Missing(schema.missing)
        # JSON's keys and a file's names are text, and an array's columns are not.
        names = (
            []
            if model.tags.reads_bags
            else [feature["name"] for feature in insight.describe(model)]
        )
        self._names = {str(name): name for name in names if not self._knows(str(name))}
        columns = as_used(model, schema.columns)
        self._columns = {self._names.get(str(name), name): columns[name] for name in columns}
        self._names |= {name_key(name): name for name in self._columns if isinstance(name, str)}
        self._levels: dict[Hashable, _Levels] = {}
        if schema.target is not None:
            self._columns[schema.target] = Column(schema.target, "ignored")
        self._texts = [name for name, one in self._columns.items() if one.kind == "text"]
        self._classes: list[Hashable] = []
        self._labels = Spellings(())
        self._forget()

    def role(self, name: Hashable) -> str | None:
        if self.partial and name not in self._columns:
            role = role_of(self._model(), name, None)
            return role if role in (None, "datetime") else "as it is"
        return role_of(self._model(), name, self._columns.get(name))

    def labels(self) -> Spellings:
        """The model's own label for each text, among those learned and those that it expects."""
        model = self._model()
        priors = model.priors if model.tags.takes("priors") else None
        expected = [*(priors if isinstance(priors, Mapping) else ()), *(model.classes or ())]
        if (classes := [*model.classes_, *expected]) != self._classes:
            self._classes, self._labels = classes, Spellings(classes, self._schema.fold_spelling)
        return self._labels

    def numbers(self, name: Hashable, values: Any) -> dict[Hashable, Any]:
        """As `column`, for an array of doubles."""
        if self.only_dates:
            return {name: values}
        name = self._own_name(name)
        if (role := self.role(name)) in (None, "numeric", "as it is"):
            for code in self._codes(name):
                if (found := values == code).any():
                    values = values.copy()
                    values[found] = float("nan")
            return {name: values}
        return {} if role == "ignored" else self.column(name, values.tolist())

    # What the gate calls.

    def _forget(self) -> None:
        names = [feature["name"] for feature in insight.describe(self._model())]
        self._levels = {name: self._levels[name] for name in names if name in self._levels}
        self._parents = parents_of(self._columns)
        self._ruled: set[Hashable] = set()
        self.only_dates = self.partial and not (
            self._columns
            or "datetime" in named_kinds(self._model()).values()
            or any(map(dates.is_date_part, names))
        )

    def _read_label(self, y: Any) -> Any:
        text, labels = text_of(y), self.labels()
        if text is None or text in labels:
            return y if text is None else labels[text]
        target = self._schema.target or "y"
        if (level := self._word(target, text, is_label=True)) is None:
            return None
        if level not in labels and self._model().classes is None and len(labels) < _REMEMBERED:
            key = fold(level)
            for twin in (label for label in labels.values() if fold(label_text(label)) == key):
                self._tell(lookalike_warning(target, label_text(twin), level), "labels")
        return labels[level]

    def _read_bag(self, x: Any) -> Any:
        if not isinstance(x, Mapping):
            return x
        if len(self._texts) == 1 and type(text := x.get(self._texts[0])) is str:
            return self._text(self._texts[0], text) or ""
        if (
            self._texts
            and not (self._events or x.keys() <= self._columns.keys())
            and _all_numbers(x)
        ):
            return x  # A program's own counts of tokens.
        row = self.values(x if type(x) is dict else dict(x))
        if self._texts:
            if row and row.keys().isdisjoint(self._texts):
                self._tell(f"a row has none of the text features {self._texts}")
            return one_text(map(row.get, self._texts))
        if str not in set(map(type, row.values())):
            return row
        for name, value in row.items():
            if type(value) is not str and value is not None:
                raise TypeError(
                    f"feature {name!r} is a count, in a row that also holds text: "
                    "this model takes one or the other (--text names the features to use)"
                )
        return one_text(row.values())

    def _read_value(self, row: dict[Hashable, Any], key: Hashable, value: Any) -> None:
        """Put what a value stands for into `row`: nothing, one feature, or several."""
        name = self._own_name(key)
        role = self.role(name)
        if name is key and name not in self._ruled:
            self._make_rule(name, role)
        if isinstance(value, Mapping) and self._is_record(name, role, value):
            row.update(self.values(flatten({name: value}, self._stays_whole)))
        elif role == "ignored":
            pass
        elif is_absent(value):
            if role != "datetime":
                row[name] = None
        elif role == "datetime" or (role is None and self._starts_dates(value)):
            self.only_dates = False  # From now on, its strings are dates too.
            if (moment := self._moment(name, value)) is not None:
                row.update(zip(dates.feature_names(name), dates.date_parts(moment), strict=True))
        elif role == "categorical":
            level = self._level(name, value)
            if not self._bags:
                row[name] = level
            elif level is not None:
                row[level_token(name, str(level))] = 1
        elif role == "counts" and self._bags and isinstance(value, Mapping):
            row.update(value)
        elif role == "numeric":
            row[name] = self._number(name, value)
        elif role == "text":
            row[name] = self._text(name, value)
        else:
            row[name] = value if role or self.partial else self._first_value(name, value)

    # Columns.

    def _own_name(self, key: Hashable) -> Hashable:
        if self.partial or not isinstance(key, str) or key in self._columns:
            return key
        name = self._names.get(name_key(key), key)
        known = self._knows(None, key) if self._bags else self._knows(key)
        return key if known else name

    def _make_rule(self, name: Hashable, role: str | None) -> None:
        if role is None and not self._bags:
            return
        rule = Rule()
        if role in ("numeric", None):
            rule.numbers, rule.codes = True, self._codes(name) or None
        elif role == "categorical" and dates.is_date_part(name):
            rule.anything = True
        elif role == "categorical" and not self._bags:
            rule.levels = self._levels_of(name).quick
        elif role == "text":
            rule.text = self._missing.longest + 1
        elif role == "ignored":
            rule.ignored = name not in self._parents
        else:
            rule.anything = role != "datetime" and not self._bags
        if len(self._ruled) < 20 * _REMEMBERED:
            self._ruled.add(name)
            self._remember(name, rule)

    def _is_record(self, name: Hashable, role: str | None, value: Mapping[Any, Any]) -> bool:
        """Whether a mapping's values are columns. Otherwise they are counts, or a bad value."""
        if self.partial or self._stays_whole(name):
            return False
        if role is not None:
            return name in self._parents or not (name in self._columns or self._knows(name))
        if name not in self._parents and _all_numbers(value):
            features = [feature["name"] for feature in insight.describe(self._model())]
            self._parents |= parents_of(features)
        return name in self._parents or not _all_numbers(value)

    def _stays_whole(self, name: Hashable) -> bool:
        role = self.role(name)
        return role in ("counts", "bernoulli") or (role == "ignored" and name not in self._parents)

    def _codes(self, name: Hashable) -> set[float]:
        column = self._columns.get(name)
        if self._missing.given is None or (column is None and self._bags):
            return set()
        return self._missing.codes((column and column.decimal) or ".")

    def _levels_of(self, name: Hashable) -> _Levels:
        if name not in self._levels:
            self._levels[name] = _Levels(
                insight.levels(self._model(), name, 1), self._schema.fold_spelling
            )
        return self._levels[name]

    # Values. None of these is given an absent one.

    def _first_value(self, name: Hashable, value: Any) -> Any:
        """A value that will decide its feature's kind, if it is learned."""
        if self._bags:
            return self._text(name, value) if isinstance(value, str) else value
        if isinstance(value, str | bool) or type(value).__name__ == "bool":
            word = self._word(name, str(text_of(value)))
            if word and self._events:
                self._listener.check_levels(self._model(), name, [word], 1, at_once=True)
            # A dash is no level until its feature is known to have levels.
            return None if word and not word.isalpha() and self._missing.as_number(word) else word
        return self._number(name, value)

    def _word(self, name: Hashable, cell: str, *, is_label: bool = False) -> str | None:
        word = read_level(cell, self._missing, self._schema.fold_spelling)
        if word is None:
            self._tell(self._missing.doubt(name, cell.strip(), is_label=is_label))
        return word

    def _level(self, name: Hashable, value: Any) -> Any:
        knows, levels = self._knows, self._levels_of(name)
        if dates.is_date_part(name):
            return value
        known = type(value) is str and knows(name, value)
        level = value if known else self._other_level(name, value, levels)
        if type(value) not in (str, int, bool) or level is None or len(levels.quick) >= _REMEMBERED:
            return level
        if known or knows(name, level):  # Until then, another spelling may be learned first.
            same = type(level) is type(value) and level == value
            levels.quick[(value,) if type(value) is bool else value] = None if same else level
        return level

    def _other_level(self, name: Hashable, value: Any, levels: _Levels) -> Any:
        knows, column = self._knows, self._columns.get(name)
        if column and column.kind == "numeric":  # CategoricalNB takes each number as a level.
            if (value := self._number(name, value)) is None:
                return None
            value = float(value) if isinstance(value, Real | Decimal) else value
        if (cell := _cell(value)) is None:
            return value
        if (word := cell if knows(name, cell) else self._word(name, cell)) is None:
            return None
        for spelling in (word, *equivalents(word)):
            if knows(name, spelling):
                return spelling
        if (level := levels.own[word]) == word and len(levels.by_fold) < _REMEMBERED:
            first = levels.by_fold.setdefault(fold(word), word)
            if first != word:
                self._tell(lookalike_warning(name, first, word), ("lookalikes", name))
        return level

    def _number(self, name: Hashable, value: Any) -> Any:
        if isinstance(value, str):
            cell = value.strip()
            if self._missing.as_number(cell):
                return None
            column = self._columns.get(name) or Column("", "numeric")
            decimal = column.decimal or "."
            number = read_number(cell, decimal) or read_number(cell, ".,".replace(decimal, ""))
            if not number or number.unit not in ("", column.unit):
                raise ValueError(f"feature {name!r} is numeric, but has the value {value[:40]!r}")
            if "," in cell and not column.decimal and is_ambiguous(cell):
                self._tell(
                    f"{cell!r} in {name!r} is read as {number.value:g}: write it as a number if "
                    "the comma is a decimal mark",
                    ("decimal", name),
                )
            value = number.value
        coded = isinstance(value, Real | Decimal) and value in self._codes(name)
        return None if coded else value

    def _text(self, name: Hashable, value: Any) -> str | None:
        text = value if type(value) is str else _cell(value)
        if text is None:
            raise TypeError(f"feature {name!r} must be a string, not {type(value).__name__}")
        text = text.strip()
        if len(text) <= self._missing.longest and self._missing.as_word(text):
            self._tell(self._missing.doubt(name, text))
            return None
        return text

    def _starts_dates(self, value: Any) -> bool:
        return self._model().tags.infers_dates and (
            dates.is_date(value)
            or (not self.partial and isinstance(value, str) and bool(dates.read_iso(value.strip())))
        )

    def _moment(self, name: Hashable, value: Any) -> Any:
        if dates.is_date(value):
            return value
        if (cell := text_of(value)) is None:
            raise TypeError(f"feature {name!r} must be a date, not {type(value).__name__}")
        if self._missing.as_number(cell := cell.strip()):
            return None
        column = self._columns.get(name) or Column(str(name), "datetime", AS_ASKED)
        return dates.read_cell(cell, column, self._tell)

    def _knows(self, name: Hashable, level: Hashable = None) -> bool:
        return insight.knows(self._model(), name, level)

    def _tell(self, message: str | None, cause: Hashable = None) -> None:
        self._listener.tell(message, cause)


def _all_numbers(values: Mapping[Any, Any]) -> bool:
    kinds = set(map(type, values.values())) - {int, float, type(None)}
    return all(issubclass(kind, Real) for kind in kinds)


def _cell(value: Any) -> str | None:
    """The text that a file would hold for a scalar or a list; None for anything else."""
    if type(value).__module__ == "numpy" and not dates.is_date(value):
        value = value.tolist()
    if isinstance(value, list | Decimal) or dates.is_date(value):
        return cell_text(value)
    return text_of(value)
