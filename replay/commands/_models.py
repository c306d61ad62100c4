"""The --model flag and the model option flags, shared by every command that builds a model."""

from __future__ import annotations

import csv
import functools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TextIO

import click

from streamnb._models.registry import DEFAULT_MODEL, MODELS, MULTILABEL
from streamnb._schema.kinds import NAMED
from streamnb._schema.roles import to_be_named
from streamnb._schema.schema import Schema
from streamnb._schema.spellings import fold, tidy

from ..reading import Options

_TOKENIZER_OPTIONS = ("lowercase", "word_ngrams", "char_ngrams")


@dataclass(frozen=True)
class ModelChoice:
    """What the user asked for. `given` and `options` hold only what was on the command line."""

    given: tuple[str, ...]
    options: dict[str, Any]
    alphas: tuple[float, ...]

    @property
    def names(self) -> tuple[str, ...]:
        """The models named, or else the default one."""

        return self.given or (DEFAULT_MODEL,)

    def reading(self, options: Options, loaded: Any = None) -> Options:
        """The reading options that suit the models. With none named, the file chooses."""
        names = self.given if loaded is None else [loaded.tags.name]
        by_kind = {MODELS[name].tags.multilabel: name for name in names}
        if False in by_kind and (True in by_kind or options.label_separator is not None):
            other = "--model multilabel" if True in by_kind else "--label-separator"
            raise click.UsageError(
                f"the {by_kind[False]} model takes one label a row, so {other} cannot go with it"
            )
        return replace(options, multilabel=next(iter(by_kind), None))

    def suiting(self, schema: Schema) -> ModelChoice:
        return replace(self, given=(MULTILABEL,)) if schema.multilabel else self

    def build(self, kinds: Mapping[str, str] | None = None, name: str | None = None) -> Any:
        """A new model, the first named unless `name` is given, for columns named as these kinds.

        An option must mean something for at least one of the models chosen.
        """
        name = name or self.names[0]
        self.check(*{name, *self.given})
        if self.options.get("pool") and "tenant" not in self.options:
            raise click.UsageError("--pool needs --tenant, the column that says whose row it is")
        accepted = MODELS[name].tags.options
        options = {key: value for key, value in self.options.items() if key in accepted}
        if "kinds" in accepted:
            options["kinds"] = (
                to_be_named(Schema().with_kinds(kinds or {}).columns) | options.get("kinds", {})
                or None
            )
        try:
            return MODELS[name](**options)
        except (TypeError, ValueError) as error:
            raise click.UsageError(str(error)) from error

    def check(self, *names: str, reason: str = "") -> None:
        """Refuse an option that none of these models takes."""

        for option in self.options:
            if not any(MODELS[name].tags.takes(option) for name in names):
                takers = ", ".join(name for name in MODELS if MODELS[name].tags.takes(option))
                raise click.UsageError(
                    f"{_flag(option)} means nothing for --model {' or '.join(sorted(names))}"
                    f"{reason}; it applies to: {takers}"
                )

    def check_columns(self, kinds: Mapping[str, str]) -> None:
        """Refuse a --kinds that names no column of a table, or does not suit how it is read."""
        for column, kind in self.options.get("kinds", {}).items():
            if column not in kinds:
                raise click.UsageError(f"--kinds names {column!r}, which is not a feature column")
            if (needed := NAMED[kind]).name in (kinds[column], "ignored"):
                continue
            if needed.keyword is None:
                raise click.UsageError(f"--kinds: a cell of a table cannot hold the kind {kind}")
            raise click.UsageError(
                f"{column!r} is read as {kinds[column]}: to make it {kind}, "
                f"add --{needed.keyword} {column!r}"
            )

    def apply_to_loaded(self, model: Any) -> None:
        """Set the options that apply only when predicting, and refuse to change any other."""
        tunable = {
            name: value for name, value in self.options.items() if name in model.tags.tunable
        }
        self.check(model.tags.name)
        for name, value in tunable.items():
            setattr(model, name, value)
        self.check_loaded(model)

    def check_loaded(self, model: Any) -> None:
        """Refuse a flag that contradicts a saved model, whose options are fixed."""
        name = model.tags.name
        if self.given not in ((), (name,)):
            raise click.UsageError(
                f"the saved model is {name}, so --model {', '.join(self.given)} cannot apply"
            )
        self.check(name)
        for option, value in self.options.items():
            saved = getattr(model, option)
            if option == "encoder":
                continue  # Loading has compared its files.
            if option == "kinds":
                value = {**(saved or {}), **value}
            if value != saved and not (isinstance(value, list) and set(value) == set(saved or ())):
                raise click.UsageError(
                    f"{_flag(option)} differs from the saved model, which has {option}={saved!r}"
                )


