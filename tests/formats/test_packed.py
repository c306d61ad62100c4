"""Compressed files, archives, workbooks and Parquet."""

import io
import re
import tarfile
import zipfile
from datetime import date, datetime
from itertools import product

import numpy as np
import pyarrow as pa
import pytest

from streamnb.replay.reading import ReadError
from streamnb.replay.reading.formats.arrow_grid import ArrowGrid

CSV, ROWS = b"x,y\n1,a\n2,b\n", [(1, "a"), (2, "b")]


@pytest.mark.parametrize("codec", ["gzip", "bzip2", "xz", "zstd"])
def test_compression(read, make, codec, any_block_size):
    compress = make.codecs[codec].compress
    assert read(compress(CSV[:6]) + compress(CSV[6:]) + bytes(4), target="y").rows == ROWS
    assert read(compress(b"a 1:1\nb 1:2\n")).rows == ROWS
    with pytest.raises(ReadError, match=f"{codec} file that was cut short"):
        read(compress(CSV)[:-3], target="y")
    with pytest.raises(ReadError, match=f"corrupt {codec}"):
        read(compress(CSV) + b"and then some text", target="y")


def test_a_zip_that_holds_one_table(read, make):
    beside = {"d/": "", "__MACOSX/d/._t.csv": "x", "d/.DS_Store": "x", "README.txt": "x"}
    assert read(make.zipped({**beside, "d/t.csv": CSV}), target="y").rows == ROWS
    assert read(make.zipped({"t.gz": make.codecs["gzip"].compress(CSV)}), target="y").rows == ROWS


def test_an_archive_that_cannot_be_read_is_named(read, make):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("t.csv"))
    for data, cause in [
        (make.zipped({"a.csv": CSV, "b.csv": CSV}), "holds 'a.csv', 'b.csv', not one table"),
        (make.zipped({}), "holds nothing"),
        (make.zipped({"a.csv": CSV}, zipfile.ZIP_BZIP2), "other than deflate"),
        (make.zipped({"a.csv": CSV})[:-30], "cut short"),
        (make.zipped({"a": CSV}, zipfile.ZIP_STORED).replace(b"1,a", b"7,a"), "corrupt zip"),
        (make.zipped({"a.zip": make.zipped({"a.csv": CSV})}), "holds a zip archive"),
        (packed.getvalue(), "tar archive"),
        (b"\xd0\xcf\x11\xe0" + bytes(99), "save it as xlsx"),
        (b"\x80\x04\x95\x00\x00\x00\xfe\xff" * 9, "neither text nor"),
    ]:
        with pytest.raises(ReadError, match=cause):
            read(data, target="y")


def test_a_worksheet_is_read_as_its_csv_would_be(read, make):
    rows = [["Sales"], [], [None, "x", "note", "y"], [None, 1.5, 'a "b",\nc', True], []]
    rows += [[None, "1,234.5", "#N/A", False], [None, 3.0, None, True], [None, "Total", 3, 4]]
    got = read(make.workbook(sales=rows), target="y", text=("note",))
    assert got.rows == [(1.5, 'a "b",\nc', "true"), (1234.5, None, "false"), (3, None, "true")]
    assert got.lines == [4, 6, 7]
    assert "taken for a title" in got.said and "totals row" in got.said


def test_the_numbers_of_a_worksheet_are_safe_from_the_decimal_flag(read, make):
    book = make.workbook(sales=[["x", "y"], [1.234, "a"], ["2,5", "b"]])
    assert read(book, target="y", decimal=",").rows == [(1.234, "a"), (2.5, "b")]


def test_the_dates_of_a_worksheet(read, make):
    rows = [["day", "at", "y"], [date(2024, 2, 1), datetime(2024, 2, 1), "a"]]
    got = read(make.workbook(log=rows), target="y", categorical=("day", "at"))
    assert got.rows == [("2024-02-01", "2024-02-01 00:00:00", "a")]


