import bz2
import gzip
import io
import json
import lzma
import random
import sys
import zipfile
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from streamnb.replay.cli import main
from streamnb.replay.reading import Options, open_table

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


def zipped(members, method=zipfile.ZIP_DEFLATED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def workbook(**sheets):
    book, data = pytest.importorskip("openpyxl").Workbook(write_only=True), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(data)
    return data.getvalue()


def parquet(columns, **options):
    arrow, data = pytest.importorskip("pyarrow"), io.BytesIO()
    pytest.importorskip("pyarrow.parquet").write_table(arrow.table(columns), data, **options)
    return data.getvalue()


def cells(rows):
    return [list(rows[0]), *(list(row.values()) for row in rows)]


def csv(rows):
    return "".join(",".join(map(str, line)) + "\n" for line in cells(rows)).encode()


def arff(rows, sparse=False):
    """Texts are the cells with a space. A sparse row leaves out zeros and first levels."""
    lines, omitted = ["@relation r"], []
    for name, first in rows[0].items():
        levels = sorted({row[name] for row in rows})
        if isinstance(first, str) and " " not in first:
            lines.append(f"@attribute {name} {{{','.join(levels)}}}")
        else:
            lines.append(f"@attribute {name} {'string' if isinstance(first, str) else 'numeric'}")
        omitted.append(levels[0] if lines[-1].endswith("}") else 0)
    lines.append("@data")
    for row in cells(rows)[1:]:
        words = [repr(cell) if " " in str(cell) else str(cell) for cell in row]
        stored = [f"{at} {word}" for at, word in enumerate(words) if row[at] != omitted[at]]
        lines.append(f"{{{','.join(stored)}}}" if sparse else ",".join(words))
    return "\n".join([*lines, ""]).encode()


def libsvm(rows):
    return "".join(
        " ".join([label, *(f"{at}:{x}" for at, x in enumerate(values, 1) if x)]) + "\n"
        for *values, label in cells(rows)[1:]
    ).encode()


WRITERS = {
    "csv": csv,
    "aligned": lambda rows: "".join(
        "".join(f"{cell!s:>{40 if ' ' in str(cell) else 8}}  " for cell in line) + "\n"
        for line in cells(rows)
    ).encode(),
    "jsonl": lambda rows: "".join(json.dumps(row) + "\n" for row in rows).encode(),
    "json": lambda rows: json.dumps(rows).encode(),
    "indented json": lambda rows: json.dumps(rows, indent=2).encode(),
    "parquet": lambda rows: parquet({name: [row[name] for row in rows] for name in rows[0]}),
    "xlsx": lambda rows: workbook(rows=cells(rows)),
    "arff": arff,
    "sparse arff": lambda rows: arff(rows, sparse=True),
    "libsvm": libsvm,
    "fasttext": lambda rows: "".join(f"__label__{r['label']} {r['text']}\n" for r in rows).encode(),
    "gzip": lambda rows: gzip.compress(csv(rows)),
    "bzip2": lambda rows: bz2.compress(csv(rows)),
    "xz": lambda rows: lzma.compress(csv(rows)),
    "zstd": lambda rows: zstd.compress(csv(rows)),
    "zip": lambda rows: zipped({"data/t.csv": csv(rows)}),
}


@pytest.fixture(scope="session")
def make():
    codecs = {"gzip": gzip, "bzip2": bz2, "xz": lzma, "zstd": zstd}
    return SimpleNamespace(
        zipped=zipped, workbook=workbook, parquet=parquet, arff=arff, csv=csv, codecs=codecs
    )


@pytest.fixture(params=WRITERS)
def form(request):
    """A format's name and writer, and as much of one synthetic table as the format can hold."""
    chance, rows = random.Random(0), []
    for _ in range(120):
        y = chance.randrange(3)
        row = {
            "1": round(chance.gauss(y - 1, 1), 2),
            "2": chance.choice([0, 0, y, 4]),
            "plan": chance.choice("pqr"[y:]),
            "text": " ".join(f"wö{chance.randrange(3 * y, 12)}" for _ in range(6)),
            "label": "abc"[y],
        }
        held = {"libsvm": ["1", "2", "label"], "fasttext": ["text", "label"]}
        rows.append({name: row[name] for name in held.get(request.param, row)})
    return SimpleNamespace(name=request.param, write=WRITERS[request.param], rows=rows)


@pytest.fixture
def put(tmp_path, monkeypatch):
    """Write a file in the current folder, under a name that says nothing of its format."""
    monkeypatch.chdir(tmp_path)

    def put(content, name="input"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return put


@pytest.fixture
def read(put, flag_wording):
    """The rows of some contents, as tuples that end with the label. None is missing."""

    def read(*contents, schema=None, labelled=True, **options):
        paths = [put(content, f"input{at}") for at, content in enumerate(contents)]
        rows, lines = [], []
        with open_table(paths, Options(**options), schema, labelled=labelled) as table:
            for chunk in table.batches():
                labels = [[chunk.labels[code] for code in chunk.codes]] if labelled else []
                for row in zip(*chunk.columns, *labels, strict=True):
                    rows.append(tuple(value if value == value else None for value in row))
                lines += chunk.lines.tolist()
        return SimpleNamespace(
            rows=rows,
            lines=lines,
            schema=table.schema,
            kinds=table.schema.kinds,
            skipped=table.problems.skipped,
            said="\n".join(table.problems.warnings),
        )

    return read


@pytest.fixture
def run(put):
    def run(line, code=0, stdin=None):
        result = CliRunner().invoke(main, line.split(), input=stdin, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return run


@pytest.fixture
def scores(run):
    """Each model's accuracy and log loss, from a command that prints a summary."""

    def scores(line, stdin=None):
        summary = json.loads(run(f"{line} --json", stdin=stdin).stdout)
        assert summary["rows"] and not summary["skipped"]
        return [(model["accuracy"], model["log_loss"]) for model in summary["models"]]

    return scores


@pytest.fixture(params=[7, 1 << 18], ids=["tiny blocks", "one block"])
def any_block_size(request, monkeypatch):
    """Where the blocks end must never matter."""
    monkeypatch.setattr("streamnb.replay.reading.source.BLOCK", request.param)
