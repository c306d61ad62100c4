"""Small files that stand for gigabytes are refused, or streamed, under caps on memory and time."""

import io
import json
import subprocess
import sys
import zipfile

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs an enforced memory cap")

READER = """
import json, resource, sys
import openpyxl, pyarrow.parquet
from streamnb.replay.reading import Options, ReadError, open_table

used = int(open("/proc/self/statm").read().split()[5]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_DATA, (used + (600 << 20),) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
for path in sys.argv[1:]:
    try:
        with open_table([path], Options("label", text=("t",) * ("long" in path))) as table:
            rows = sum(map(len, table.batches()))
            print(json.dumps(f"{rows} rows {table.problems.warnings}"[:300]))
    except ReadError as error:
        print(json.dumps(str(error)))
"""


def repeated(text, count):
    arrow = pytest.importorskip("pyarrow")
    return arrow.DictionaryArray.from_arrays(arrow.array([0] * count, arrow.int32()), [text])


def parquet_files(make):
    arrow, packed = pytest.importorskip("pyarrow"), {"compression": "zstd", "store_schema": False}
    labels, huge = ["a"] * 4000, repeated("x" * 5_000_000, 4000)
    in_lists = arrow.ListArray.from_arrays([0, 0, 4000], repeated("x" * 900_000, 4000))
    in_struct = arrow.StructArray.from_arrays([arrow.array(labels), huge], ["a", "b"])
    plain = {"t": ["x" * 5_000_000] * 20, "label": labels[:20]}
    apart = {"use_dictionary": False, **packed}
    long = {"t": repeated("x" * 500_000, 1600), "label": labels[:1600]}
    return {
        "dictionary": (make.parquet({"t": huge, "label": labels}, **packed), "over the limit"),
        "struct": (make.parquet({"t": in_struct, "label": labels}, **packed), "over the limit"),
        "lists": (make.parquet({"t": in_lists, "label": labels[:2]}, **packed), "over the limit"),
        "delta": (
            make.parquet(plain, column_encoding="DELTA_BYTE_ARRAY", **apart),
            "over the limit",
        ),
        "plain": (make.parquet(plain, **apart), "over the limit"),
        "long": (make.parquet(long, **packed), "1600 rows"),
    }


def workbooks(make):
    with zipfile.ZipFile(io.BytesIO(make.workbook(s=[["t", "label"], ["word", "a"]]))) as book:
        members = {name: book.read(name) for name in book.namelist()}
    name = "xl/worksheets/sheet1.xml"

    def ending(rows):
        sheet = members[name].replace(b"</sheetData>", rows + b"</sheetData>")
        return make.zipped(members | {name: sheet})

    return {
        "many cells": (ending(b"<row>" + b"<c/>" * 8_000_000 + b"</row>"), "would unpack to"),
        "far row": (ending(b'<row r="2000000000"><c><v>1</v></c></row>'), "more rows than"),
        "far cell": (ending(b'<row r="90000"><c r="XFD90000"><v>1</v></c></row>'), "1 rows"),
    }


def texts(make):
    nested = json.dumps({"k" * 500_000: dict.fromkeys(map(str, range(19_000)), 1), "label": "a"})
    deep = [{f"{n}" + "k" * 30_000: dict.fromkeys(range(100), 1)} for n in range(150)]
    files = {
        "keys": (nested + "\n", "pass the limit"),
        "keys in an array": (f"[{nested}]", "pass the limit"),
        "keys in many rows": ("\n".join(map(json.dumps, deep)), "over the limit"),
        "index": ("1 1:1 999999999999:1\n", "1 rows"),
        "archive": (make.zipped({"t.csv": "x" * (1 << 25)}), "over the limit"),
    }
    for name, codec in make.codecs.items():
        files[name] = (codec.compress(b"x" * (1 << 20)) * 4000, "over the limit")
    for name, (start, filler, cause) in {
        "blank lines": (b"\n", b"\n", "is empty"),
        "item": (b'[{"t": "', b"x", "over the limit"),
        "comments": (b"@relation r\n", b"%" + b"x" * 999 + b"\n", "over the limit"),
    }.items():
        compress = make.codecs["zstd"].compress
        files[name] = (
            compress(start) + compress(filler * ((1 << 20) // len(filler))) * 4000,
            cause,
        )
    return files


@pytest.mark.parametrize("family", [parquet_files, workbooks, texts])
def test_limits_are_checked_before_anything_expands(family, make, put):
    pytest.importorskip("openpyxl"), pytest.importorskip("pyarrow")
    files = family(make)
    paths = [put(content, name) for name, (content, _) in files.items()]
    done = subprocess.run([sys.executable, "-c", READER, *paths], capture_output=True, text=True)
    assert done.returncode == 0, (done.stdout, done.stderr)
    for (name, (_, expected)), line in zip(files.items(), done.stdout.splitlines(), strict=True):
        assert expected in json.loads(line), name
