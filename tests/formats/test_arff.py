import random

import pytest

from streamnb.replay.reading import ReadError

pytestmark = pytest.mark.usefixtures("any_block_size")

HEAD = "@relation r\n@attribute a numeric\n@attribute b numeric\n@attribute class {n,y}\n@data\n"


def having(declaration, *values):
    rows = "".join(f"{value},{at},y\n" for at, value in enumerate(values))
    return HEAD.replace("a numeric", declaration) + rows


def test_an_omitted_value_is_zero_or_the_first_level(read):
    got = read(HEAD + "{0 2,2 y}\n{1 5}\n{}\n{0 ?, 2 'y'}\n3,4,y\n")
    assert got.rows == [(2, 0, "y"), (0, 5, "n"), (0, 0, "n"), (None, 0, "y"), (3, 4, "y")]
    assert got.lines == [6, 7, 8, 9, 10]


@pytest.mark.parametrize(
    "text",
    [
        HEAD + "1,?,n\n2.5,-3,y\n",
        HEAD.upper().replace("{N,Y}", "{n,y}") + "1, ?, n\n2.5, -3e0, y",
        "% A, b\n%\n\n" + HEAD.replace("\n", " % note\n\n") + "% c\n1,?,n % d\n\n2.5,-3,y\n%\n",
        HEAD.replace(" ", "\t") + "1\t?\tn\n2.5 -3 y\n",
        HEAD.replace(" {n,y}", "{ 'n' , \"y\" }") + "'1',?,'n'\n2.5,-3,\"y\"\n",
        HEAD + "1,?,n,\n2.5,-3,y,\n",
        HEAD + "1,?,n,{1}\n{0 2.5,1 -3,2 y}, {1.0}\n",
        (HEAD + "1,?,n\n2.5,-3,y\n").replace("\n", "\r\n").encode("utf-16"),
    ],
    ids=["plain", "capitals", "comments", "tabs", "quotes", "moa", "weights of 1", "windows"],
)
def test_the_spellings_of_one_file(read, text):
    got = read(text)
    assert (got.rows, got.skipped) == ([(1, None, "n"), (2.5, -3, "y")], 0)


def test_declared_types_win_over_inference_and_flags_over_both(read):
    codes = having("zip {1010,8020}", 1010, 8020)
    assert read(codes).rows == [("1010", 0, "y"), ("8020", 1, "y")]
    assert read(codes, numeric=("zip",)).kinds["zip"] == "numeric"
    assert read(having("'a b' string", 7, 8)).kinds["a b"] == "text"
    assert read(having("a real", "?", "?")).kinds["a"] == "numeric"
    assert read(having("a real", "1.250"), decimal=",").rows[0][0] == 1.25


def test_a_declared_level_is_never_missing(read):
    got = read(having("a {NA,EU,'?'}", "NA", "?", "'?'"))
    assert [row[0] for row in got.rows] == ["NA", None, "?"]


def test_a_level_is_the_same_with_its_accent_apart(read):
    got = read(having("a {Köln,Graz}", "Ko\u0308ln", "Koln"))
    assert (got.rows, got.skipped) == ([("Köln", 0, "y")], 1)


def test_levels_with_spaces_that_lack_their_quotes(read):
    assert read(having("a {New York, Oslo}", "New York")).rows == [("New York", 0, "y")]


def test_any_text_survives_its_quotes_and_escapes(read):
    chance = random.Random(0)
    texts = ["<" + "".join(chance.choices("a ,%{}?'\"\\\n\té", k=9)) + ">" for _ in range(200)]
    escaped = (
        text.translate({10: "\\n", 9: "\\t", **{c: f"\\{c:c}" for c in b"\\'\"%"}})
        for text in texts
    )
    got = read(having("a string", *(chance.choice("'\"").join(["", e, ""]) for e in escaped)))
    assert [row[0] for row in got.rows] == texts


@pytest.mark.parametrize(
    ("pattern", "value", "moment"),
    [
        ("", "2001-04-03T12:30:00", "2001-04-03 12:30:00"),
        ('"yyyy-MM-dd HH:mm:ss"', '"2001-04-03 12:30:00"', "2001-04-03 12:30:00"),
        ("dd/MM/yy", "03/04/01", "2001-04-03"),
        ("\"MMM d, yyyy 'at' h:mm a\"", "'Apr 3, 2001 at 1:05 PM'", "2001-04-03 13:05:00"),
        ("'yyyyMMdd HH Z'", "'20010403 07 UTC'", "2001-04-03 07:00:00+00:00"),
        ("'yyyy-ww'", "2001-14", "2001-14"),
    ],
)
def test_a_date_is_read_by_its_declared_format(read, pattern, value, moment):
    assert read(having(f"a date {pattern}", value), categorical=("a",)).rows[0][0] == moment


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1,2,maybe", "'maybe' is not among the values declared for 'class'"),
        ("1,n", "2 values for 3 attributes"),
        ("1,,n", "2 values for 3 attributes"),
        ("1,2,3,n", "4 values for 3 attributes"),
        ("x,2,n", "not a finite number"),
        ("1,2,'n", "a quote is not closed"),
        ("{0 1,3 y}", "'3' is not an attribute's index"),
        ("{0 1,0 2}", "an index twice"),
        ("{0 1,2}", "an index and a value"),
        ("{0 1,2 y", "a brace is out of place"),
    ],
)
def test_a_bad_row_is_named(read, row, cause):
    got = read(f"{HEAD}1,2,n\n{row}\n3,4,y\n")
    assert (got.lines, got.skipped) == ([6, 8], 1)
    assert "line 7" in got.said and cause in got.said


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEAD + "1,2,n,{5}\n", "line 6 has an instance weight"),
        (HEAD + "{0 1}, {0.5}\n", "line 6 has an instance weight"),
        (having("a numeric {2}", 1), "line 2: 'a' has an attribute weight"),
        (having("bag relational\n@attribute f real\n@end bag", "'1'"), "'bag' is a relational"),
        (having("petal width real", 1), "line 2: .* needs quotes"),
        (HEAD.replace("@data", "1,2,n"), "line 5: .*@data"),
        (HEAD.replace("@data\n", ""), "ends before its @data"),
        (having("b real", 1), "two columns named 'b'"),
    ],
)
def test_what_cannot_be_read_is_refused_by_name(read, text, cause):
    with pytest.raises(ReadError, match=cause):
        read(text)


def test_the_label_need_not_be_last(read):
    text = "@relation r\n@attribute class {n,y}\n@attribute a real\n@data\nn,1\ny,2\n"
    assert "--target settles it" in read(text).said
    got = read(text, target="class")
    assert (got.rows, got.said) == ([(1, "n"), (2, "y")], "")
