"""However a file is cut, its parts hold the rows and the lines of one sequential reading."""

import gzip
import random
from concurrent.futures import Future
from operator import add

import pytest

from streamnb.replay.parallel.cluster import prefixes, reduced
from streamnb.replay.parallel.partitions import partitions
from streamnb.replay.reading import Options, open_table
from streamnb.replay.reading.problems import Problems


class Inline:
    """Runs each task at once, for as many workers as make the cuts land everywhere."""

    def __init__(self, workers):
        self.nthreads = lambda: {"all": workers}

    def submit(self, function, *, pure):
        future = Future()
        future.client = self
        future.set_result(function())
        return future


def rows_of(chunks):
    return [
        (line, text, chunk.labels[code])
        for chunk in chunks
        for line, text, code in zip(chunk.lines, chunk.columns[0], chunk.codes, strict=True)
    ]


def check(path, workers, **options):
    options = Options("y", text=("t",), **options)
    with open_table([path], options) as table:
        expected, skipped = rows_of(table.batches()), table.problems.skipped
    with open_table([path], options) as table:
        parts, problems = partitions(table, Inline(workers)), Problems(strict=False)
    assert rows_of(chunk for part in parts for chunk in part.batches(problems)) == expected
    assert problems.skipped == skipped
    return len(parts)


@pytest.fixture(autouse=True)
def tiny_parts(monkeypatch):
    monkeypatch.setattr("streamnb.replay.parallel.partitions._SMALLEST", 1)


@pytest.mark.parametrize("seed", range(25))
def test_cuts_among_quoted_line_ends_and_stray_quotes(tmp_path, monkeypatch, seed):
    chance = random.Random(seed)
    for module in ("reading.source", "parallel.partitions"):
        monkeypatch.setattr(f"streamnb.replay.{module}.BLOCK", chance.choice([9, 40, 999]))
    cells = ["é", '"x,a\nx,b\nx"', '"\n\n""\n"', '"open', '5" nail', 'shut"', "a,b", '"r\rs"']
    body = "".join(f"{chance.choice(cells)},{chance.choice('ab')}\n" for _ in range(80))
    text = "\ufeffTitle\n\nt,y\n" + body.replace("\n", chance.choice(["\n", "\r\n"]))
    (tmp_path / "f").write_bytes(text.encode())
    assert check(tmp_path / "f", chance.randint(2, 60), delimiter=",") > 3


def test_each_format(tmp_path):
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"t": [f"né {n}" for n in range(60)], "y": ["a", "b", "c"] * 20})
    path = tmp_path / "f"
    frame.to_parquet(path, row_group_size=7)
    assert check(path, 3) > 3
    frame.to_json(path, orient="records", lines=True)
    assert check(path, 3) == 6
    frame.to_csv(path, index=False, encoding="cp1252")
    assert check(path, 3, encoding="cp1252") == 6
    frame.to_csv(path, index=False, encoding="utf-8-sig")
    assert check(path, 3, encoding="cp1252") == 6
    frame.to_csv(path, index=False, encoding="utf-16")
    assert check(path, 3) == 1
    path.write_bytes(gzip.compress(frame.to_csv(index=False).encode()))
    assert check(path, 3) == 1


@pytest.mark.parametrize("size", range(1, 14))
def test_trees_keep_the_order(size):
    letters = "abcdefghijklm"[:size]
    assert reduced(list(letters), add) == letters
    assert prefixes(list(letters), add) == [letters[: n + 1] for n in range(size)]