def model_options(
    *, several: bool = False, reads_events: bool = False
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Add the flags to a command, which receives them as `models: ModelChoice`.

    With `several`, --model and --alpha may be repeated.
    """
    repeat = " Repeat it to compare several." if several else ""
    sets = (
        ". Sets of labels need multilabel" if reads_events else ", or multilabel for sets of labels"
    )
    flags = [
        click.option(
            "--model",
            type=click.Choice(list(MODELS)),
            multiple=True,
            help=f"The model; adaptive by default{sets}.{repeat}",
        ),
        click.option("--alpha", type=Number(0), multiple=True, help=f"Additive smoothing.{repeat}"),
        *(click.option(_declared(name), name, **settings) for name, settings in _OPTIONS.items()),
        *(
            click.option(f"--{unit}-ngrams", metavar="MIN,MAX", callback=_lengths, help=help)
            for unit, help in [
                ("word", "Lengths of the word sequences used as tokens, such as 1,2."),
                ("char", "Lengths of the character sequences used as tokens, such as 2,3."),
            ]
        ),
        click.option("--lowercase/--no-lowercase", default=None, help="Fold the case of text."),
    ]

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def with_choice(*args: Any, **values: Any) -> Any:
            choice = _take_choice(values, several)
            return function(*args, models=choice, **values)

        return functools.reduce(lambda inner, flag: flag(inner), reversed(flags), with_choice)

    return decorate


class Number(click.FloatRange):
    """A float within a range. Unlike click's, it refuses NaN and infinity."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value!r} is not a finite number.", param, ctx)
        return number

    def _describe_range(self) -> str:
        return "" if self.min is None and self.max is None else super()._describe_range()


def _take_choice(values: dict[str, Any], several: bool) -> ModelChoice:
    names = tuple(dict.fromkeys(values.pop("model")))
    alphas = tuple(dict.fromkeys(values.pop("alpha")))
    if not several and max(len(names), len(alphas)) > 1:
        raise click.UsageError("this command takes one --model and one --alpha")
    options = _take_given(values, *_OPTIONS)
    if "classes" in options and getattr(values.get("reading"), "fold_spelling", False):
        options["classes"] = list(map(fold, options["classes"]))
    if alphas:
        options["alpha"] = alphas[0]
    if tokenizer := _take_given(values, *_TOKENIZER_OPTIONS):
        from streamnb import Tokenizer

        try:
            options["tokenizer"] = Tokenizer(**tokenizer)
        except ValueError as error:
            raise click.UsageError(str(error)) from error
    return ModelChoice(names, options, alphas)


def _take_given(values: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := values.pop(name)) is not None}


def _flag(option: str) -> str:
    if option == "tokenizer":
        return "--word-ngrams, --char-ngrams or --lowercase"
    return "--" + option.replace("_", "-")


def _declared(option: str) -> str:
    return "--pool/--no-pool" if option == "pool" else _flag(option)


def _lengths(ctx: click.Context, param: click.Parameter, text: str | None) -> Any:
    if text is None:
        return None
    shortest, _, longest = text.partition(",")
    try:
        return int(shortest), int(longest or shortest)
    except ValueError:
        raise click.BadParameter(f"expected two lengths such as 1,2, not {text!r}") from None


