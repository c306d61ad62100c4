"""Applies a schema to rows and columns, and gives what they mean to one model."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Hashable, Mapping
from decimal import Decimal
from functools import partial
from numbers import Real
from typing import Any

from .._core.engine import insight
from .._core.engine.gate import Gate, Rule, may_be_time
from .._core.likelihoods.phrase import WORDS
from . import dates
from .column import AS_ASKED, Column
from .derived import read_time, spread, time_in
from .durations import seconds_in
from .kinds import KINDS, REMEMBERED, Categorical, cell_of
from .quoted import OTHER, is_code, is_quoted_number
from .records import flatten, parents_of, rows_of, values_of
from .roles import as_counts, as_used, is_open, level_token, named_kinds, one_text, role_of
from .schema import Schema
from .spellings import (
    Missing,
    Spellings,
    equivalents,
    fold,
    is_absent,
    label_text,
    name_key,
    number_text,
    text_of,
    tidy,
)

Columns = tuple[list[Any] | None, list[Any]]  # names and columns; or None, and one list of rows
TimeFeatures = Callable[[Any], dict[Hashable, Any]]


class _Levels:
    """What is remembered of one categorical feature."""

    def __init__(self, kind: Categorical, known: list[Hashable]) -> None:
        usual = fold if kind.folding else tidy
        unusual = (level for level in known if type(level) is not str or usual(level) != level)
        self.own = Spellings([*known[:1], *unusual], kind.folding)
        self.quick: dict[Any, Hashable] = {}  # for the gate, so a boolean's key is (boolean,)
        self.kind = kind
        kind.know(known[: REMEMBERED // 2])


class RowReader(Gate):
    """`row`, `label` and `columns` give what the model takes. Reading that again changes nothing.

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
        names = [] if self._bags else [feature["name"] for feature in insight.describe(model)]
        self._names = {str(name): name for name in names if not self._knows(str(name))}
        columns = as_used(model, schema.columns)
        self._columns = {self._names.get(str(name), name): columns[name] for name in columns}
        self._names |= {name_key(name): name for name in self._columns if isinstance(name, str)}
        self._levels: dict[Hashable, _Levels] = {}
        if schema.target is not None:
            self._columns[schema.target] = Column(schema.target, "ignored")
        self._texts = [name for name, one in self._columns.items() if one.kind == "text"]
        self._classes: list[Hashable] = []
        self._labels, self._compared = Spellings(()), 0
        self._kinds: dict[tuple[Hashable, str], Any] = {}
        self._uses: dict[Hashable, tuple[Hashable, str | None, Spellings | None]] = {}
        self._tokens: dict[Hashable, Hashable] = {}
        # During a batch: whether each new feature began with a number in quotes.
        self._decided: dict[Hashable, bool] | None = None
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
        classes, known = model.classes_ + expected, len(self._classes)
        if not known or classes[:known] != self._classes:
            self._labels, self._compared = Spellings((), self._schema.fold_spelling), 0
            known = 0
        self._labels.extend(classes[known:])  # A model may meet thousands, one by one.
        self._classes = classes
        return self._labels

    def columns(self, names: list[Any] | None, columns: list[Any], lines: Any) -> Columns:
        """A batch from Python. `lines` name its rows in errors."""
        decided = self._decided = {}
        try:
            return self._batch(names, columns, lines)
        finally:
            self._decided = None
            if decided:  # The batch may never be learned.
                self._drop_rules()

    def _batch(self, names: list[Any] | None, columns: list[Any], lines: Any) -> Columns:
        if names is not None and not self._bags:
            read: dict[Hashable, Any] = {}
            for name, cells in zip(names, columns, strict=True):
                reader = self.column if type(cells) is list else self._numbers
                read |= reader(name, cells, lines)
            return list(read), list(read.values())
        if names is not None and self._texts and set(names) <= self._columns.keys():
            used = [at for at, name in enumerate(names) if name in self._texts]
            texts = (self.column(names[at], values_of(columns[at]), lines) for at in used)
            if used:
                return _as_one_text([column for each in texts for column in each.values()])
        rows = []
        for line, row in zip(lines, rows_of(names, columns), strict=True):
            try:
                rows.append(self.row(row))
            except (TypeError, ValueError) as error:
                kind = TypeError if isinstance(error, TypeError) else ValueError
                raise kind(f"row {line}: {error}") from None
        return None, [rows]

    def read_columns(self, names: list[Any], columns: list[Any]) -> Columns:
        """A batch whose kinds have read it already, so that no cell needs a second look."""
        used: dict[Hashable, Any] = {}
        for key, cells in zip(names, columns, strict=True):
            name, role, levels = self._uses.get(key) or self._use(key)
            if role == "datetime":
                used |= self._dated_columns(name, cells)
            elif type(cells) is list and self._is_quoted(name):
                used |= self.column(name, cells, range(len(cells)))
            elif role != "ignored":
                if role == "categorical" and type(cells) is not list:  # as CategoricalNB has them
                    values = cells.tolist()
                    texts = {value: number_text(value) for value in set(values) if value == value}
                    cells = list(map(texts.get, values))
                used[name] = cells if levels is None else _respelled(cells, levels)
                if role == "categorical" and self._is_open(name):
                    used |= self._times_among(name, used[name])
        roles = {role for _, role, _ in self._uses.values()} if self._bags else set()
        if "text" in roles:
            return _as_one_text(list(used.values()))
        if "counts" in roles and len(used) == 1:
            return None, list(used.values())
        if roles & {"counts", "categorical"}:
            return None, [as_counts(list(used), list(used.values()))]
        return list(used), list(used.values())

    def _dated_columns(self, name: Hashable, cells: list[Any]) -> dict[Hashable, list[Any]]:
        features_of = self._time_features(name)
        return spread(cells, lambda cell: features_of(read_time(cell)))

    def _times_among(self, name: Hashable, levels: list[Any]) -> dict[Hashable, list[Any]]:
        if not any(type(each) is str and may_be_time(each) and time_in(each) for each in {*levels}):
            return {}
        features_of = self._time_features(name)
        return spread(levels, lambda level: self._with_time(name, level, features_of))

    def _use(self, key: Hashable) -> tuple[Hashable, str | None, Spellings | None]:
        """A file's column: the model's name and role for it, and its own spellings if they differ.

        A model trained from Python may know 1 or True, where a file can only say "1" or "true".
        """
        model = self._model()
        if self._bags and not self._uses:
            tokens = insight.levels(model, None, 1)
            self._tokens = {str(token): token for token in tokens if not isinstance(token, str)}
        name = self._own_name(key)
        role, levels = self.role(name), None
        if self._bags:
            name = self._tokens.get(name, name) if role == "numeric" else name
        elif role == "categorical":
            own = Spellings(insight.levels(model, name, 1), self._schema.fold_spelling)
            levels = own if any(text != level for text, level in own.items()) else None
        self._uses[key] = name, role, levels
        return name, role, levels

    def _numbers(self, name: Hashable, values: Any, lines: Any) -> dict[Hashable, Any]:
        """As `column`, for an array of doubles."""
        if self.only_dates:
            return {name: values}
        name = self._own_name(name)
        if (role := self.role(name)) in (None, "numeric", "as it is"):
            if role is None:
                self._decide(name, False)
            for code in self._codes(name):
                if (found := values == code).any():
                    values = values.copy()
                    values[found] = float("nan")
            return {name: values}
        return {} if role == "ignored" else self.column(name, values.tolist(), lines)

    # What the gate calls.

    def _forget(self) -> None:
        names = [feature["name"] for feature in insight.describe(self._model())]
        self._levels = {name: self._levels[name] for name in names if name in self._levels}
        self._parents = parents_of(self._columns)
        self._ruled: set[Hashable] = set()
        self._dated: dict[Hashable, TimeFeatures] = {}  # levels among which a time has come
        self._timeless: dict[Hashable, dict[str, None]] = {}  # levels that only look like times
        self.only_dates = self.partial and not (
            self._columns
            or self._model()._quoted
            or "datetime" in named_kinds(self._model()).values()
            or any(map(dates.is_date_part, names))
        )

    def _read_label(self, y: Any) -> Any:
        text, labels = text_of(y), self.labels()
        if text is None or text in labels:
            return y if text is None else labels[text]
        kind = self._kind(self._schema.target or "y", "categorical")
        kind.is_label = True
        if (level := kind.read(text)) is None:
            return None
        if level not in labels and self._model().classes is None and len(labels) < REMEMBERED:
            kind.know(map(label_text, self._classes[self._compared :]))
            self._compared = len(self._classes)
            kind.compare(level)
        return labels[level]

    def _read_bag(self, x: Any) -> Any:
        if not isinstance(x, Mapping):
            return x
        if len(self._texts) == 1 and type(text := x.get(self._texts[0])) is str:
            return self._kind(self._texts[0], "text").read(text) or ""
        if (
            self._texts
            and not (self._events or x.keys() <= self._columns.keys())
            and _all_numbers(x)
        ):
            return x  # A program's own counts of tokens.
        row = self.values(x if type(x) is dict else dict(x))
        if self._texts:
            if row and row.keys().isdisjoint(self._texts):
                self._listener.tell(f"a row has none of the text features {self._texts}")
            return one_text(map(row.get, self._texts))
        if str not in set(map(type, row.values())):
            return row
        for name, value in row.items():
            if type(value) is not str and value is not None:
                raise TypeError(
                    f"feature {name!r} is a count, in a row that also holds text: "
                    "this model takes one or the other, unless those to use are named as text"
                )
        return one_text(row.values())

    def _read_value(self, row: dict[Hashable, Any], key: Hashable, value: Any) -> None:
        """Put what a value stands for into `row`: nothing, one feature, or several."""
        if (features_of := self._dated.get(key)) and type(value) is str and time_in(value):
            row.update(self._with_time(key, value, features_of))
            return
        name = self._own_name(key)
        role = self.role(name)
        if role is None and not is_absent(value) and name not in (self._decided or ()):
            value = self._guess(name, value)
        is_quoted = self._is_quoted(name)
        if name is key and name not in self._ruled:
            self._make_rule(name, role)
        if isinstance(value, Mapping) and self._is_record(name, role, value):
            row.update(self.values(flatten({name: value}, self._stays_whole)))
        elif role == "ignored":
            pass
        elif is_absent(value):
            if role != "datetime":
                row[name] = None
        elif is_quoted:
            self._read_quoted(row, name, value)
        elif role == "datetime" or (role is None and self._starts_dates(value)):
            self.only_dates = False  # From now on, its strings are dates too.
            if (moment := self._kind(name, "datetime").read(value)) is not None:
                row.update(self._time_features(name)(moment))
        elif time_in(value) and self._is_open(name, role):
            row.update(self._with_time(name, value, features_of := self._time_features(name)))
            if name is key and name in self._ruled:
                self._dated[name] = features_of
        elif role == "categorical":
            level = self._level(name, value)
            if not self._bags:
                row[name] = level
            elif level is not None:
                row[level_token(name, str(level))] = 1
        elif role == "counts" and self._bags and isinstance(value, Mapping):
            row.update(value)
        elif role == "numeric" or (self._unquotes(name) and self._holds_number(value)):
            row[name] = self._number(name, value)
        elif role in ("text", "vector"):
            row[name] = self._kind(name, role).read(value)
        else:
            row[name] = value if role or self.partial else self._first_value(name, value)
            timeless = self._timeless.get(name)
            if timeless is not None and type(value) is str and len(timeless) < REMEMBERED:
                timeless[value] = None

    # Numbers in quotes.

    def _guess(self, name: Hashable, value: Any) -> Any:
        """Let the first value of a feature decide. What may be a missing number is None."""
        if self._events or not self._is_open(name):  # The model's own reader sees an event later.
            return value
        if isinstance(value, str) and self._may_be_missing(value):
            return None
        if type(value) is float and self._model()._option("tenant") is not None:
            return value  # A tenant's row is read twice, so it may have been in quotes.
        self._decide(name, is_quoted_number(value) and not is_code(value))
        return value

    def _decide(self, name: Hashable, is_quoted: bool) -> None:
        """The model's note counts once the feature is learned, and each reading renews it."""
        model = self._model()
        if is_quoted:
            if len(model._quoted) > 2 * model.max_features:
                model._quoted.intersection_update(one["name"] for one in insight.describe(model))
            model._quoted.add(name)
            self.only_dates = False
        else:
            model._quoted.discard(name)
        if self._decided is not None:
            self._decided[name] = is_quoted

    def _is_quoted(self, name: Hashable) -> bool:
        """Whether a feature is numeric, or is about to be, only by a guess."""
        model, column = self._model(), self._columns.get(name)
        if name not in model._quoted or (column and column.reason == AS_ASKED):
            return False
        role = role_of(model, name, column)
        return role == "numeric" or (role is None and not self._events)

    def _unquotes(self, name: Hashable) -> bool:
        """Whether a numeric feature takes numbers in quotes, though no schema lists it."""
        model = self._model()
        is_unlisted = model.tags.infers and name not in self._columns
        return is_unlisted and role_of(model, name, None) == "numeric"

    def _holds_number(self, value: Any) -> bool:
        """Whether a string is a number, or a missing one."""
        return isinstance(value, str) and (
            self._missing.as_number(value) or is_quoted_number(value)
        )

    def _read_quoted(self, row: dict[Hashable, Any], name: Hashable, value: Any) -> None:
        is_typed = type(value) is not bool and isinstance(value, Real | Decimal)
        is_number = is_typed or self._holds_number(value)
        if is_number:
            row[name] = self._number(name, value)
        if not is_number or (isinstance(value, str) and is_code(value)):
            self._read_value(row, f"{name}{OTHER}", value)

    # Columns.

    def _own_name(self, key: Hashable) -> Hashable:
        if self.partial or not isinstance(key, str) or key in self._columns:
            return key
        name = self._names.get(name_key(key), key)
        known = self._knows(None, key) if self._bags else self._knows(key)
        return key if known else name

    def _make_rule(self, name: Hashable, role: str | None) -> None:
        if role is None and name in (self._decided or ()) and self.partial:
            role = "as it is"
        if role is None and not self._bags:
            return
        rule = Rule()
        if self._is_quoted(name) or self._unquotes(name):
            rule.numbers, rule.codes, rule.text = True, self._codes(name) or None, 1
        elif role in ("numeric", None):
            rule.numbers, rule.codes = True, self._codes(name) or None
        elif role == "categorical" and dates.is_date_part(name):
            rule.anything, rule.text = True, 1
        elif role == "categorical" and not self._bags:
            rule.levels, rule.text = self._levels_of(name).quick, self._missing.longest + 1
        elif role == "text":
            rule.text = self._missing.longest + 1
        elif role == "ignored":
            rule.ignored = name not in self._parents
        elif role == "as it is" and self._is_open(name, role):
            rule.anything, rule.levels = True, self._timeless.setdefault(name, {})
        else:
            rule.anything = role != "datetime" and not self._bags
            rule.text = rule.anything and role != "vector"
        if len(self._ruled) < 20 * REMEMBERED:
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
        return role == "counts" or (role == "ignored" and name not in self._parents)

    def _codes(self, name: Hashable) -> set[float]:
        column = self._columns.get(name)
        if self._missing.given is None or (column is None and self._bags):
            return set()
        codes: set[float] = self._kind(name, "numeric").codes()
        return codes

    def _kind(self, name: Hashable, role: str) -> Any:
        """The reader of a column's values as this kind."""
        if (kind := self._kinds.get((name, role))) is None:
            kind = self._new_kind(name, role)
            if len(self._kinds) < REMEMBERED:
                self._kinds[name, role] = kind
        return kind

    def _new_kind(self, name: Hashable, role: str) -> Any:
        column = self._columns.get(name) or Column(name, role, AS_ASKED * (role != "numeric"))
        kind = KINDS[role](column, self._missing, self._listener.tell)
        if isinstance(kind, Categorical):
            kind.folding = self._schema.fold_spelling
        return kind

    def _levels_of(self, name: Hashable) -> _Levels:
        if name not in self._levels:
            known = insight.levels(self._model(), name, 1)
            self._levels[name] = _Levels(self._new_kind(name, "categorical"), known)
        return self._levels[name]

    # Values. None of these is given an absent one.

    def _first_value(self, name: Hashable, value: Any) -> Any:
        """A value that will decide its feature's kind, if it is learned."""
        if self._bags:
            return self._kind(name, "text").read(value) if isinstance(value, str) else value
        if isinstance(value, str | bool) or type(value).__name__ == "bool":
            word = self._kind(name, "categorical").read(str(text_of(value)))
            if word and self._events and not (is_quoted_number(word) and self._is_open(name)):
                self._listener.check_levels(self._model(), name, [word], 1, at_once=True)
            return None if word and self._may_be_missing(word) else word
        return self._number(name, value)

    def _may_be_missing(self, text: str) -> bool:
        """A dash is no level until its feature is known to have levels."""
        return self._missing.as_word(text) or (not text.isalpha() and self._missing.as_number(text))

    def _level(self, name: Hashable, value: Any) -> Any:
        knows, levels = self._knows, self._levels_of(name)
        if dates.is_date_part(name):
            return value
        if type(value) is str and self._is_text(name):
            return self._kind(name, "text").read(value)
        known = type(value) is str and knows(name, value)
        level = value if known else self._other_level(name, value, levels)
        if type(value) not in (str, int, bool) or level is None or len(levels.quick) >= REMEMBERED:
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
        if (cell := cell_of(value)) is None:
            return value
        if (word := cell if knows(name, cell) else levels.kind.read(cell)) is None:
            return None
        for spelling in (word, *equivalents(word)):
            if knows(name, spelling):
                return spelling
        if (level := levels.own[word]) == word and not knows(f"{name}{WORDS}"):
            levels.kind.compare(word)  # Words would make up for a spelling.
        return level

    def _number(self, name: Hashable, value: Any) -> Any:
        needs_reading = isinstance(value, str) or self._codes(name) or seconds_in(value) is not None
        return self._kind(name, "numeric").read(value) if needs_reading else value

    def _is_open(self, name: Hashable, role: str | None = "categorical") -> bool:
        """Whether a feature holds levels only because nobody has said what it holds."""
        model = self._model()
        if role == "as it is":
            role = role_of(model, name, None)
        return role in (None, "categorical") and is_open(model, name, self._columns.get(name))

    def _with_time(
        self, name: Hashable, value: Any, features_of: TimeFeatures
    ) -> dict[Hashable, Any]:
        """A level, with the features of its date or duration. A level that is known stays."""
        if (found := time_in(value)) is None:
            return {name: value}
        level = value if isinstance(value, str) and self._knows(name, value) else found[1]
        return {name: level, **features_of(found[0])}

    def _time_features(self, name: Hashable) -> TimeFeatures:
        with_seconds = is_open(self._model(), name, self._columns.get(name))
        return partial(dates.features_of, name, with_seconds=with_seconds)

    def _starts_dates(self, value: Any) -> bool:
        return self._model().tags.infers and (
            dates.is_date(value)
            or seconds_in(value) is not None
            or (not self.partial and isinstance(value, str) and bool(dates.read_iso(value.strip())))
        )

    def _knows(self, name: Hashable, level: Hashable = None) -> bool:
        return insight.knows(self._model(), name, level)


def _all_numbers(values: Mapping[Any, Any]) -> bool:
    kinds = set(map(type, values.values())) - {int, float, type(None)}
    return all(issubclass(kind, Real) for kind in kinds)


def _respelled(column: list[Any], levels: Spellings) -> list[Any]:
    return [None if text is None else levels[text] for text in column]


def _as_one_text(columns: list[Any]) -> Columns:
    if len(columns) == 1:
        return None, [[text or "" for text in columns[0]]]
    return None, [list(map(one_text, zip(*columns, strict=True)))]
