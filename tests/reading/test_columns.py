"""What each column is taken for, and the warnings about what makes a score a lie."""

import random

import pytest

from streamnb._schema.schema import Schema
from streamnb.replay.reading import ReadError

WORDS = ["red", "fox", "ran", "far", "from", "the", "old", "mill", "and", "hid"]


def table(cell, rows=100, name="t"):
    chance = random.Random(0)
    lines = (f"{cell(n, chance)}\t{chance.random()}\t{chance.choice('ab')}\n" for n in range(rows))
    return f"{name}\tu\ty\n" + "".join(lines)


@pytest.mark.parametrize(
    ("cell", "kind", "warning"),
    [
        (lambda n, r: r.randint(0, 1), "numeric", ""),
        (lambda n, r: r.choice(["0", "1", "2", "3+"]), "categorical", ""),
        (lambda n, r: r.choice(["1st", "2nd", "3rd"]), "categorical", ""),
        (lambda n, r: r.choice(["New York", "Rio de Janeiro"]), "categorical", ""),
        (lambda n, r: r.choice(["None", "Gravel"]), "categorical", ""),
        (lambda n, r: " ".join(r.choices(WORDS, k=4)), "text", ""),
        (lambda n, r: "".join(r.choices("这个电影很好看不", k=12)), "text", ""),
        (lambda n, r: "", "ignored", ""),
        (lambda n, r: "typo" if n == 5 else r.random(), "numeric", "line 7 was skipped"),
        (lambda n, r: r.random() if n % 4 else "low", "categorical", "--numeric 't'"),
        (lambda n, r: n + 100, "numeric", "--ignore 't'"),
        (lambda n, r: f"u{r.getrandbits(64):x}", "ignored", "looks like an id"),
        (lambda n, r: f"2024-03-{n % 28 + 1:02}T10:00:00Z", "datetime", ""),
        (lambda n, r: f"{n % 28 + 1}.03.2024", "datetime", ""),
        (lambda n, r: f"Mar {n % 28 + 1}, 2024 1:05 PM", "datetime", ""),
        (lambda n, r: f"2024-{n % 12 + 1:02}", "ignored", "parts of dates"),
        (lambda n, r: r.choice(["EU", "NA"]), "categorical", "'NA' in 't' is taken as missing"),
        (lambda n, r: r.choice(["Oslo", "oslo"]), "categorical", "--fold-spelling"),
    ],
)
def test_kinds(read, cell, kind, warning):
    got = read(table(cell))
    assert got.kinds["t"] == kind
    assert warning in got.said if warning else not got.said


def test_unordered_ids_are_known_by_their_name(read):
    assert "id" in read(table(lambda n, r: r.getrandbits(30), name="user_id")).said
    assert not read(table(lambda n, r: r.getrandbits(30), name="paid")).said


def test_an_unnamed_index_is_left_out(read):
    assert read(table(lambda n, r: n, name="")).kinds == {"column_1": "ignored", "u": "numeric"}


def test_flags_overrule_the_inference(read):
    text = "a,b,c,d,y\n1,2,3,4,k\n"
    got = read(text, categorical=("A",), text=("2",), ignore=("c,d",))
    assert got.rows == [{"a": "1", "b": "2"}]
    with pytest.raises(ReadError, match="both numeric and text"):
        read(text, numeric=("a",), text=("a",))
    with pytest.raises(ReadError, match="is the target"):
        read(text, ignore=("y",))


def test_a_class_spelled_like_missing_is_announced_and_can_be_kept(read):
    text = "t,y\n1,EU\n2,NA\n3,None\n"
    assert read(text).labels == ["EU", "None"]
    assert "--missing" in read(text).said
    assert read(text, missing=("",)).labels == ["EU", "NA", "None"]


def test_labels_that_differ_only_in_spelling(read):
    text = "t,y\n1,Spam\n2,spam.\n3,1.0\n4,1\n"
    assert "--fold-spelling" in read(text).said
    assert read(text, fold_spelling=True).labels == ["spam", "spam", "1", "1"]


def test_only_the_last_row_can_be_totals(read):
    text = "shop,t,y\nTotal,1,0\nAgip,2,1\nTotal,3,1\n"
    assert read(text).lines == [2, 3]
    assert "--no-totals" in read(text).said
    assert read(text, totals=False).lines == [2, 3, 4]


def test_rows_sorted_by_class(read):
    assert "sorted by class" in read("t,y\n" + "1,a\n" * 20 + "2,b\n" * 20).said
    assert not read("t,y\n" + "1,a\n2,b\n" * 20).said


def test_a_target_with_a_value_for_nearly_every_row(read):
    assert "check --target" in read(table(lambda n, r: n % 2), target="u").said


SAVED = {
    "version": 1,
    "target": "y",
    "columns": [
        {"name": "t", "kind": "numeric", "reason": "numbers", "decimal": ",", "percent": False},
        {"name": "zip", "kind": "categorical", "reason": "as asked", "decimal": None, "unit": ""},
    ],
    "header": ["t", "y", "zip"],
    "missing": None,
    "fold_spelling": False,
}


def test_the_first_format_of_a_layout_stays_readable(read):
    schema = read("t;y;zip\n1,5;a;10\n", categorical=("zip",)).schema
    assert Schema.from_data(SAVED) == schema == Schema.from_data(schema.to_data())
    for damage, message in [({"version": 2}, "newer"), ({"columns": [{}]}, "corrupt")]:
        with pytest.raises(ValueError, match=message):
            Schema.from_data(SAVED | damage)


@pytest.mark.parametrize(
    "text", ["ZIP,t\n10,2.5\n", "2,5;10\n", "2.5,,10\n", '{"zip": 10, "t": 2.5}', "t;zip\n2,500;10"]
)
def test_a_saved_layout_reads_a_file_without_labels(read, text):
    got = read(text, target=None, schema=Schema.from_data(SAVED), labelled=False)
    assert got.rows == [{"t": 2.5, "zip": "10"}]


def test_a_file_that_lacks_columns_of_the_layout(read):
    saved = {"target": None, "schema": Schema.from_data(SAVED), "labelled": False}
    assert "lacks 'zip'" in read("t\n1\n", **saved).said
    with pytest.raises(ReadError, match="none of the columns"):
        read("a,b\n1,2\n", **saved)


@pytest.mark.parametrize(
    ("name", "cell", "kind"),
    [
        ("t", lambda n: n + 1, "ignored"),
        ("t", lambda n: n * 7 % 50, "ignored"),
        ("TicketId", lambda n: 9000 + 3 * n, "ignored"),
        ("year", lambda n: 1970 + n, "numeric"),
        ("customer_id", lambda n: n * 7919 % 1009, "numeric"),
    ],
)
def test_a_row_number_is_left_out(read, name, cell, kind):
    text = f"{name},x,y\n" + "".join(f"{cell(n)},{n % 3},{'ab'[n % 2]}\n" for n in range(50))
    got = read(text)
    assert (got.kinds[name], "is left out" in got.said) == (kind, kind == "ignored")
    assert (
        read(text, numeric=(name,)).kinds[name]
        == read(text, ignore=("x",)).kinds[name]
        == "numeric"
    )
