"""A frame as a file, in each format that the commands read."""

import bz2
import gzip
import lzma
import sys
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


def packed(compress: Callable[[bytes], bytes]) -> Callable[[Any, Path], object]:
    return lambda frame, path: path.write_bytes(compress(frame.to_csv(index=False).encode()))


def write_zip(frame: Any, path: Path) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("table.csv", frame.to_csv(index=False))


def write_arff(frame: Any, path: Path) -> None:
    kinds = {name: "real" if frame[name].dtype.kind in "if" else "string" for name in frame}
    head = [f"@attribute '{name}' {kind}" for name, kind in kinds.items()]
    rows = frame.to_csv(index=False, header=False, na_rep="?")
    path.write_text("\n".join(["@relation rows", *head, "@data", rows]), encoding="utf-8")


def write_libsvm(frame: Any, path: Path) -> None:
    with open(path, "w") as file:
        for *values, label in frame.itertuples(index=False):
            print(label, *(f"{at}:{x}" for at, x in enumerate(values, 1) if x), file=file)


def write_fasttext(frame: Any, path: Path) -> None:
    lines = "__label__" + frame["label"] + " " + frame["text"].fillna("").str.replace("\n", " ")
    path.write_text("\n".join(lines), encoding="utf-8")


def write_xlsx(frame: Any, path: Path) -> None:
    import openpyxl

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in [list(frame), *frame.astype(object).fillna("").itertuples(index=False)]:
        sheet.append(row)
    book.save(path)


WRITERS: dict[str, Callable[[Any, Path], object]] = {
    "CSV": packed(bytes),
    "gzip": packed(lambda data: gzip.compress(data, 6)),
    "bzip2": packed(bz2.compress),
    "xz": packed(lambda data: lzma.compress(data, preset=1)),
    "zstd": packed(zstd.compress),
    "zip": write_zip,
    "Aligned": lambda frame, path: path.write_text(frame.to_csv(index=False).replace(",", "   ")),
    "JSON Lines": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "JSON array": lambda frame, path: frame.to_json(path, orient="records"),
    "Parquet": lambda frame, path: frame.to_parquet(path),
    "ARFF": write_arff,
    "LIBSVM": write_libsvm,
    "fastText": write_fasttext,
    "xlsx": write_xlsx,
}
# The formats that hold only one kind of column.
ONLY_FOR = {"Aligned": "numbers", "ARFF": "numbers", "LIBSVM": "numbers", "fastText": "text"}
