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


def test_repeated_names_are_numbered(read):
    text = "Labels,Labels,Labels.1,Labels,y,y\na,b,c,d,p,p\n"
    got = read(text)
    assert got.rows == [{"Labels": "a", "Labels.2": "b", "Labels.1": "c", "Labels.3": "d"}]
    assert "later columns are named 'Labels.2', 'Labels.3'" in got.said
    assert read(text, ignore=("Labels",), text=("Labels.3",)).rows == [
        {"Labels.1": "c", "Labels.3": "d"}
    ]


@pytest.mark.parametrize(
    "further",
    [
        ["How old are you?,Do you agree?", '"{""ImportId"":""QID1""}","{""ImportId"":""QID2""}"'],
        ["How old are you?,Do you agree?", "QID1,QID2"],
        ["Open-Ended Response,Response"],
        ["years,Do you agree?"],
    ],
)
def test_further_header_rows_are_no_data(read, further):
    rows = [f"{20 + n % 7},{['Yes', 'No'][n % 2]}" for n in range(30)]
    text = "\n".join(["age,y", *further, *rows])
    got = read(text)
    assert (got.labels, got.skipped) == (["Yes", "No"] * 15, 0)
    assert f"rows start on line {len(further) + 2}" in got.said
    assert not read(text, data_line=len(further) + 2).said
    assert read(text, data_line=2).skipped == len(further)


def test_an_unusual_first_row_is_data(read):
    rows = [f"{'pq'[n % 2]},{'uv'[n % 2]},{'ab'[n % 2]}" for n in range(30)]
    assert len(read("\n".join(["c,d,y", "rare,odd,a", *rows])).rows) == 31


def test_the_lines_of_the_header_and_the_data_can_be_named(read):
    text = "x,y\nnote,this\nx,y\nu,v\n1,a\n"
    got = read(text, header_line=3, data_line=5)
    assert (got.rows, got.lines, got.said) == ([{"x": 1}], [5], "")
    assert read(text, target="2", header=False, data_line=5).rows == [{"column_1": 1}]
    for options, cause in [
        ({"header_line": 9}, "no line 9"),
        ({"header_line": 3, "data_line": 2}, "must be below the header"),
        ({"header_line": 3, "header": False}, "contradicts"),
    ]:
        with pytest.raises(ReadError, match=cause):
            read(text, **options)
