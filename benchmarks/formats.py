"""Speed and memory of `streamnb train` on one table in each format, and on ten times as much.

    python benchmarks/formats.py [FORMAT...]

The table is the weather stream, repeated; fastText has the sms stream. The model is `mixed`,
which costs little beside the reading. Each run has a fresh process. A workbook is slow to
write and to read, so it has a quarter of the rows. It needs Linux.
"""

import bz2
import gzip
import json
import lzma
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
from common import heading, report, stream_path

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ROWS = 20_000
MEASURED = """
import json, sys, time
import openpyxl, pyarrow.parquet
from streamnb import MixedNB
from streamnb.replay.parallel import train

began = time.process_time()
train(sys.argv[1], "label", MixedNB())
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(json.dumps([time.process_time() - began, int(peak.split()[1]) / 1024]))
"""


def packed(compress: Callable[[bytes], bytes]) -> Callable[[Any, Path], object]:
    return lambda frame, path: path.write_bytes(compress(frame.to_csv(index=False).encode()))


def write_zip(frame: Any, path: Path) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("table.csv", frame.to_csv(index=False))


def write_arff(frame: Any, path: Path) -> None:
    head = [f"@attribute {name} {'{0,1}' if name == 'label' else 'real'}" for name in frame]
    rows = frame.to_csv(index=False, header=False)
    path.write_text("\n".join(["@relation weather", *head, "@data", rows]))


def write_libsvm(frame: Any, path: Path) -> None:
    with open(path, "w") as file:
        for *values, label in frame.itertuples(index=False):
            print(label, *(f"{at}:{x}" for at, x in enumerate(values, 1) if x), file=file)


def write_fasttext(frame: Any, path: Path) -> None:
    sms = pd.read_csv(stream_path("sms")).sample(len(frame), replace=True, random_state=0)
    path.write_text("\n".join("__label__" + sms["label"] + " " + sms["text"]), encoding="utf-8")


def write_xlsx(frame: Any, path: Path) -> None:
    import openpyxl

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in [list(frame), *frame.itertuples(index=False)]:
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


def measured(write: Callable[[Any, Path], object], frame: Any) -> list[float]:
    """CPU seconds and peak megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table")
        write(frame, path)
        line = [sys.executable, "-W", "ignore", "-c", MEASURED, str(path)]
        return list(json.loads(subprocess.check_output(line, cwd=folder)))


def main() -> None:
    weather = pd.read_csv(stream_path("weather"))
    large = weather.sample(10 * ROWS, replace=True, random_state=0, ignore_index=True)
    heading("Format", "Rows", "Time a row, over CSV's", "Peak", "With ten times the rows")
    csv_seconds = None
    for name in ["CSV", *sys.argv[1:]] if sys.argv[1:] else WRITERS:
        rows = ROWS // 4 if name == "xlsx" else ROWS
        (_, before), (taken, after) = (
            measured(WRITERS[name], large[:size]) for size in (rows, 10 * rows)
        )
        csv_seconds = csv_seconds or taken / rows
        ratio, growth = taken / rows / csv_seconds, after / before - 1
        report(name, f"{rows:,}", f"{ratio:.1f}", f"{before:.0f} MB", f"{growth:+.0%}")


if __name__ == "__main__":
    main()
