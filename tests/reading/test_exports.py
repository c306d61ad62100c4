"""What spreadsheets and R write."""

import pytest

from streamnb.replay.reading import ReadError


def table(*cells):
    return "x\ty\n" + "".join(f"{cell}\t{'ab'[i % 2]}\n" for i, cell in enumerate(cells))


@pytest.mark.parametrize(
    "cells",
    [
        [" $1,250.50 ", " $(53.25)", " $-   "],
        ["$   1,250.50", "$   (53.25)", "$   -"],
        ["1.250,50 €", "(53,25) €", "-   €"],
    ],
)
def test_accounting_formats(read, cells):
    found = read(table(*cells))
    assert [row["x"] for row in found.rows] == [1250.5, -53.25, 0]


def test_failed_formulas_are_missing_numbers(read):
    found = read(table("1.5", "#DIV/0!", "#VALUE!", "#REF!", "2.5"))
    assert found.rows == [{"x": 1.5}, {}, {}, {}, {"x": 2.5}]


@pytest.mark.parametrize(
    ("first", "later", "told"),
    [("12%", "12", True), ("0.12", "12%", True), ("12%", "5%", False), ("12%", "0", False)],
)
def test_percent_signs_that_come_or_go_are_told(read, first, later, told):
    assert ("% signs" in read(table(first), table(later)).said) == told
    assert ("% signs" in read(table(later), schema=read(table(first)).schema).said) == told


def test_row_numbers_that_the_header_lacks(read):
    found = read('"x","y"\n"1",1.5,"a"\n"2",2.5,"b"\n"3",0.5,"a"\n', ignore=("1",))
    assert (found.rows, found.labels) == ([{"x": 1.5}, {"x": 2.5}, {"x": 0.5}], ["a", "b", "a"])
    assert "begins with its number" in found.said
    with pytest.raises(ReadError, match="3 bad"):
        read("x,y\n1,a,p\n2,b,q\n3,a,r\n")


@pytest.mark.parametrize(
    ("spelling", "kind"),
    [
        ("{}-Jan", "ignored"),
        ("{} March", "ignored"),
        ("Jan-2{}", "ignored"),
        ("{}-star", "categorical"),
        ("{} marks", "numeric"),
    ],
)
def test_a_number_beside_a_word(read, spelling, kind):
    cells = [spelling.format(i) for i in range(1, 6)]
    found = read("n\t" + table(*cells).replace("\n", "\n1\t").removesuffix("1\t"))
    assert found.kinds["x"] == kind


def test_a_unit_on_only_some_numbers_is_told(read):
    assert "mixes numbers" in read(table(*(f"{i}k" for i in range(1, 9)), "900")).said
    assert "mixes numbers" not in read(table("5 kg", "7 kg", "0")).said


def test_lists_of_numbers_are_told(read):
    lines = (f'{{"v": [0.{i}, -1.5, 2], "y": {i % 2}}}\n' for i in range(9))
    assert "lists of numbers" in read("".join(lines)).said
