"""Every kind of data through every interface, as CPU time over that of `replay` on its CSV file.

    python benchmarks/doors.py [DOOR ...] [--data NAME ...] [--model NAME ...] [--rows N ...]

A door is chosen by a part of its name. "peers" is the comparison with scikit-learn, and "memory",
which runs only when named, is each format's peak. Commands run in this process, so start-up is left
out: replay.py times that. Each time is the least of a few.
"""

import argparse
import contextlib
import gc
import http.client
import io
import json
import logging
import re
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd
import psutil
from common import DATA, heading, numbers, read, report, stream_path, test_then_train, words
from sklearn import naive_bayes
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction import DictVectorizer
from threadpoolctl import threadpool_limits
from writers import ONLY_FOR, WRITERS

import streamnb
from streamnb.consume import Handler
from streamnb.replay import prequential
from streamnb.replay.cli import main as command_line
from streamnb.sklearn import NaiveBayes

MODELS = {"adaptive": streamnb.AdaptiveNB, "mixed": streamnb.MixedNB}
Work = Callable[[], object]
PEAK = """
import sys, streamnb, streamnb.replay.parallel
streamnb.replay.parallel.train(sys.argv[1], "label", streamnb.MixedNB())
print(next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1])
"""


def public(name: str, rows: int) -> pd.DataFrame:
    frame = pd.read_csv(stream_path(name), dtype={"label": str})
    return frame.iloc[np.arange(rows) % len(frame)].reset_index(drop=True)


def payments(rows: int) -> pd.DataFrame:
    """Synthetic: a whole-number code, a level of many, a phrase and an amount."""
    rng = np.random.default_rng(0)
    terminal, shop = rng.integers(3000, size=rows), rng.integers(500, size=rows)
    columns = {
        "terminal": terminal,
        "customer": [f"c{each}" for each in rng.integers(5000, size=rows)],
        "shop": [f"shop {each % 23} of town{each // 23}" for each in shop],
        "amount": rng.gamma(2, 40, rows).round(2),
        "label": np.where(rng.random(rows) < np.where(terminal % 20, 0.01, 0.6), "fraud", "fine"),
    }
    return pd.DataFrame(columns)


def calls(rows: int) -> pd.DataFrame:
    """Synthetic: dates and durations, as text."""
    rng = np.random.default_rng(0)
    moments = pd.to_datetime(1_700_000_000 + np.cumsum(rng.integers(600, size=rows)), unit="s")
    columns = {
        "began": moments.strftime("%Y-%m-%d %H:%M:%S"),
        "length": pd.to_datetime(rng.integers(3000, size=rows), unit="s").strftime("%H:%M:%S"),
        "cost": rng.gamma(2, 2, rows).round(2),
        "label": np.where(rng.random(rows) < moments.hour / 24, "late", "early"),
    }
    return pd.DataFrame(columns)


def mailboxes(rows: int) -> pd.DataFrame:
    """Texts, with synthetic tenants."""
    frame = public("nsmc", rows)
    frame.insert(0, "tenant", [f"t{each}" for each in np.random.default_rng(0).zipf(1.5, rows)])
    return frame


def tagged(rows: int) -> pd.DataFrame:
    """Texts with their intent and, as a synthetic second label, whether they ask a question."""
    frame = public("banking77", rows)
    return frame.assign(label=frame["label"] + np.where(frame["text"].str[-1] == "?", "|asks", ""))


TABLES: dict[str, Callable[[int], pd.DataFrame]] = {
    "numbers": partial(public, "electricity"),
    "categories": partial(public, "adult"),
    "text": partial(public, "nsmc"),
    "77 classes": partial(public, "banking77"),
    "codes": payments,
    "dates": calls,
    "tenants": mailboxes,
    "several labels": tagged,
}
ONLY_ADAPTIVE = "tenants", "several labels"
NAMED = {"text": "text", "began": "datetime"}  # for a textbook model, which infers less


class Case:
    """One table and one model, in each form that a door takes."""

    def __init__(self, data: str, model: str, rows: int, folder: Path) -> None:
        self.data, self.model, self.folder, self.frame = data, model, folder, TABLES[data](rows)
        self.X, self.y = self.frame.drop(columns="label"), self.frame["label"]
        self.kinds = {k: v for k, v in NAMED.items() if k in self.X and model != "adaptive"}
        self.flags = [f"--model={model}", *(f"--{v}={k}" for k, v in self.kinds.items())]
        self.reading = ["--target=label"]
        self.options = {"kinds": self.kinds or None}
        if data == "several labels":
            self.y, self.flags = self.y.str.split("|"), ["--model=multilabel"]
            self.reading.append("--label-separator=|")
        self.table = self.X.assign(label=self.y)
        if data == "tenants":
            self.options |= {"tenant": "tenant", "pool": True}
            self.flags += ["--tenant=tenant", "--pool"]
        self.csv = self.file("CSV")

    def new(self) -> Any:
        kind = streamnb.MultiLabelNB if self.data == "several labels" else MODELS[self.model]
        return kind(**self.options)

    def file(self, name: str) -> Path:
        WRITERS[name](self.frame, path := self.folder / name)
        return path

    def replay(self, path: Path, *flags: str) -> Work:
        return partial(run, "replay", path, *self.reading, *self.flags, *flags)

    @cached_property
    def saved(self) -> Path:
        run("train", self.csv, *self.reading, *self.flags, "--save", self.folder / "model")
        return self.folder / "model"

    @cached_property
    def pairs(self) -> list[tuple[dict[str, Any], str]]:
        rows = [{k: v for k, v in row.items() if v == v} for row in self.X.to_dict("records")]
        return list(zip(rows, self.y, strict=True))

    @cached_property
    def events(self) -> list[dict[str, Any]]:
        return [{"id": at, "x": x, "y": y} for at, (x, y) in enumerate(self.pairs)]


