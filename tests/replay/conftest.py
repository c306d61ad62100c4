import csv
import json
import random

import pytest
from click.testing import CliRunner

from streamnb.replay.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a command in a fresh folder, and check its exit code and that nothing escaped it."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more, code=0):
        result = CliRunner().invoke(main, [*line.split(), *map(str, more)], catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return run


@pytest.fixture
def scores(run):
    return lambda line, *more: json.loads(run(f"replay --json {line}", *more).stdout)


@pytest.fixture
def write(tmp_path):
    def write(name, rows):
        with open(tmp_path / name, "w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)

    return write


@pytest.fixture
def read(tmp_path):
    def read(name):
        with open(tmp_path / name, newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))

    return read


@pytest.fixture
def tickets(write):
    """400 synthetic rows with a number, a level and a text, also written to tickets.csv."""
    generator = random.Random(0)
    words = {"bug": ["crash", "error", "slow"], "billing": ["refund", "invoice", "card"]}
    common = [f"word{i}" for i in range(40)]
    rows = []
    for label in generator.choices(list(words), [3, 2], k=400):
        is_bug = label == "bug"
        rows.append(
            {
                "age": round(generator.gauss(30 + 8 * is_bug, 8), 1),
                "plan": generator.choices(["free", "pro"], [1 + is_bug, 1])[0],
                "body": " ".join(generator.choices(common + words[label] * 2, k=8)),
                "label": label,
            }
        )
    write("tickets.csv", rows)
    return rows


@pytest.fixture
def flatten():
    """Nested data as one flat dict, which pytest.approx can compare."""

    def flatten(data, path=()):
        if not isinstance(data, dict | list):
            return {path: data}
        items = data.items() if isinstance(data, dict) else enumerate(data)
        return {k: v for key, item in items for k, v in flatten(item, (*path, key)).items()}

    return flatten
