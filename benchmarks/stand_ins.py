"""What river ships, in the shape of each public stream, for when the data folder is absent."""

import csv
import itertools
import random
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import river
from river import datasets
from river.datasets import synth

Rows = Iterator[tuple[dict[str, Any], Any]]
MOST_ROWS = 20_000


def agrawal() -> Rows:
    """Numbers and categories."""
    for x, y in synth.Agrawal(classification_function=2, seed=42, perturbation=0.05):
        levels = {name: f"{name}{x[name]}" for name in ("elevel", "car", "zipcode")}
        yield {name: round(value) for name, value in x.items()} | levels, y


def led() -> Rows:
    """Only categories."""
    for x, y in synth.LED(seed=42, noise_percentage=0.1):
        yield {f"segment{name}": "on" if value else "off" for name, value in x.items()}, y


def prose() -> Rows:
    """river ships no labelled texts, so these are the lines of prose in its source, by package."""
    root, rows = Path(river.__file__).parent, []
    for path in sorted(root.glob("*/**/*.py")):
        lines = re.findall(r"^ +(\w+(?: [\w,.'-]+){5,})$", path.read_text("utf-8"), re.MULTILINE)
        rows += [({"text": line}, path.relative_to(root).parts[0]) for line in lines]
    random.Random(42).shuffle(rows)
    return iter(rows)


def prose_in_two() -> Rows:
    return ((x, "tree" if y == "tree" else "other") for x, y in prose())


_TEXTS = "lines of prose from river's source, labelled by whether they are about trees"
STAND_INS: dict[str, tuple[str, Callable[[], Any]]] = {
    "adult": ("river's Agrawal generator", agrawal),
    "electricity": ("river's Shuttle", datasets.Shuttle),
    "weather": ("river's Shuttle", datasets.Shuttle),
    "insects": ("river's ImageSegments", datasets.ImageSegments),
    "nursery": ("river's LED generator", led),
    "banking77": ("lines of prose from river's source, labelled by their package", prose),
    "sms": (_TEXTS, prose_in_two),
    "reviews": (_TEXTS, prose_in_two),
    "nsmc": (_TEXTS, prose_in_two),
}


def write(name: str, path: Path) -> str:
    """Write the stand-in for a stream as CSV, and say what it is."""
    description, source = STAND_INS[name]
    rows = [x | {"label": y} for x, y in itertools.islice(source(), MOST_ROWS)]
    with open(path, "w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
    return f"{len(rows):,} rows of {description}"
