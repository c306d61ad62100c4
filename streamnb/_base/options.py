"""The valid values of every model option. Each check returns the value to keep."""

from __future__ import annotations

import reprlib
from collections.abc import Callable, Hashable, Iterable, Mapping, Set
from functools import partial
from numbers import Integral, Real
from typing import Any, Literal

from .._core.adaptive.model import ORDERS
from .._core.engine.context import UNKNOWN_RULES
from .._encoding import option as encoding
from .._schema.kinds import NAMED
from .._schema.spellings import listed
from .._tokenizer import Tokenizer
from .diagnostics import nearest

Priors = Mapping[Any, float] | Literal["uniform"] | None
Order = Literal["auto", "time", "none"]
Unknown = Literal["ignore", "smooth", "reserve", "grow"]

MAX_BYTES = 2**30
MAX_CLASSES = 10_000
MAX_FEATURES = 100_000
MAX_TENANT_BYTES = 2**22
MAX_TOKEN_LENGTH = 4096
_VIEWS = 4  # of a string, which share the vocabulary
LIMITS = frozenset(
    {"max_bytes", "max_classes", "max_features", "max_tenant_bytes", "max_token_length"}
)


def check(name: str, value: Any) -> Any:
    """Raise TypeError or ValueError, naming the option and its range, unless `value` is valid."""
    return _CHECKS[name](name, value)


def check_decision(options: Mapping[str, Any]) -> None:
    """Raise ValueError unless `positive` and `threshold` suit each other and `classes`."""
    if "positive" not in options:  # Then `threshold` is for every label.
        if 0 < (options["max_vocabulary"] or 0) < _VIEWS:
            raise ValueError(f"max_vocabulary must be at least {_VIEWS} for this model")
        return
    positive, classes = options["positive"], options["classes"]
    if isinstance(options["threshold"], dict):
        raise TypeError("threshold must be a number from 0 to 1: only MultiLabelNB has one a label")
    if positive is None and options["threshold"] is not None:
        raise ValueError(
            "threshold needs positive, the class that it applies to: set positive first, and "
            "clear threshold first"
        )
    if positive is not None and classes is not None and positive not in classes:
        raise ValueError(
            f"positive is {reprlib.repr(positive)}, which is not one of the classes "
            f"{reprlib.repr(classes)}"
        )


def relabelled(
    options: Mapping[str, Any], learned: list[Hashable], old: Hashable, new: Hashable
) -> dict[str, Any]:
    """The options that name classes, once `old` is called `new`; or is dropped, if that is None."""
    positive, classes, priors = options.get("positive"), options["classes"], options.get("priors")
    known = [*learned, *(classes or ()), *(priors if isinstance(priors, dict) else ())]
    if old not in known:
        close = nearest(old, known)
        hint = f". Is it {close!r}?" if close else f"; it has {listed(learned, 8) or 'none'}"
        raise ValueError(f"the model has no class {old!r:.99}{hint}")
    if new is None and positive == old and options["threshold"] is not None:
        raise ValueError(
            f"cannot drop {old!r:.99}, since the threshold applies to it: first make another class "
            "the positive one, or clear the threshold"
        )
    changes: dict[str, Any] = (
        {} if positive is None else {"positive": new if positive == old else positive}
    )
    if isinstance(thresholds := options["threshold"], dict) and old in thresholds:
        moved = {} if new is None else {new: thresholds[old]}
        changes["threshold"] = moved | {y: p for y, p in thresholds.items() if y != old}
    if classes is not None:
        labels = [new if label == old else label for label in classes]
        changes["classes"] = [label for label in dict.fromkeys(labels) if label is not None] or None
    if isinstance(priors, dict):
        shares: dict[Hashable, float] = {}
        for label, share in priors.items():
            if (label := new if label == old else label) is not None:
                shares[label] = shares.get(label, 0) + share
        changes["priors"] = shares or None
    return {name: check(name, value) for name, value in changes.items()}


def _number(name: str, value: Any, low: float = 0, high: float = 1e30) -> float:
    problem = f"{name} must be a number from {low:g} to {high:g}, got {reprlib.repr(value)}"
    if not isinstance(value, Real) or isinstance(value, bool):
        raise TypeError(problem)
    number: Any = value
    if not low <= number <= high:
        raise ValueError(problem)
    return int(number) if isinstance(value, Integral) else float(number)


