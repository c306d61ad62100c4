"""Fits JSON values to a model, so that 1 and "1" are one label, one level and one number."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from numbers import Integral
from typing import Any

from .events import integer_or_text, label_text, text_of
from .misreads import Misreads

COLUMNS = "event_columns"  # in a model's metadata: {name: "numeric" | "categorical" | ...}

_OTHER_SPELLING = re.compile(r"(-?[0-9]+)\.0+|(True|TRUE|False|FALSE)")
_NUMBER = re.compile(r"\s*[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?\s*")
_MOST_FEATURES_REMEMBERED = 100_000
_ROLES = {"gaussian": "numeric", "kernel": "numeric", "ignore": "ignored"}
_LEFT_OUT_BY_REPLAY = {"gaussian": ("categorical", "text"), "categorical": ("text",)}
_NONE = type(None)
_READY_TYPES: dict[str, tuple[type, ...]] = {
    "numeric": (float, int, _NONE),
    "categorical": (str, _NONE),
    "text": (str, _NONE),
    "counts": (dict, list, _NONE),
    "bernoulli": (set, list, _NONE),
}

log = logging.getLogger(__package__)


class Spellings(dict[str, Hashable]):
    """Maps a text to the value that a model already has for it.

    A model trained from Python may have the label 1, and one trained from a file written by
    pandas "1.0" or "True". A new value is its text, or an integer among integers.
    """

    def __init__(self, known: Iterable[Hashable]) -> None:
        values = list(known)
        self._integers = bool(values) and all(
            isinstance(value, Integral) and not isinstance(value, bool) for value in values
        )
        for value in values:
            self.setdefault(value if type(value) is str else label_text(value), value)
        for value in values:
            if match := _OTHER_SPELLING.fullmatch(str(value)):
                self.setdefault(match[0], value)
                self.setdefault(match[1] or match[2].lower(), value)

    def __missing__(self, text: str) -> Hashable:
        return integer_or_text(text) if self._integers else text

    @property
    def changes_any(self) -> bool:
        return any(text != value for text, value in self.items())


def declared_columns(model: Any) -> dict[Hashable, str]:
    """What the user said of each column, in training from a file or in starting a consumer."""
    columns = model._metadata.get("layout", {}).get("columns", ())
    # A column that was merely empty in the file may have values in events.
    from_file = {c["name"]: c["kind"] for c in columns if c.get("reason") != "empty"}
    unusable = _LEFT_OUT_BY_REPLAY.get(model._name, ())
    from_file |= {name: "ignored" for name, role in from_file.items() if role in unusable}
    return {**from_file, **model._metadata.get(COLUMNS, {})}


def role_of(model: Any, name: str) -> str | None:
    """How events' values of a feature are read, if that is settled."""
    kind = None if model._reads_bags else model._kind(name)
    return _role(kind, declared_columns(model).get(name))


def preparer(model: Any, misreads: Misreads) -> Callable[[Any], Any]:
    """The function from an event's "x" to the row that the model takes."""
    prepare = (BagRows(model) if model._reads_bags else FeatureRows(model, misreads)).prepare
    # Replay reads {"user": {"age": 3}} as the column "user.age". Other objects are counts.
    names = [name for name in declared_columns(model) if isinstance(name, str)]
    parents = {name[:end] for name in names for end, mark in enumerate(name) if mark == "."}
    if not parents:
        return prepare
    return lambda x: prepare(dict(_flattened(x, parents)) if isinstance(x, Mapping) else x)


