"""A folder per class, mail, and folders of Parquet."""

import gzip
import json
from datetime import datetime, timedelta
from email.message import EmailMessage
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from streamnb.replay.reading import Options, ReadError, open_table


@pytest.fixture
def tree(put):
    def tree(files):
        for name, content in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            put(content, name)

    return tree


def table(*paths, labelled=True, **options):
    """The schema, and the rows as tuples that end with the label."""
    with open_table(paths, Options(**options), labelled=labelled) as opened:
        rows = [
            row
            for batch in opened.batches()
            for row in zip(*batch.columns, [batch.labels[c] for c in batch.codes], strict=True)
        ]
        return opened.schema.kinds, rows


def message(subject, text, html=None):
    mail = EmailMessage()
    mail["Subject"], mail["From"] = subject, "Zoë <z@example.org>"
    mail.set_content(text, charset="latin-1", cte="8bit")
    if html:
        mail.add_alternative(html, subtype="html", cte="base64")
        mail.add_attachment("unread", filename="a.txt")
    return mail.as_bytes()


def test_each_text_file_is_a_row_and_its_folder_the_label(tree, run, scores):
    files = {f"d/{y}/{n % 2}/{n}": f"{y}ish,\nwords" for y in ("ham", "spam") for n in range(30)}
    tree(files | {"d/.git/x": "x", "d/ham/.DS_Store": b"\xff", "new/a.txt": "spamish"})
    kinds, rows = table("d")
    assert kinds == {"text": "text", "file": "ignored"}
    assert sorted(rows) == [("hamish,\nwords", "ham")] * 30 + [("spamish,\nwords", "spam")] * 30
    assert not json.loads(run("replay d --json --model multinomial --save m").stdout)["warnings"]
    assert scores("evaluate m d")[0][0] == 1
    answer = json.loads(run("predict m new --json --keep file").stdout)
    assert (answer["prediction"], answer["kept"]) == ("spam", {"file": "a.txt"})


def test_a_folder_that_is_something_else_is_refused(tree):
    tree({"flat/a.txt": "x", "tables/2024/a.csv": "x,y\n1,a\n", "bad/a/b": b"caf\xe9 au lait"})
    Path("empty").mkdir()
    for name, cause in [
        ("flat", "no folder for each class"),
        ("tables", "folder of tables"),
        ("empty", "no folder with files"),
        ("bad", "b, line 1: the byte 0xe9"),
    ]:
        with pytest.raises(ReadError, match=cause):
            table(name)
    assert table("bad", encoding="latin-1")[1] == [("café au lait", "a")]


def test_a_message_is_its_subject_sender_and_text(tree, run):
    html = '<p>v<b></b>iagra <a href="http://x.example/a">here</a>'
    plain, spam = message("Grüße", "café"), message("Offer", "unread", html)
    raw = "From: a@b\nSubject: 안녕\nContent-Type: text/plain; charset=nonsense\n\nhé".encode()
    tree({"d/ham/cur/1": plain, "d/ham/2.eml": raw, "d/spam/3.eml.gz": gzip.compress(spam)})
    expected = [
        ("Grüße", "Zoë <z@example.org>", "café", "ham"),
        ("Offer", "Zoë <z@example.org>", "viagra here\n\nhttp://x.example/a", "spam"),
        ("안녕", "a@b", "hé", "ham"),
    ]
    assert sorted(table("d")[1]) == expected
    assert table("d/spam/3.eml.gz", "d/ham/2.eml")[1] == expected[1:]
    run("train d --save m")
    assert '"prediction": "spam"' in run("predict m - --json", stdin=spam).stdout


def test_an_mbox_holds_many_messages(tree, any_block_size):
    start = b"From z@example.org Mon Jan  1 09:00:00 2024\n"
    bodies = ["one\n\nFrom here on", "two"]
    tree({"junk.mbox": b"\n".join(start + message("S", body) for body in bodies)})
    assert [row[2:] for row in table("junk.mbox")[1]] == [(body, "junk") for body in bodies]


def test_a_folder_of_parquet_is_one_table(tree, make, run):
    tree(
        {
            "d/region=eu/y=a/0.parquet": make.parquet({"x": [1, 2]}, row_group_size=1),
            "d/region=n%2Fz/y=b/0.parquet": make.parquet({"late": ["p"], "x": [3]}),
            "d/region=__HIVE_DEFAULT_PARTITION__/y=a/0.parquet": make.parquet({"x": [4]}),
            "d/_SUCCESS": "",
        }
    )
    kinds, rows = table("d", target="y")
    assert list(kinds) == ["x", "region", "late"]
    assert rows[1:] == [(1, "eu", None, "a"), (2, "eu", None, "a"), (3, "n/z", "p", "b")]
    assert rows[0] == (4, None, None, "a")
    assert table("d/region=eu/y=a/0.parquet", target="y")[1] == [(1, "eu", "a"), (2, "eu", "a")]
    tree({"d/region=eu/y=a/1.parquet": "not that"})
    with pytest.raises(ReadError, match=r"1\.parquet is not a readable"):
        table("d", target="y")


def test_the_types_of_parquet(read, make, put):
    arrow = pytest.importorskip("pyarrow")
    tensors = arrow.FixedShapeTensorArray.from_numpy_ndarray(np.arange(8.0).reshape(2, 2, 2))
    columns = {
        "v": tensors,
        "end": arrow.array([datetime(9999, 12, 31)] * 2, arrow.timestamp("us")),
        "took": [timedelta(seconds=1.5)] * 2,
        "y": ["a", "b"],
    }
    kinds, rows = table(
        put(make.parquet(columns, use_deprecated_int96_timestamps=True)), target="y"
    )
    assert kinds == {"v": "vector", "end": "datetime", "took": "numeric"}
    assert (list(rows[1][0]), *rows[1][1:]) == ([4, 5, 6, 7], "9999-12-31T00:00:00", 1.5, "b")
    frame = pd.DataFrame({"c": [7, 8], "s": ["1", "2"], "y": ["a", "b"]}).astype("category")
    assert read(frame.to_parquet(), target="y").rows == [("7", "1", "a"), ("8", "2", "b")]
