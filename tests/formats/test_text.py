"""fastText, JSON arrays, aligned columns, and bytes that do not decode."""

import json
import os
import random
import threading

import pytest

from streamnb.replay.reading import Options, ReadError, open_table

pytestmark = pytest.mark.usefixtures("any_block_size")


def test_fasttext(read):
    got = read(
        '__label__rail the night train\n\nby "boat, __label__sea\n__label__sea\t7\nno label\n'
    )
    assert got.rows == [("the night train", "rail"), ('by "boat,', "sea"), ("7", "sea")]
    assert (got.kinds, got.lines) == ({"text": "text"}, [1, 3, 4])


def test_fasttext_whose_first_line_has_no_label(read):
    got = read("the first one\n__label__rail night train\n__label__sea our boat\n")
    assert got.rows == [("night train", "rail"), ("our boat", "sea")]


def test_fasttext_with_several_labels(read):
    text = "__label__a __label__a one\n__label__a __label__b two\n"
    got = read(text)
    assert got.rows == [("one", "a")]
    assert "line 2 was skipped: it has 2 labels ('a', 'b')" in got.said
    assert read(text, schema=got.schema, labelled=False).rows == [("one",), ("two",)]
    bare = read("one, two\nthree\n", schema=got.schema, labelled=False, format="fasttext")
    assert bare.rows == [("one, two",), ("three",)]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("y,x\n__label__a,1\n", {"target": "y"}),
        ("__label__a,1\n", {"target": "1", "header": False}),
        ("__label__a\t1\n", {"target": "1", "header": False}),
    ],
)
def test_a_table_of_such_labels_is_still_a_table(read, text, options):
    assert read(text, **options).rows == [(1, "__label__a")]


def test_a_json_array_gives_the_rows_of_json_lines(read):
    chance = random.Random(0)
    values = [1, -2.5e-7, None, True, float("nan"), 'a"],{\\', "é😀\n", ["p", "q"], "", 10**30]
    rows = [
        {"x": chance.choice(values), "in": {"z": chance.choice(values)}, "y": chance.choice("ab")}
        for _ in range(60)
    ]
    options = {"target": "y", "categorical": ("x", "in.z")}
    expected = read("".join(json.dumps(row) + "\n" for row in rows), **options)
    for text in json.dumps(rows), f"```json\n{json.dumps(rows, indent=1)}\n```\n":
        got = read(text, **options)
        assert (got.rows, got.lines) == (expected.rows, expected.lines)


def test_an_item_that_is_no_object_is_a_bad_row(read):
    got = read('[{"x": 1, "y": "a"}, 123456789.5, [], {"x": 2, "y": "b"}, 7]', target="y")
    assert (got.rows, got.skipped) == ([(1, "a"), (2, "b")], 3)


@pytest.mark.parametrize(
    ("end", "cause"),
    [
        (', {"x": 2', "row 2: the file ends before"),
        ("", "row 2: the file ends before"),
        (' {"x": 2}]', "row 2: a comma"),
        (', {"x": oops, "y": "b"}, {"x": 3}]', "row 2: Expecting value near 'oops"),
        (']\n[{"x": 2, "y": "b"}]', "outside the array"),
        (",\n]\n", "row 2: a comma follows the last row"),
        (', {"x": no}]', "row 2: Expecting value near 'no"),
        ("]]", "outside the array"),
        (", " + "[" * 200_000, "nested too deeply"),
    ],
    ids=lambda text: text[:12],
)
def test_a_broken_array_is_refused(read, end, cause):
    with pytest.raises(ReadError, match=cause):
        read('[{"x": 1, "y": "a"}' + end, target="y")


def test_names_in_brackets_are_not_json(read):
    assert read("[x],[y]\n1,a\n", target="[y]").rows == [(1, "a")]


@pytest.mark.parametrize(
    "text",
    [
        "size city y\n1.5 Oslo a\n-20 Graz b\n",
        "  size   city  y\n   1.5   Oslo  a  \n   -20   Graz  b\n",
        "Sales\n\nsize    city    y\n------  ------  --\n1.5     Oslo    a\n-20     Graz    b\n",
        "size  city  y\n 1,5  Oslo  a\n -20  Graz  b\n",
        '"size" "city" "y"\n"1" 1.5 "Oslo" "a"\n"2" -20 "Graz" "b"\n',
    ],
    ids=["single", "padded", "ruled", "decimal comma", "r"],
)
def test_aligned_columns(read, text):
    got = read(text, target="y")
    assert [row[-3:] for row in got.rows] == [(1.5, "Oslo", "a"), (-20, "Graz", "b")]
    assert not got.skipped


def test_aligned_cells_may_hold_a_space_but_not_be_blank(read):
    rows = "New York  1   a\nOslo      2   b\n" * 6 + "San Jose      a\n"
    got = read("home town x   y\n".replace("town", "town ") + rows, target="y")
    assert (got.rows[:2], got.skipped) == ([("New York", 1, "a"), ("Oslo", 2, "b")], 1)


def test_aligned_columns_without_a_header(read):
    assert read(" 1,5  2  a\n10,5  3  b\n", target="3").rows == [(1.5, 2, "a"), (10.5, 3, "b")]


def test_one_column_of_phrases_is_not_aligned(read):
    schema = read("t,y\nred car,a\n", target="y").schema
    for text, header in [("t\nred car\n", None), ("red car\n", False)]:
        assert read(text, schema=schema, labelled=False, header=header).rows == [("red car",)]


