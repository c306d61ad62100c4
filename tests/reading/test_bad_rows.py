import gzip

import pytest

from streamnb.replay.reading import Options, ReadError, open_table
from streamnb.replay.reading.options import MAX_CELL, MAX_COLUMNS, MAX_LINE

GOOD = "".join(f"{n % 17}.5,{'ab'[n % 2]}\n" for n in range(3000))


def test_case_21_a_blank_cell_is_missing(read):
    assert read("t,y\n,a\n3,b\n").rows == [{}, {"t": 3.0}]


def test_case_22_a_blank_label_is_counted_and_not_a_class(read):
    got = read("t,y\n1,a\n2,\n3, \n4,b\n")
    assert (got.labels, got.unlabelled, got.skipped) == (["a", "b"], 2, 0)


def test_case_23_surplus_and_lacking_cells_are_told_with_their_line(read):
    got = read("t,y\n1,a\n2,b,c\n3,a,\n4\n5,b\n")
    assert (got.lines, got.skipped) == ([2, 4, 6], 2)
    assert "line 3 was skipped: it has 3 cells, not 2" in got.said
    assert "line 5 was skipped" in got.said


def test_case_23_a_repeated_name_is_announced(read):
    got = read("t,t ,y\n1,2,a\n")
    assert got.rows == [{"t": 1, "t.1": 2}] and "repeats the name 't'" in got.said


@pytest.mark.parametrize(("delimiter", "late"), [(",", "1.7"), (";", "1,7")])
def test_case_24_a_late_fraction_is_kept(read, delimiter, late):
    lines = [f"t{delimiter}y", *[f"3{delimiter}a"] * 49_998, f"{late}{delimiter}b"]
    got = read("\n".join(lines))
    assert (got.lines[-1], got.rows[-1]) == (50_000, {"t": 1.7})


@pytest.mark.parametrize("cell", ["oops", "inf", "1e999", "14.6 9", "error", "1_0", "3 kg"])
def test_a_cell_that_is_no_finite_number_makes_a_bad_row(read, cell):
    got = read(f"t,y\n{GOOD}{cell},c\n1,a\n")
    assert (len(got.rows), got.skipped, set(got.labels)) == (3001, 1, {"a", "b"})
    assert f"line 3002 was skipped: {cell!r} in 't'" in got.said


def test_strict_gives_the_rows_before_the_first_bad_one(tmp_path):
    (tmp_path / "f").write_text(f"t,y\n{GOOD}x,a\n1,a\n1,2,3\n")
    rows = 0
    with (
        pytest.raises(ReadError, match="line 3002: 'x'"),
        open_table([tmp_path / "f"], Options("y", strict=True)) as table,
    ):
        for chunk in table.batches():
            rows += len(chunk)
    assert rows == 3000


def test_a_late_change_of_type_is_told_and_the_messages_are_few(read):
    got = read(f"t,y\n{GOOD}" + "low,a\n" * 500)
    assert got.skipped == 500
    assert "--categorical 't'" in got.said
    assert got.said.count("\n") < 15


def test_late_values_in_an_empty_column_are_told(read):
    got = read("u,t,y\n" + "".join("," + line for line in GOOD.splitlines(True)) + "7,1,a\n")
    assert "'u' was empty in the first rows" in got.said


def test_late_numbers_among_levels_are_told(read):
    got = read("t,y\n" + "off,a\n" * 2500 + "".join(f"{n}.5,b\n" for n in range(200)))
    assert "--numeric 't'" in got.said


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        ("t,y\n", "only a header"),
        ("t,y\n1,\n", "1 without a label"),
        ("t,why\n1,a\n", "no column 'y'.*'t', 'why'"),
        ("t,u\n1,y\n2,n\n3,y\n", "no column 'y'"),
        ("t:y\n1:a\n", "--delimiter"),
        ("y\na\nb\n", "no column to learn from"),
        (b"PK\x03\x04....", "corrupt zip"),
        ("t,y\n1,a\n".encode("utf-16-le"), "--encoding utf-16le"),
        ('{\n "rows": [{"t": 1, "y": "a"}]\n}', "one JSON document"),
        (gzip.compress(b"t,y\n1,a\n", mtime=0)[:-9], "cut short"),
        (gzip.compress(b"t,y\n1,a\n", mtime=0)[:-8] + bytes(8), "corrupt gzip"),
    ],
)
def test_an_unusable_file_is_refused_with_the_cause(read, content, message):
    with pytest.raises(ReadError, match=message):
        read(content)


@pytest.mark.parametrize("form", ["{}", '"{}"', '"a\n{}"'])
def test_the_limit_on_a_cell(read, form):
    assert read(f"t,y\na b,a\n{form.format('x' * (MAX_CELL - 9))},b\n").labels == ["a", "b"]
    with pytest.raises(ReadError, match=r"line \d: a cell is over the limit"):
        read(f"t,y\na b,a\n{form.format('x' * (MAX_CELL + 1))},b\n")


def test_the_limits_on_columns_and_lines(read):
    with pytest.raises(ReadError, match="columns, over the limit"):
        read("y," + ",".join(f"c{n}" for n in range(MAX_COLUMNS)))
    with pytest.raises(ReadError, match="line 2 is over the limit"):
        read("t,y\n" + "x" * (MAX_LINE + 1))