def run(*arguments: object) -> None:
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        command_line(list(map(str, arguments)), standalone_mode=False)


def batches(case: Case) -> None:
    model = case.new()
    model.learn_many(case.X, case.y)
    (model.rank_many if case.data == "several labels" else model.predict_proba_many)(case.X)


def handle(case: Case) -> None:
    handler = Handler(case.new())
    for event in case.events:
        handler.handle(event)


def consume(case: Case) -> None:
    with tempfile.TemporaryDirectory() as state:
        run("consume", case.folder / "events", "--state", state, *case.flags, "--output=/dev/null")


def consuming(case: Case) -> Work:
    (case.folder / "events").write_text("".join(json.dumps(each) + "\n" for each in case.events))
    return partial(consume, case)


def serve(case: Case, size: int) -> float:
    """The server's own CPU seconds, scaled up from at most 2,000 requests of `size` events."""
    events = case.events[: 2000 * size]
    with tempfile.TemporaryDirectory() as state:
        line = [sys.executable, "-m", "streamnb.replay", "serve", "--port=0", "--state", state]
        with subprocess.Popen([*line, *case.flags], stderr=subprocess.PIPE, text=True) as server:
            try:
                address = re.findall(r"http://([\d.:]+)", server.stderr.readline())[0]
                connection, process = (
                    http.client.HTTPConnection(address),
                    psutil.Process(server.pid),
                )
                began = sum(process.cpu_times()[:2])
                for start in range(0, len(events), size):
                    body = json.dumps(events[start : start + size] if size > 1 else events[start])
                    connection.request(
                        "POST", "/events", body, {"Content-Type": "application/json"}
                    )
                    answer = (response := connection.getresponse()).read()
                    if response.status != 200:
                        raise RuntimeError(answer)
                return (sum(process.cpu_times()[:2]) - began) * len(case.events) / len(events)
            finally:
                server.kill()


def weighing(case: Case) -> Work:
    weighed = case.frame.assign(weight=1 + np.arange(len(case.frame)) % 3)
    WRITERS["CSV"](weighed, path := case.folder / "weighed")
    return case.replay(path, "--weight=weight")


def in_format(name: str, case: Case) -> Work | None:
    return case.replay(case.file(name)) if ONLY_FOR.get(name, case.data) == case.data else None


def estimate(estimator: Any, X: Any, y: Any) -> Work:
    return lambda: estimator.fit(X, y).predict_proba(X)


DOORS: dict[str, Callable[[Case], Work | None]] = {
    "`predict_proba_one`, `learn_one`": lambda c: (
        c.pairs and (lambda: test_then_train(c.new(), c.pairs))
    ),
    "`learn_many`, `predict_proba_many`": lambda c: partial(batches, c),
    "scikit-learn's `fit`, `predict_proba`": lambda c: estimate(
        NaiveBayes(c.model, **c.options),
        c.X,
        c.frame["label"].str.get_dummies().to_numpy() if c.data == "several labels" else c.y,
    ),
    "`prequential`, a frame": lambda c: lambda: prequential(c.table, c.new(), target="label"),
    "`prequential`, pairs": lambda c: c.pairs and (lambda: prequential(c.pairs, c.new())),
    "`prequential`, a frame, `delay=100`": lambda c: (
        lambda: prequential(c.table, c.new(), target="label", delay=100)
    ),
    "`replay --delay 100`": lambda c: c.replay(c.csv, "--delay=100"),
    "`replay --predictions`": lambda c: c.replay(c.csv, f"--predictions={c.folder / 'out.csv'}"),
    "`replay --ask 0.2`": lambda c: c.replay(c.csv, "--ask=0.2"),
    "`replay --weight`": weighing,
    "`train`": lambda c: partial(
        run, "train", c.csv, *c.reading, *c.flags, "--save", c.folder / "trained"
    ),
    "`predict`": lambda c: partial(run, "predict", c.saved, c.csv),
    "`predict --json`": lambda c: partial(run, "predict", c.saved, c.csv, "--json"),
    "`predict --top 3`": lambda c: partial(run, "predict", c.saved, c.csv, "--top=3"),
    "`predict --min-familiarity`": lambda c: partial(
        run, "predict", c.saved, c.csv, "--min-familiarity=0.01"
    ),
    "`evaluate`": lambda c: partial(run, "evaluate", c.saved, c.csv),
    "`Handler.handle`": lambda c: c.events and partial(handle, c),
    "`consume`, a file": consuming,
    "`serve`, 100 events a request": lambda c: partial(serve, c, 100),
    "`serve`, one": lambda c: partial(serve, c, 1),
    **{f"`replay`, {name}": partial(in_format, name) for name in WRITERS if name != "CSV"},
}


