"""Nested records give the same columns, whatever format holds them."""

import json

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
        assert "line 1 was skipped: 'y' holds a list, but a row has one label" in got.said


def test_keys_that_would_be_huge_are_refused_before_they_are_written_out(read):
    huge = {"k" * 500_000: dict.fromkeys(map(str, range(19_000)), 1), "y": "a"}
    with pytest.raises(ReadError, match=r"nested keys.*limit"):
        read(lines([huge]))
    assert read(lines([{"x": 1, "y": "a"}, huge])).skipped == 1


def test_a_name_that_is_both_flat_and_nested_is_a_bad_row(read):
    got = read(lines([{"u.v": 1, "y": "a"}, {"u.v": 1, "u": {"v": 2}, "y": "b"}]))
    assert "two values for 'u.v'" in got.said
    assert got.labels == ["a"]