class FeatureRows:
    """Prepares "x" for a model with named features. Preparing a row again changes nothing."""

    def __init__(self, model: Any, misreads: Misreads) -> None:
        self._model = model
        self._misreads = misreads
        self._declared = declared_columns(model)
        self._ready: dict[Hashable, tuple[type, ...]] = {}  # types that need no conversion
        self._names: dict[Hashable, Hashable] = {}  # JSON keys are text; an array's columns are not
        self._levels: dict[Hashable, Spellings] = {}
        features = {feature["name"]: feature["kind"] for feature in model._describe()}
        for name, kind in features.items():
            if (text := text_of(name)) is not None and text not in features:
                self._names[text] = name
            if kind == "categorical" and (levels := Spellings(model._levels(name))).changes_any:
                self._levels[name] = levels

    def prepare(self, x: Any) -> Any:
        if type(x) is dict:
            ready = self._ready
            for name, value in x.items():
                if type(value) not in ready.get(name, ()):
                    break
            else:
                return x
        elif not isinstance(x, Mapping):
            raise TypeError(f'"x" must be an object of features, not {type(x).__name__}')
        row = {}
        for key, value in x.items():
            if type(value) in self._ready.get(key, ()):
                row[key] = value
                continue
            name = self._names.get(key, key)
            role = self._role(name)
            if role != "ignored":
                row[name] = self._convert(name, role, value)
        return row

    def _role(self, name: Hashable) -> str | None:
        role = _role(self._model._kind(name), self._declared.get(name))
        if (
            role in _READY_TYPES
            and name not in self._levels
            and len(self._ready) < _MOST_FEATURES_REMEMBERED
        ):
            self._ready[name] = _READY_TYPES[role]
        return role

    def _convert(self, name: Hashable, role: str | None, value: Any) -> Any:
        if role == "numeric":
            return _number(name, value)
        if role is None and isinstance(value, str):
            self._misreads.check_first_value(name, value)
        if role in ("categorical", "text") or (role is None and isinstance(value, bool)):
            text = _cell_text(value)
            if text is not None:
                return self._levels[name][text] if name in self._levels else text
        return value


class BagRows:
    """Prepares "x" for a model that takes the whole row as one bag, as replay does for files."""

    def __init__(self, model: Any) -> None:
        self._declared = declared_columns(model)
        self._texts = [name for name, role in self._declared.items() if role == "text"]
        self._warned = False

    def prepare(self, x: Any) -> Any:
        if type(x) is not dict and not isinstance(x, Mapping):
            return x
        if len(self._texts) == 1 and type(text := x.get(self._texts[0])) is str:
            return text
        if self._texts:
            if not self._warned and x and x.keys().isdisjoint(self._texts):
                self._warned = True
                log.warning("a row has none of the text features %s", self._texts)
            return "\n".join([_text(name, x.get(name)) for name in self._texts])
        counts, texts = {}, []
        for name, value in x.items():
            role = self._declared.get(name)
            if value is None or role == "ignored":
                continue
            if role == "categorical":
                if level := _text(name, value):
                    counts[f"{name}={level}"] = 1
            elif role is None and isinstance(value, str):
                texts.append(value)
            else:
                counts[name] = _number(name, value)
        if texts and counts:
            raise TypeError(
                f"feature {next(iter(counts))!r} is a count, in a row that also holds text: "
                "this model takes one or the other (--text names the features to use)"
            )
        return "\n".join(texts) if texts else counts


def _flattened(x: Mapping[Any, Any], parents: set[str]) -> Iterator[tuple[Any, Any]]:
    for name, value in x.items():
        if name in parents and isinstance(value, Mapping):
            yield from _flattened({f"{name}.{key}": item for key, item in value.items()}, parents)
        else:
            yield name, value


def _role(kind: str | None, declared: str | None) -> str | None:
    return declared if kind is None or declared == "ignored" else _ROLES.get(kind, kind)


def _number(name: Hashable, value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if _NUMBER.fullmatch(value):
        return float(value)
    if value.strip():
        raise ValueError(f"feature {name!r} is numeric, but has the value {value[:40]!r}")
    return None


def _cell_text(value: Any) -> str | None:
    """A scalar's text, or the items of a list as words, as replay reads them from a file."""
    if type(value) is not list:
        return text_of(value)
    words = [word for word in map(text_of, value) if word is not None]
    return " ".join(words) if len(words) == len(value) else None


def _text(name: Hashable, value: Any) -> str:
    if type(value) is str:
        return value
    text = _cell_text(value)
    if text is None and value is not None and value == value:
        raise TypeError(f"feature {name!r} must be a string, not {type(value).__name__}")
    return text or ""
