import random

import pytest

from streamnb._schema.numerals import read_number
from streamnb.replay.reading.grid import Grid


def test_the_compiled_parser_rounds_as_python_does():
    chance = random.Random(0)
    cells = ["-0.0", "+.5", "5.", "1e22", "4.9e-324", "9007199254740993", "0." + "0" * 30 + "1"]
    for _ in range(20_000):
        value = chance.gauss(0, 1) * 10 ** chance.randint(-12, 18)
        cells += [repr(value), f"{value:.{chance.randint(0, 16)}f}"]
    for mark in ".,":
        grid = Grid.of([[cell.replace(".", mark)] for cell in cells], 1, range(len(cells)))
        values, odd = grid.numbers(0, mark)
        assert (values.tolist(), odd) == ([float(cell) for cell in cells], [])


def test_the_compiled_parser_hands_back_everything_else():
    cells = ["-", ".", "1e", "1.2.3", "nan", "inf", "1e400", "0x10", "1 2", "1,5", "e5", "9" * 99]
    assert Grid.of([[cell] for cell in cells], 1, range(12)).numbers(0, ".")[1] == list(range(12))


@pytest.mark.parametrize(
    ("cell", "decimal", "value"),
    [
        ("12.691,51", ",", 12691.51),
        ("1'234.5", ".", 1234.5),
        ("12,34,567", ".", 1234567),
        ("R$ 3,50", ",", 3.5),
        ("-€3", ".", -3),
        ("3,5 €", ",", 3.5),
        ("5-", ".", -5),
        ("１２", ".", 12),
        ("7.1%", ".", 0.071),
        ("1,23", ".", None),
        ("0,123", ".", None),
        ("1.5", ",", None),
        ("--5", ".", None),
        ("(5", ".", None),
        ("10²", ".", None),
        ("1-2", ".", None),
    ],
)
def test_numbers_as_people_write_them(cell, decimal, value):
    number = read_number(cell, decimal)
    assert (number and number.value) == value


def test_an_ambiguous_mark_is_announced_and_a_flag_settles_it(read):
    text = 't,y\n"1,234",a\n5,b\n'
    assert read(text).rows[0] == {"t": 1234}
    assert "--decimal" in read(text).said
    settled = read(text, decimal=",")
    assert (settled.rows[0], settled.said) == ({"t": 1.234}, "")


def test_other_columns_show_the_mark(read):
    assert read("t;u;y\n1.234;0,5;a\n5;1;b\n").rows[0] == {"t": 1234, "u": 0.5}


def test_a_late_ambiguous_number_is_announced(read):
    assert "--decimal" in read("t,y\n" + "1,a\n" * 2500 + '"1,234",b\n').said


def test_a_number_can_be_a_spelling_of_missing(read):
    assert read("t,y\n-999,a\n5,b\n", missing=("-999",)).rows == [{}, {"t": 5}]
