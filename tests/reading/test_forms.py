"""A file as people really save it gives the same rows as the clean one."""

import gzip
import json

import pytest

from streamnb.replay.reading import ReadError

pytestmark = pytest.mark.usefixtures("any_block_size")

ROWS = [
    {"size": 1234.5, "city": "Zürich"},
    {"size": -0.25, "city": "Oslo"},
    {"city": "Oslo"},
    {"size": 17.0},
]
LABELS = ["a", "b", "a", "b"]
HEADER = "size,city,y\n"
BODY = "1234.5,Zürich,a\n-0.25,Oslo,b\n,Oslo,a\n17,,b\n"
CLEAN = HEADER + BODY
SEMICOLONS = CLEAN.replace(",", ";")
JSON = "".join(json.dumps({**x, "y": y}) + "\n" for x, y in zip(ROWS, LABELS, strict=True))

FORMS = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "utf-8 mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 big end": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN[:-1],
    "spaces": CLEAN.replace(",", " , ").replace("\n", "  \n"),
    "spaces around quotes": CLEAN.replace(",Oslo,", ', "Oslo" ,'),
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "target in capitals": CLEAN.replace(",y", ",Y"),
    "blank rows": "\n" + CLEAN.replace("a\n", "a\n\n  \n,,\n"),
    "title": "Sales, by city\n\n" + CLEAN,
    "padded title": "Sales,,\n,,\n" + CLEAN,
    "two-row header": "Facts,,Result\n" + CLEAN,
    "notes as wide as the table": "Target,y,by hand\nFrom,sales,db\n\n" + CLEAN,
    "sep line": "sep=;\n" + SEMICOLONS,
    "code fence": f"```csv\n{CLEAN}```\n",
    "header again": CLEAN.replace("b\n,", f"b\n{HEADER},"),
    "title and header again": CLEAN.replace("b\n,", f"b\nPage 2,,\n{HEADER},"),
    "joined with marks": "\ufeff" + CLEAN.replace("b\n,", f"b\n\ufeff{HEADER},"),
    "empty last columns": CLEAN.replace("\n", ",,\n"),
    "empty surplus cells": HEADER + BODY.replace("b\n", "b,, \n"),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands": CLEAN.replace("1234.5", '"1,234.50"'),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1234", "1.234"),
    "thousands spaces": SEMICOLONS.replace(".", ",").replace("1234", "1\u202f234"),
    "currency": CLEAN.replace("1234.5", "$1234.5").replace("-0.25", "($0.25)"),
    "percent": CLEAN.replace("1234.5", "123450%").replace("-0.25", "−25 %").replace("17", "1700%"),
    "units": CLEAN.replace("5,", "5 kg,").replace("17", "17 kg"),
    "missing": CLEAN.replace("\n,", "\nNA,").replace(",,", ",?,"),
    "null": CLEAN.replace("\n,", "\n-,").replace(",,", ",null,"),
    "separate accents": CLEAN.replace("ü", "u\u0308"),
    "totals": CLEAN + "Total,,2\n",
    "gzip": gzip.compress(CLEAN.encode()),
    "gzip in two members": gzip.compress(HEADER.encode()) + gzip.compress(BODY.encode()),
    "json lines": JSON,
    "json lines with a comment": "# exported today\n" + JSON,
    "gzipped json lines": gzip.compress(JSON.encode()),
}


@pytest.mark.parametrize("form", FORMS)
def test_same_as_the_clean_file(read, form):
    got = read(FORMS[form])
    assert (got.rows, got.labels, got.skipped, got.unlabelled) == (ROWS, LABELS, 0, 0)


def test_a_clean_file_draws_no_warning(read):
    assert read(CLEAN).said == ""


@pytest.mark.parametrize("title", ["", "|1x3 Cross validator\n"])
def test_no_header(read, title):
    got = read(title + BODY, target="3")
    assert got.labels == LABELS
    assert got.rows[0] == {"column_1": 1234.5, "column_2": "Zürich"}
    assert "--no-header" in got.said


def test_a_header_is_found_for_a_target_given_by_number(read):
    assert read("Facts,,Result\n" + CLEAN, target="3").rows == ROWS


def test_the_header_flags_settle_it(read):
    text = "2023,2024\n5,1\n6,0\n"
    assert read(text, target="2", header=True).rows == [{"2023": 5}, {"2023": 6}]
    assert read(text, target="2", header=False).labels == ["2024", "1", "0"]


def test_parquet(read, tmp_path):
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(ROWS).assign(y=LABELS)
    frame.to_parquet(tmp_path / "rows.parquet", row_group_size=3)
    got = read(tmp_path / "rows.parquet")
    assert (got.rows, got.labels, got.lines) == (ROWS, LABELS, [1, 2, 3, 4])


def test_several_files_each_have_their_own_form(read):
    got = read(CLEAN, FORMS["decimal commas"], JSON, "Y\tCity\tSize\nc\tRome\t3\n")
    assert got.rows == [*ROWS * 3, {"size": 3, "city": "Rome"}]
    assert got.labels == [*LABELS * 3, "c"]


def test_json_values_are_matched_by_their_text(read):
    got = read('{"a": {"b": 1}, "c": true, "y": 1}\n{"a": {"b": "2"}, "y": "1"}\n[1]\n{oops\n')
    assert (got.rows, got.labels) == ([{"a.b": 1, "c": "true"}, {"a.b": 2}], ["1", "1"])
    assert got.skipped == 2
    assert "line 4 was skipped: it is not valid JSON" in got.said


@pytest.mark.parametrize(("encoding", "word"), [("cp949", "똠방"), ("latin-1", "né")])
def test_a_legacy_code_page_needs_its_flag(read, encoding, word):
    data = f"x,y\r\n1,a\r\n2,{word}\r\n".encode(encoding)
    assert read(data, encoding=encoding).labels == ["a", word]
    with pytest.raises(ReadError, match=r"line 3: .*--encoding"):
        read(data)


def test_a_byte_order_mark_overrules_the_flag(read):
    assert read(FORMS["utf-16"], encoding="cp949").rows == ROWS
