"""One table, written in each format, gives what its CSV gives through every command."""

import json
import pickle
import random
from contextlib import suppress
from types import SimpleNamespace

import pytest

from streamnb.replay.parallel.partitions import partitions
from streamnb.replay.reading import Options, ReadError, open_table
from streamnb.replay.reading.problems import Problems


def test_the_same_scores(form, make, put, scores):
    put(make.csv(form.rows), "csv")
    put(form.write(form.rows))
    flags = "--target label --model adaptive --model mixed"
    assert scores(f"replay input {flags}") == scores(f"replay csv {flags}")
    assert scores(f"replay input csv input {flags}") == scores(f"replay csv csv csv {flags}")


def test_a_saved_model_and_events(form, make, put, run, scores):
    put(make.csv(form.rows), "csv")
    put(form.write(form.rows))
    run("train input --target label --save model")
    run("train csv --target label --save from-csv")
    assert scores("evaluate model input") == scores("evaluate from-csv csv")

    def printed(line, key):
        return [json.loads(each)[key] for each in run(line).stdout.splitlines()]

    answers = printed("predict from-csv csv --json", "probabilities")
    assert printed("predict model input --json", "probabilities") == answers
    assert printed("predict from-csv input --json", "probabilities") == answers
    events = "--target label --events"
    assert printed(f"replay input {events}", "x") == printed(f"replay csv {events}", "x")


def test_a_pipe(form, make, put, run, scores):
    data, line = form.write(form.rows), "replay - --target label --model mixed"
    if form.name in ("parquet", "xlsx", "zip"):
        assert "only from a plain file" in run(line, code=1, stdin=data).stderr
    else:
        assert scores(line, stdin=data) == scores(line, stdin=make.csv(form.rows))


def test_the_parts_that_workers_read(form, put, monkeypatch):
    def rows_of(chunks):
        return [row for each in chunks for row in zip(each.lines, *each.columns, strict=True)]

    monkeypatch.setattr("streamnb.replay.parallel.partitions._SMALLEST", 1)
    monkeypatch.setattr("streamnb.replay.parallel.partitions.result", lambda task: task())
    client = SimpleNamespace(nthreads=lambda: {"all": 9}, submit=lambda task, pure: task)
    paths = [put(form.write(form.rows))]
    with open_table(paths, Options("label")) as table:
        expected = rows_of(table.batches())
    with open_table(paths, Options("label")) as table:
        parts = pickle.loads(pickle.dumps(partitions(table, client)))
    assert rows_of(chunk for part in parts for chunk in part.batches(Problems(True))) == expected
    has_lines = (
        form.name in ("csv", "aligned", "jsonl", "libsvm", "fasttext") or "arff" in form.name
    )
    assert (len(parts) > 1) == has_lines


def test_a_damaged_file_is_read_or_refused_but_never_crashes(form, read):
    chance, clean = random.Random(1), form.write(form.rows[:6])
    pieces = [
        b"",
        b"\n",
        b"\0",
        b"\xff",
        b"1e999",
        b"-",
        b"@data",
        *map(str.encode, "{}[]'\":,%\\? "),
    ]
    outcomes = set()
    for _ in range(60):
        data = bytearray(clean)
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(data) + 1)
            data[at : at + chance.choice([0, 1, 1, 5, len(data)])] = chance.choice(pieces)
        outcome = None
        with suppress(ReadError):
            outcome = len(read(bytes(data), target="label").rows)
        outcomes.add(outcome)
    assert None in outcomes


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("arff", "@relation r\n@attribute x real\n@attribute y {a,b}\n@data\n1,a\n2,b\n"),
        ("libsvm", "1 1:1\n2 1:2\n"),
        ("fasttext", "__label__a one\n__label__b two\n"),
    ],
)
def test_a_format_that_has_labels_needs_no_target(put, run, scores, name, text):
    put(text)
    expected = scores("replay input")
    assert scores(f"replay input --format {name}") == expected
    assert scores("replay input --delimiter space") == expected
    assert "--delimiter does not apply" in run("replay input --delimiter space").stderr
    assert "2 rows learned" in run("train input --save model").stdout
    put("x,y\n1,a\n")
    assert "--target" in run("train input --save model", code=2).stderr


def test_the_flag_overrules_the_content(read):
    got = read("1 1:5\n2 1:6\n", format="csv", delimiter=" ", header=False, target="1")
    assert got.rows == [("1:5", "1"), ("1:6", "2")]
    with pytest.raises(ReadError, match="not a readable Parquet"):
        pytest.importorskip("pyarrow")
        read("x,y\n1,a\n", format="parquet", target="y")
    with pytest.raises(ReadError, match="no format 'xml'"):
        read("x,y\n1,a\n", format="xml", target="y")