def _size(name: str, value: Any) -> int:
    if not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number from 1, got {reprlib.repr(value)}")
    return int(_number(name, value, 1, 1e9))


def _optional(checker: Callable[[str, Any], Any]) -> Callable[[str, Any], Any]:
    return lambda name, value: None if value is None else checker(name, value)


def _choice(name: str, value: Any, choices: Iterable[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}; got {reprlib.repr(value)}")
    return str(value)


def _priors(name: str, value: Any) -> Any:
    if isinstance(value, str) and value == "uniform":
        return "uniform"
    if not isinstance(value, Mapping):
        raise (ValueError if isinstance(value, str) else TypeError)(
            f"{name} must be None, 'uniform' or a mapping of labels to weights, "
            f"got {reprlib.repr(value)}"
        )
    priors = {label: _number(f"{name}[{label!r}]", share) for label, share in value.items()}
    if not any(priors.values()):
        raise ValueError(f"{name} must give some class a weight above 0")
    return priors


def _threshold(name: str, value: Any) -> Any:
    if isinstance(value, Mapping):
        return {label: _number(f"{name}[{label!r}]", p, high=1) for label, p in value.items()}
    return _number(name, value, high=1)


def _kinds(name: str, value: Any) -> dict[Hashable, str]:
    if not isinstance(value, Mapping):
        raise TypeError(f"{name} must map features to kinds, got {reprlib.repr(value)}")
    return {key: _choice(f"{name}[{key!r}]", kind, NAMED) for key, kind in value.items()}


def _distinct(name: str, value: Any, item: str) -> list[Hashable]:
    if isinstance(value, str | bytes) or not isinstance(value, Iterable):
        raise TypeError(f"{name} must be a collection of {item}s, got {reprlib.repr(value)}")
    # A set's order changes from run to run, and seeded sampling must not.
    items = sorted(value, key=repr) if isinstance(value, Set) else list(value)
    items = [each.item() if type(each).__module__ == "numpy" else each for each in items]
    if not items:
        raise ValueError(f"{name} must list at least one {item}")
    if not all(isinstance(each, Hashable) for each in items):
        raise TypeError(f"{name} must list hashable {item}s")
    return list(dict.fromkeys(items))


def _label(name: str, value: Any) -> Hashable:
    if not isinstance(value, Hashable):
        raise TypeError(f"{name} must be one label, got {reprlib.repr(value)}")
    return _distinct(name, [value], "label")[0]


def _feature(name: str, value: Any) -> Hashable:
    if not isinstance(value, str | int) or isinstance(value, bool):
        raise TypeError(f"{name} must be the name of a feature, got {reprlib.repr(value)}")
    return value


def _flag(name: str, value: Any) -> bool:
    if value not in (True, False):
        raise TypeError(f"{name} must be True or False, got {reprlib.repr(value)}")
    return bool(value)


def _tokenizer(name: str, value: Any) -> Any:
    if not callable(value) or value is Tokenizer:
        raise TypeError(f"{name} must be a Tokenizer or a function of text, got {value!r}")
    return value


_CHECKS: dict[str, Callable[[str, Any], Any]] = {
    "alpha": _number,
    "classes": _optional(partial(_distinct, item="label")),
    "encoder": _optional(encoding.checked),
    "half_life": _optional(partial(_number, low=1e-3, high=1e15)),
    "kinds": _optional(_kinds),
    "label_delay": partial(_number, high=1e9),
    "max_bytes": partial(_number, low=1, high=1e18),
    "max_classes": _size,
    "max_features": _size,
    "max_tenant_bytes": partial(_number, low=1000, high=1e10),
    "max_token_length": _size,
    "max_vocabulary": _optional(_size),
    "pool": _flag,
    "positive": _optional(_label),
    "order": partial(_choice, choices=ORDERS),
    "priors": _optional(_priors),
    "tenant": _optional(_feature),
    "threshold": _optional(_threshold),
    "tokenizer": _optional(_tokenizer),
    "true_threshold": partial(_number, low=-1e100, high=1e100),
    "unknown": partial(_choice, choices=UNKNOWN_RULES),
    "var_smoothing": _number,
    "vocabulary": _optional(partial(_distinct, item="token")),
}