def test_choosing_a_worksheet(read, make):
    sheets = {name: [["x", "y"], [1, name]] for name in ("hidden", "May", "June")}
    book = make.workbook(blank=[], **sheets)
    got = read(book, target="y")
    assert got.rows == [(1, "May")] and "'May', 'June', and 'May' is read" in got.said
    assert read(make.workbook(notes=[["Exported"]], **sheets), target="y").rows == [(1, "May")]
    assert read(book, target="y", sheet="june").rows == [(1, "June")]
    with pytest.raises(ReadError, match=r"no sheet 'July'.*'June'"):
        read(book, target="y", sheet="July")


def test_a_worksheet_that_understates_its_size(read, make):
    with zipfile.ZipFile(io.BytesIO(make.workbook(s=[["x", "y"], *ROWS]))) as book:
        members = {name: book.read(name) for name in book.namelist()}
    name = "xl/worksheets/sheet1.xml"
    members[name] = members[name].replace(b"<sheetData>", b'<dimension ref="A1"/><sheetData>')
    assert read(make.zipped(members), target="y").rows == ROWS


def test_a_flipped_bit_in_parquet_is_found_by_its_checksum(read, make):
    columns = {"x": ["abcdefgh"], "y": ["a"]}
    data = make.parquet(
        columns, write_page_checksum=True, compression="none", write_statistics=False
    )
    assert read(data, target="y").rows == [("abcdefgh", "a")]
    with pytest.raises(ReadError, match="checksum"):
        read(data.replace(b"abcdefgh", b"abcdefgi"), target="y")


def test_no_damaged_byte_of_parquet_crashes_the_reader(read, make):
    clean = make.parquet({"text": ["one", "two"], "y": ["a", "b"]}, compression="none")
    refused = 0
    for at, byte in product(range(clean.index(b"ARROW:schema")), b"\x00\xff"):
        try:
            read(clean[:at] + bytes([byte]) + clean[at + 1 :], target="y")
        except ReadError:
            refused += 1
    assert refused > 100


def test_a_long_window_is_not_called_corrupt(read, make):
    zstd = make.codecs["zstd"]
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 28})
    with pytest.raises(ReadError, match="larger zstd window than the limit of 134,217,728"):
        read(packer.compress(CSV) + packer.flush(), target="y")


def rewritten(make, book, old, new):
    with zipfile.ZipFile(io.BytesIO(book)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    name = "xl/worksheets/sheet1.xml"
    sheet, count = re.subn(old, new, members[name])
    assert count
    return make.zipped(members | {name: sheet})


def test_line_ends_and_merged_cells_of_a_worksheet(read, make):
    book = make.workbook(s=[["t", "y"], ["a_x000D_\nb", "p"], ["c"], ["d"], ["e", "q"], ["f"]])
    merged = b'</sheetData><mergeCells><mergeCell ref="B2:B4"/></mergeCells>'
    got = read(rewritten(make, book, b"</sheetData>", merged), target="y", text=("t",))
    assert got.rows == [("a\nb", "p"), ("c", "p"), ("d", "p"), ("e", "q")]


@pytest.mark.parametrize(("stored", "value"), [(b"", None), (b"0", None), (b"2", 2)])
def test_a_formula_that_was_never_computed(read, make, stored, value):
    book = make.workbook(s=[["x", "y"], [1, "a"], ["=1+1", "b"]])
    got = read(rewritten(make, book, b"<v ?/>|<v></v>", b"<v>%b</v>" % stored), target="y")
    assert got.rows == [(1, "a"), (value, "b")]
    assert ("never computed (1, from cell A3)" in got.said) == (value is None)


def test_typed_numbers_are_read_as_their_text_would_be():
    columns = [
        pa.array([0.1, None, -1e300, 5e-324]),
        pa.array([2**63 - 1, None, -7, 2**53 + 1]),
        pa.array([0.1, None, 2.5, 3], pa.float32()),
        pa.array([1.5, float("nan"), float("inf"), None]),
    ]
    grid = ArrowGrid("t", columns, 1)
    text = ArrowGrid("t", columns, 1).take(slice(None))
    for at in range(len(columns)):
        np.testing.assert_equal(grid.numbers(at, "."), text.numbers(at, "."))
        assert grid.strings(at) == text.strings(at)
