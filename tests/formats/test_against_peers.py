"""The hand-written parsers against other programs' writers, on seeded random tables."""

import io
import json
import os
import random

import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

SEEDS = range(int(os.environ.get("STREAMNB_FUZZ", 25)))
PIECES = [*"ab ,'\"%[]\\?@:#é漢\t\n", "{ ", "} ", "\\n", "1", "true", "😀"]


def word(chance):
    """Never blank or a spelling of missing, and with no space at its ends."""
    return "w" + "".join(chance.choices(PIECES, k=chance.randrange(6))) + "z"


def number(chance):
    return chance.choice([0, 0, 1, -3, chance.gauss(0, 1), chance.gauss(0, 1e-9), 1e21])


@pytest.mark.parametrize("seed", SEEDS)
def test_arff(read, seed):
    writer = pytest.importorskip("sklearn.externals._arff")  # liac-arff, as OpenML uses it
    chance = random.Random(seed)
    levels = sorted({word(chance) for _ in range(3)})
    rows = [[number(chance), word(chance) + "t", *chance.choices(levels, k=2)] for _ in range(8)]
    rows[0][chance.randrange(3)] = None
    kinds = {"a number": "REAL", "text": "STRING", "level": levels, "y": levels}
    stored = rows
    if seed % 2:
        stored = [{at: x for at, x in enumerate(row) if x not in (0, levels[0])} for row in rows]
    text = writer.dumps({"relation": "r", "attributes": list(kinds.items()), "data": stored})
    assert read(text).rows == list(map(tuple, rows))


@pytest.mark.parametrize("seed", SEEDS)
def test_libsvm(read, seed):
    chance, file, from_zero = random.Random(seed), io.BytesIO(), bool(seed % 2)
    X = np.array([[number(chance) for _ in range(5)] for _ in range(8)] + [[1] * 5], float)
    extras = {"comment": "a: 1", "query_id": np.arange(9)} if seed % 3 else {}
    dump_svmlight_file(X, chance.choices([-1, 1, 7], k=9), file, zero_based=from_zero, **extras)
    X, y = load_svmlight_file(io.BytesIO(file.getvalue()), zero_based=from_zero)
    expected = [(*row, f"{label:g}") for row, label in zip(X.toarray().tolist(), y, strict=True)]
    assert read(file.getvalue()).rows == expected


@pytest.mark.parametrize("seed", SEEDS)
def test_a_json_array_cut_anywhere(read, seed, monkeypatch):
    chance = random.Random(seed)
    monkeypatch.setattr("streamnb.replay.reading.source.BLOCK", chance.randint(1, 40))
    rows = [(number(chance), word(chance), word(chance)) for _ in range(8)]
    records = [{"x": x, "in": {"t": text}, "y": y} for x, text, y in rows]
    text = json.dumps(records, indent=chance.choice([None, 0, 2]), ensure_ascii=seed % 2)
    assert read(text, target="y", text=("in.t",)).rows == rows