def least(*works: Work) -> list[float]:
    """The CPU seconds of each, which take turns. Work in another process returns its own."""
    times: list[list[float]] = []
    while len(times) < 2 or (len(times) < 9 and np.sum(times) < 1):
        times.append([])
        for work in works:
            gc.collect()
            began, own = time.process_time(), work()
            times[-1].append(own if type(own) is float else time.process_time() - began)
    return list(np.min(times, axis=0))


def ratio(case: Case, work: Work | None) -> str:
    """Blank where a door does not take such a table, or a command refuses the flag."""
    try:
        return f"{np.divide(*least(work, case.replay(case.csv))):.1f}" if work else ""
    except click.ClickException as error:
        print(error.format_message(), file=sys.stderr)
        return ""


def doors(chosen: list[str], tables: list[str], model: str, rows: int) -> None:
    tables = [name for name in tables if model == "adaptive" or name not in ONLY_ADAPTIVE]
    with contextlib.ExitStack() as stack:
        folders = [Path(stack.enter_context(tempfile.TemporaryDirectory())) for _ in tables]
        cases = [Case(data, model, rows, at) for data, at in zip(tables, folders, strict=True)]
        heading(f"`{model}`, {rows:,} rows", *tables)
        each = [least(case.replay(case.csv))[0] / rows for case in cases]
        report("`replay`, a row", *(f"{1e6 * taken:.1f} µs" for taken in each))
        for name in chosen:
            report(name, *(ratio(case, DOORS[name](case)) for case in cases))


def peers() -> Iterator[tuple[str, Work, Work]]:
    """Batches against scikit-learn's own classifiers, on one thread."""
    for name, data, convert in (
        ("GaussianNB", "electricity", numbers),
        ("MultinomialNB", "sms", words),
    ):
        rows, labels = zip(*read(data, convert), strict=True)
        repeated = np.arange(1_000_000) % len(rows)
        X = DictVectorizer(sparse=convert is words).fit_transform(rows)[repeated]
        y = np.unique(labels, return_inverse=True)[1][repeated]

        def ours(name: str = name, X: Any = X, y: Any = y) -> None:
            model = getattr(streamnb, name)()
            model.learn_many(X, y)
            model.predict_proba_many(X)

        yield (
            f"`{name}`, a million rows of {data}",
            ours,
            estimate(getattr(naive_bayes, name)(), X, y),
        )
    path = DATA / "tables" / "magic.csv"
    frame = pd.read_csv(path if path.is_file() else stream_path("weather"))
    X, y, pair = (
        frame.drop(columns="label"),
        frame["label"],
        (NaiveBayes(), HistGradientBoostingClassifier()),
    )
    yield "`NaiveBayes().fit`, gradient boosting's", *(partial(each.fit, X, y) for each in pair)
    yield "Their `predict_proba`", *(partial(each.predict_proba, X) for each in pair)


def peak(name: str, rows: int) -> float:
    """Megabytes, while a fresh process trains on a file. It needs Linux."""
    with tempfile.TemporaryDirectory() as folder:
        WRITERS[name](TABLES[ONLY_FOR.get(name, "numbers")](rows), path := Path(folder, "table"))
        return int(subprocess.check_output([sys.executable, "-Wignore", "-c", PEAK, path])) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("doors", nargs="*", default=["", "peers"])
    parser.add_argument("--data", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--model", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--rows", nargs="+", type=int, default=[1000, 40_000])
    flags = parser.parse_args()
    warnings.simplefilter("ignore", streamnb.DataWarning)
    logging.disable()
    chosen = [name for name in DOORS if any(part in name for part in flags.doors)]
    with threadpool_limits(1):
        for model in flags.model if chosen else ():
            for rows in flags.rows:
                doors(chosen, flags.data, model, rows)
        if "peers" in flags.doors:
            heading("Batches", "CPU time over scikit-learn's")
            for title, ours, theirs in peers():
                report(title, f"{np.divide(*least(ours, theirs)):.2f}")
    if "memory" in flags.doors:
        heading("Format", "Peak", "With ten times the rows")
        for name in WRITERS:
            small, large = (
                peak(name, rows // (1 + 3 * (name == "xlsx"))) for rows in (20_000, 200_000)
            )
            report(name, f"{small:.0f} MB", f"{large / small - 1:+.0%}")


if __name__ == "__main__":
    main()
