import csv
import io
import random

import pytest

pytestmark = pytest.mark.usefixtures("any_block_size")


@pytest.mark.parametrize("delimiter", ",;\t|")
def test_whatever_the_csv_module_writes_is_read_back(read, delimiter):
    chance = random.Random(1)
    texts = [f"a{''.join(chance.choices(',; |ab' + chr(34) + chr(10), k=9))}z" for _ in range(150)]
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter).writerows([("t", "y"), *((t, "k") for t in texts)])
    got = read(file.getvalue(), text=("t",))
    assert [row["t"] for row in got.rows] == texts
    assert got.lines[-1] == 2 + sum(text.count("\n") + 1 for text in texts[:-1])


@pytest.mark.parametrize("later", ["four", '"four, five"'])
def test_a_stray_quote_swallows_no_rows(read, later):
    got = read(f't,y\none,a\n"two,b\nthree,a\n{later},b\n')
    assert [row["t"] for row in got.rows] == ["one", '"two', "three", later.strip('"')]
    assert "line 3 has a stray quote" in got.said


def test_two_stray_quotes_that_make_valid_csv_are_announced(read):
    text = 't,y\n"one,a\ntwo,b\nthree",a\nfour,b\n'
    assert "lines 2 to 4 were read as one row" in read(text).said
    assert read(text, quotes=False).labels == list("abab")


@pytest.mark.parametrize("third", ["three", 'three"', '"three" he said'])
def test_tabs_with_lawless_quotes_are_read_without_quoting(read, third):
    got = read(f'y\tt\na\t"one\nb\ttwo\na\t{third}\n')
    assert [row["t"] for row in got.rows] == ['"one', "two", third]
    assert "without quoting" in got.said
