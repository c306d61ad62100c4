"""The flags of `streamnb replay` and `evaluate`, and which of them go together."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import click

from .._messages import flag
from ..evaluation.arrivals import Arrivals
from ..evaluation.driver import Protocol
from ..evaluation.goals import GOALS, Goal
from ..evaluation.results import DEFAULT_WINDOW
from ..evaluation.timing import Duration, Timing
from ._deciding import DECISION_FLAGS
from ._models import Number
from ._outputs import check_outputs
from ._saved import checkpoints_among

_LATE = ("delay", "delay_column")
_ROW_BY_ROW = ("rival", "ask", "holdout", "drift", "predictions", "curve", "report")
_CLUSTER = ("workers", "scheduler")
_SCORING = (
    *_ROW_BY_ROW,
    *_CLUSTER,
    "load",
    "save",
    "window",
    "warm_up",
    "json",
    "positive",
    "threshold",
    *GOALS,
)
_CONFLICTS = [
    (["delay"], ["delay_column"], "each says how late labels are"),
    *(([a], [b], "each settles the threshold") for a, b in combinations(["threshold", *GOALS], 2)),
    (["workers"], ["scheduler"], "each chooses a cluster"),
    (["shuffle"], ["time"], "shuffled rows have no time order"),
    (["holdout"], [*_LATE, "warm_up"], "the held-out rows are scored by a finished model"),
    (["ask"], ["warm_up"], "a warm-up learns every label: train a model, and --load it"),
    (["events"], _SCORING, "events are printed without running a model"),
    (_CLUSTER, [*_ROW_BY_ROW, *_LATE, "shuffle", "rate"], "that needs one pass in one process"),
]
_NEEDS = {"time": _LATE, "time_format": ("time",), "every": ("curve",)}


@dataclass(frozen=True)
class Settings:
    """Each flag's value, which is None, False or empty if it was not given."""

    rival: tuple[str, ...] = ()
    load: str | None = None
    save: str | None = None
    window: int | None = None
    warm_up: int | None = None
    delay: Duration | None = None
    delay_column: str | None = None
    time: str | None = None
    time_format: str | None = None
    shuffle: int | None = None
    holdout: float | None = None
    ask: float | None = None
    drift: bool = False
    json: bool = False
    predictions: str | None = None
    curve: str | None = None
    every: int | None = None
    report: str | None = None
    rate: float | None = None
    events: bool = False
    workers: int | None = None
    scheduler: str | None = None
    positive: str | None = None
    threshold: float | None = None
    min_precision: float | None = None
    min_recall: float | None = None
    miss_cost: float | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value == "":  # Such as an unset shell variable, which must not mean "no flag".
                raise click.UsageError(f"{flag(name)} is empty")
        for these, those, reason in _CONFLICTS:
            if (one := self._first_given(*these)) and (other := self._first_given(*those)):
                raise click.UsageError(f"{one} cannot be used with {other}: {reason}")
        for name, needed in _NEEDS.items():
            if self._first_given(name) and not self._first_given(*needed):
                raise click.UsageError(f"{flag(name)} needs {' or '.join(map(flag, needed))}")
        if self.delay and not self.time and (self.delay.has_unit or self.delay.amount % 1):
            raise click.UsageError(
                "--delay is a whole number of rows, unless --time names a column"
            )

    @property
    def timing_columns(self) -> list[str]:
        return [name for name in (self.time, self.delay_column) if name]

    @property
    def goal(self) -> Goal | None:
        given = (Goal(name, getattr(self, name)) for name in GOALS if getattr(self, name))
        return next(given, None)

    def timing(self, date_order: str | None) -> Timing | None:
        if not self.timing_columns:
            return None
        return Timing(self.delay, self.time, self.delay_column, self.time_format, date_order)

    def arrivals(self) -> Arrivals | None:
        if self.delay and self.delay.amount:
            return Arrivals(self.delay.amount, in_rows=not self.time)
        return Arrivals() if self.delay_column else None

    def protocol(self, *, frozen: bool = False) -> Protocol:
        return Protocol(
            self.window or DEFAULT_WINDOW,
            self.warm_up or 0,
            self.arrivals(),
            self.shuffle,
            self.holdout,
            self.rate,
            frozen,
            self.goal,
            drift=self.drift or bool(self.report),
            for_report=bool(self.report),
            interruptible=True,
            ask=self.ask,
        )

    def check_outputs(self, files: Sequence[str], model: str | None) -> None:
        outputs = {flag(name): getattr(self, name) for name in ("predictions", "curve", "report")}
        states = checkpoints_among(model) if model else []
        check_outputs({"--save": self.save, **outputs}, [*files, *states])
        check_outputs(outputs, filter(None, [model]))  # Only --save may replace the model.

    def described(self) -> str:
        """The settings that a reader of the scores must know of, in sentences."""
        sentences = []
        if self.shuffle is not None:
            sentences.append(f"The rows were shuffled with seed {self.shuffle}.")
        if self.delay:
            amount = f"{self.delay.text} by {self.time}" if self.time else f"{self.delay.text} rows"
            sentences.append(f"Labels were delayed {amount}.")
        if self.delay_column:
            sentences.append(f"Labels were delayed as {self.delay_column} says.")
        if self.ask:
            sentences.append(f"Each model learned the {100 * self.ask:g}% of labels that it chose.")
        if self.load:
            sentences.append("The model was trained before this run.")
        return " ".join(sentences)

    def _first_given(self, *names: str) -> str | None:
        for name in names:
            value = getattr(self, name)
            if value is not None and value is not False and value != ():
                return flag(name)
        return None