def _priors(ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]) -> Any:
    if texts == ("uniform",):
        return "uniform"
    return {label: Number(0)(weight, param, ctx) for label, weight in _pairs(texts)} or None


def _classes(ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]) -> Any:
    labels = [tidy(label) for row in csv.reader(texts, skipinitialspace=True) for label in row]
    if texts and not (labels and all(labels)):
        raise click.BadParameter("a label is blank")
    return labels or None


def _kinds(ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]) -> Any:
    return {
        name: click.Choice(list(NAMED))(kind, param, ctx) for name, kind in _pairs(texts)
    } or None


def _pairs(texts: tuple[str, ...]) -> list[tuple[str, str]]:
    pairs = [text.rpartition("=")[::2] for text in texts]
    for name, value in pairs:
        if not name:
            raise click.BadParameter(f"expected NAME=VALUE, not {value!r}")
    return pairs


def _tokens(ctx: click.Context, param: click.Parameter, file: TextIO | None) -> Any:
    try:
        return None if file is None else [token for line in file if (token := line.strip())]
    except UnicodeDecodeError as error:
        raise click.BadParameter("the file is not UTF-8 text") from error


_POSITIVE = click.IntRange(min=1)
_OPTIONS: dict[str, dict[str, Any]] = {
    "classes": {
        "multiple": True,
        "callback": _classes,
        "metavar": "LABEL,...",
        "help": 'Refuse every other label. Write one that holds a comma in "quotes".',
    },
    "tenant": {
        "metavar": "COL",
        "help": "The column that says whose row it is. Each tenant gets a small model of its own, "
        "on top of the shared one.",
    },
    "pool": {
        "default": None,
        "help": "Let the tenants' rows also teach the shared model.",
    },
    "half_life": {
        "type": Number(0, min_open=True),
        "metavar": "ROWS",
        "help": "Halve the weight of old rows every this many rows.",
    },
    "max_vocabulary": {"type": _POSITIVE, "help": "Most tokens or levels kept per feature."},
    "unknown": {
        "type": click.Choice(["ignore", "smooth", "reserve", "grow"]),
        "help": "What a token or level that was never seen does.",
    },
    "priors": {
        "multiple": True,
        "callback": _priors,
        "metavar": "uniform|LABEL=WEIGHT",
        "help": "Fix the class priors. Repeat it for each class.",
    },
    "var_smoothing": {
        "type": Number(0),
        "help": "Share of a feature's overall variance added to each class variance.",
    },
    "kinds": {
        "multiple": True,
        "callback": _kinds,
        "metavar": "NAME=KIND",
        "help": "The likelihood of one feature, such as income=kernel. Repeatable.",
    },
    "vocabulary": {
        "type": click.File(encoding="utf-8-sig"),
        "callback": _tokens,
        "help": "Use only the tokens in this file, one a line.",
    },
    "encoder": {
        "metavar": "NAME_OR_FOLDER",
        "help": "Also read text through this sentence encoder, such as Xenova/all-MiniLM-L6-v2.",
    },
    "true_threshold": {"type": Number(), "help": "A count above this is present (bernoulli)."},
    "order": {
        "type": click.Choice(["auto", "time", "none"]),
        "help": "Rely on the order of the rows: as far as the labels justify it (the default), "
        "always, or never (adaptive).",
    },
    "label_delay": {
        "type": click.IntRange(min=0),
        "metavar": "ROWS",
        "help": "About how many rows pass before a label arrives (adaptive).",
    },
    "max_bytes": {
        "type": _POSITIVE,
        "help": "Refuse a row that would take features times classes past this size (adaptive).",
    },
    "max_classes": {"type": _POSITIVE, "help": "Refuse classes past this many."},
    "max_features": {"type": _POSITIVE, "help": "The most features that a model may have."},
    "max_tenant_bytes": {"type": click.IntRange(1000), "help": "The most that a tenant keeps."},
    "max_token_length": {"type": _POSITIVE, "help": "Refuse tokens longer than this."},
}