@pytest.mark.parametrize("text", ["u,v,y;\n1,2,a;\n3,4,b;\n", "u;v;y,,\n1;2;a,,\n3;4;b,,\n"])
def test_another_delimiter_at_the_end_of_each_line(read, text):
    assert read(text, target="y").rows == [(1, 2, "a"), (3, 4, "b")]


def test_one_stray_byte_among_good_accents(read):
    data = ("x,y\n" + "é,Zürich\n" * 20).encode() + b"M\xfcnchen,Z\xc3\xbcrich\n"
    with pytest.raises(ReadError, match=r"line 22: .*--encoding-errors replace") as refusal:
        read(data, target="y")
    assert "windows-1252" not in str(refusal.value)
    got = read(data, target="y", encoding_errors="replace")
    assert got.rows[-2:] == [("é", "Zürich"), ("M\ufffdnchen", "Zürich")]


@pytest.mark.parametrize(
    ("encoding", "word"), [("cp949", "한국어 문장입니다"), ("cp1252", "Zürich")]
)
def test_replacing_is_not_offered_for_a_code_page(read, encoding, word):
    with pytest.raises(ReadError, match="--encoding") as refusal:
        read(("x,y\n" + f"{word},a\n" * 20).encode(encoding), target="y")
    assert "replace" not in str(refusal.value)


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="needs /dev/fd")
@pytest.mark.parametrize(
    ("first", "second"),
    [
        ('[{"x": 1, "label": "1"}', ', {"x": 2, "label": "2"}'),
        ("% a, b\n@relation r\n@attribute x real\n@attribute label {1,2}\n@data\n1,1\n", "2,2\n"),
        ("1 1:1\n", "2 1:2\n"),
        ("__label__1 one\n", "__label__2 two\n"),
        ("x label\n1 1\n", "2 2\n"),
    ],
    ids=["json", "arff", "libsvm", "fasttext", "aligned"],
)
def test_rows_come_while_the_pipe_is_open(first, second, monkeypatch):
    monkeypatch.setattr("streamnb.replay.reading.source.LOOK_SECONDS", 0)
    monkeypatch.setattr("streamnb.replay.reading.source.BLOCK", 999)
    out, into = os.pipe()
    with open(out, "rb"), open(into, "wb", buffering=0) as writer:
        rescue = threading.Timer(10, writer.close)  # For a reader that waits for the end.
        rescue.start()
        writer.write(first.encode())
        with open_table([f"/dev/fd/{out}"], Options("label")) as table:
            chunks = table.batches()
            assert next(chunks).labels == ["1"]
            writer.write(second.encode())
            assert next(chunks).labels == ["2"]
        rescue.cancel()


def test_a_delimiter_is_suggested_only_where_it_would_work(read):
    with pytest.raises(ReadError, match="--delimiter '~'"):
        read("x~y\n1~a\n", target="y")
    assert read("x~y\n1~a\n", target="y", delimiter="~").rows == [(1, "a")]
    for text in "ham see you at six\nspam win\nham ok then\n", "1 a:1 b:2\n0 b:1 c:4 d:1\n":
        for target in "y", "1":
            with pytest.raises(ReadError) as refusal:
                read(text, target=target)
            assert "--delimiter" not in str(refusal.value)


@pytest.mark.parametrize(
    "text",
    [
        "      x  y\n" + "".join(f"{n:<2}  1.5  a\n{n + 1:<2}  2.5  b\n" for n in range(0, 12, 2)),
        "x\xa0\xa0\xa0 y\n1.5\xa0 a\n2.5\xa0 b\n",
        "| x | y |\n|--:| --- |\n| 1.5 | a |\n| 2.5 | b |\n",
    ],
    ids=["a printed frame", "from a web page", "Markdown"],
)
def test_a_pasted_table(read, text):
    got = read(text, target="y")
    assert (set(got.rows), got.skipped) == ({(1.5, "a"), (2.5, "b")}, 0)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"data": [{"x": 1, "y": "a"}, {"x": 2, "y": "b"}]}', "one JSON document"),
        ('{"x": {"0": 1, "1": 2}, "y": {"0": "a", "1": "b"}}', "orient='records'"),
        ("1 price:3 size:2.5\n0 price:4 size:1\n", "pairs such as 'size:2.5'"),
        ("1 1:3:0.5 2:7:1\n0 1:4:0.5 2:8:1\n", "pairs such as '2:7:1'"),
    ],
)
def test_a_format_that_only_looks_familiar_is_refused(read, text, cause):
    with pytest.raises(ReadError, match=cause):
        read(text, target="y")


def test_a_model_from_fasttext_predicts_plain_lines_and_tables(put, run):
    put("__label__rail the night train\n__label__sea our boat\n", "t")
    run("train t --model multinomial --save m")
    for rows in ("a train, at night\nboat\n", "id,Text\n1,train\n2,boat\n"):
        answers = run(f"predict m {put(rows)} --json").stdout.splitlines()
        assert [json.loads(answer)["prediction"] for answer in answers] == ["rail", "sea"]


@pytest.mark.parametrize("options", [{}, {"format": "fasttext"}])
def test_a_comma_after_a_fasttext_label_is_no_part_of_it(read, options):
    got = read("__label__tea, green leaves\n__label__coffee, dark, roasted\n", **options)
    assert got.rows == [("green leaves", "tea"), ("dark, roasted", "coffee")]
    assert read("__label__tea, green leaves\n", **options).rows == [("green leaves", "tea")]


def test_a_table_whose_labels_look_like_fasttext(read):
    assert read("__label__a, 1, 2\n" * 3, target="1").rows == [(1, 2, "__label__a")] * 3