def replay_options(*names: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Add these flags, or all. The command receives them by the names of `Settings`' fields."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        for name in reversed(names or list(_FLAGS)):
            function = click.option(flag(name), **_FLAGS[name])(function)
        return function

    return decorate


def _duration(ctx: click.Context, param: click.Parameter, text: str | None) -> Duration | None:
    try:
        return None if text is None else Duration.parse(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from error


def _value(metavar: str, help: str, **settings: Any) -> dict[str, Any]:
    return {"metavar": metavar, "help": help, **settings}


def _switch(help: str) -> dict[str, Any]:
    return {"is_flag": True, "help": help}


_COUNT = click.IntRange(min=1)
_SHARE = Number(0, 1, min_open=True)
_FLAGS = {
    "rival": _value("PATH", "Also score this river classifier. Repeatable.", multiple=True),
    "load": _value("MODEL", "Continue from a saved model or a consumer's state."),
    "save": _value("MODEL", "Save the model at the end, or on Ctrl-C."),
    "window": _value(
        "ROWS", f"Also score the latest rows; {DEFAULT_WINDOW} by default.", type=_COUNT
    ),
    "warm_up": _value("ROWS", "Learn the first rows unscored.", type=click.IntRange(min=0)),
    "delay": _value(
        "N", "Labels arrive this many rows late or, with --time, after 2h, say.", callback=_duration
    ),
    "delay_column": _value("COL", "Take each row's delay from this column."),
    "time": _value("COL", "Measure delays by this column of numbers or dates."),
    "time_format": _value("FORMAT", "Read --time with this strptime pattern."),
    "shuffle": _value(
        "SEED", "Replay in a random order, from memory.", type=click.IntRange(0, 2**32 - 1)
    ),
    "holdout": _value(
        "FRACTION",
        "Train first, then test on this share of the rows.",
        type=Number(0, 1, min_open=True, max_open=True),
    ),
    "ask": _value("SHARE", "Learn only this share of the labels, as a consumer asks.", type=_SHARE),
    **DECISION_FLAGS,
    "min_precision": _value(
        "P", "Choose the threshold with the most recall at this precision.", type=_SHARE
    ),
    "min_recall": _value(
        "R", "Choose the threshold with the most precision at this recall.", type=_SHARE
    ),
    "miss_cost": _value(
        "C",
        "Choose the cheapest threshold, if a miss costs this many false alarms.",
        type=Number(0, 1e15, min_open=True),
    ),
    "drift": _switch("List the rows at which the error rate changes."),
    "json": _switch("Print the results as one JSON object."),
    "predictions": _value("OUT.csv", "Write each scored row's prediction."),
    "curve": _value("OUT.csv", "Write the scores as they develop."),
    "every": _value("ROWS", "Rows between lines of --curve; the window by default.", type=_COUNT),
    "report": _value("OUT.html", "Write a report with charts, as one offline file."),
    "rate": _value("ROWS", "Replay at most this many rows a second.", type=Number(1e-6)),
    "events": _switch("Print the rows as events for `streamnb consume`, and score nothing."),
    "workers": _value("N", "Replay exactly, on this many local Dask workers.", type=_COUNT),
    "scheduler": _value("ADDRESS", "Replay exactly, on this Dask cluster."),
}
