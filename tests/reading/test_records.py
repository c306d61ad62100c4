"""Nested records give the same columns, whatever format holds them."""

import json
import math
import random
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from streamnb.replay.reading import ReadError

RECORDS = [
    {"user": {"age": 31, "home": {"town": "Graz"}}, "tags": ["p", "q"], "y": "a"},
    {"user": {"age": 45}, "tags": ["q"], "y": "b"},
    {"user": None, "tags": [], "y": "a"},
]
ROWS = [
    {"user.age": 31, "user.home.town": "Graz", "tags": "p q"},
    {"user.age": 45, "tags": "q"},
    {},
]


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.fixture
def parquet(tmp_path):
    def write(records, schema=None):
        pq.write_table(pa.Table.from_pylist(records, schema), tmp_path / "t.parquet")
        return tmp_path / "t.parquet"

    return write


def test_a_struct_is_flattened_as_a_json_object_is(read, parquet):
    assert read(lines(RECORDS)).rows == read(parquet(RECORDS)).rows == ROWS


def test_a_map_is_flattened_as_a_json_object_is(read, parquet):
    maps = [{"u": 1, "v": 2}, None, {"v": 3}]
    records = [{"m": each, "s": {"m": each}, "y": "a"} for each in maps]
    kind = pa.map_(pa.string(), pa.int64())
    schema = pa.schema({"m": kind, "s": pa.struct({"m": kind}), "y": pa.string()})
    got = read(parquet(records, schema))
    assert got.rows == read(lines(records)).rows
    assert (got.rows[2], len(got.kinds)) == ({"m.v": 3, "s.m.v": 3}, 4)


def test_a_list_of_labels_is_a_bad_row(read, parquet):
    records = [{"x": 1, "y": ["p", "q"]}, {"x": 2, "y": ["p"]}, {"x": 3, "y": []}]
    for got in (read(lines(records)), read(parquet(records))):
        assert (got.labels, got.skipped, got.unlabelled) == (["p"], 1, 1)
        assert "line 1 was skipped: it has 2 labels ('p', 'q'), but a row has one label" in got.said


def test_keys_that_would_be_huge_are_refused_before_they_are_written_out(read):
    huge = {"k" * 500_000: dict.fromkeys(map(str, range(19_000)), 1), "y": "a"}
    with pytest.raises(ReadError, match=r"nested keys.*limit"):
        read(lines([huge]))
    assert read(lines([{"x": 1, "y": "a"}, huge])).skipped == 1


def test_a_name_that_is_both_flat_and_nested_is_a_bad_row(read):
    got = read(lines([{"u.v": 1, "y": "a"}, {"u.v": 1, "u": {"v": 2}, "y": "b"}]))
    assert "two values for 'u.v'" in got.said
    assert got.labels == ["a"]


def test_lines_that_are_scanned_give_what_the_standard_library_does(read, tmp_path, monkeypatch):
    rng = random.Random(0)
    values = [0, -1.5e-7, 12, True, None, ' é\t😀\\/"', "\ud83d", "", "x y", [1, 2], {}, math.nan]

    def line():
        record = {"a": rng.choice(values), "b": {"c": rng.choice(values)}, "y": rng.choice("pq")}
        text = json.dumps(record, ensure_ascii=rng.random() < 0.7).replace("\ud83d", "?")
        at = rng.randrange(len(text))
        slip = rng.choice(['"a":1,', '"b":null,', '"b.c":2,', *' ,.-e0"\\{}u\0', ""])
        return rng.choice([text, text[:at] + slip + text[at + rng.randrange(2) :]]) + "\n"

    content = tmp_path / "rows.jsonl"
    first = lines([{"a": 1, "b": {"c": 1}, "y": "p"}])
    content.write_text(first + "".join(line() for _ in range(6000)), encoding="utf-8")
    scanned = read(content, categorical=("a", "b.c"))

    def handing_back(names, width):
        return SimpleNamespace(scan=lambda _, n: (b"", np.zeros((n, width, 2), "i4"), [*range(n)]))

    monkeypatch.setattr("streamnb.replay.reading.formats.json_lines.Scanner", handing_back)
    assert scanned == read(content, categorical=("a", "b.c"))
    assert len(scanned.rows) > 3000 and scanned.skipped > 500
