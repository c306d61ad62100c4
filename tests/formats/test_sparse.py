"""LIBSVM, and the wide tables that it shares with sparse ARFF."""

import json
import random

import numpy as np
import pytest

import streamnb


def test_an_absent_index_is_zero(read, any_block_size):
    got = read("+1 1:0.5 3:2\n-1 2:1.5 3:1\n")
    assert got.rows == [(0.5, 0, 2, "1"), (0, 1.5, 1, "-1")]
    assert got.kinds == dict.fromkeys("123", "numeric")


def test_the_spellings_of_a_row(read, any_block_size):
    got = read("# note\n1.0 qid:3 0:1\t02:-2E1 # a:b\n\n+1 2:nan 1:.5 \n2\n")
    assert got.rows == [(1, 0, -20, "1"), (0, 0.5, None, "1"), (0, 0, 0, "2")]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1,2 1:1", "it has 2 labels ('1', '2')"),
        ("1 1:1 1:2", "an index twice"),
        ("1 1:x", "'1:x' is not an index"),
        ("1 -1:2", "'-1:2' is not an index"),
        ("1 1:1 2", "'2' is not an index"),
        ("1 1:1e999", "not a finite number"),
    ],
)
def test_a_bad_row_is_named(read, row, cause):
    got = read(f"1 1:1\n{row}\n2 1:2\n")
    assert (got.lines, got.skipped) == ([1, 3], 1)
    assert "line 2" in got.said and cause in got.said


def test_rows_to_predict_need_no_single_label(read):
    schema = read("1 1:1 3:1\n").schema
    got = read("1:5 2:6\n1,2 1:7\n", schema=schema, labelled=False)
    assert (got.rows, got.said) == ([(5, 6, 0), (7, 0, 0)], "")


def test_an_index_first_seen_late(read, put, run):
    text = "1 1:1\n2 2:1\n" * 30_000 + "3 4:7\n"
    got = read(text)
    assert (got.rows[0], got.rows[-1]) == ((1, 0, 0, 0, "1"), (0, 0, 0, 7, "3"))
    piped = "train - --model mixed --save model"
    assert "line 60001: the index 4 is beyond" in run(piped, stdin=text).stderr
    assert "beyond" not in run(f"{piped} --numeric 4", stdin=text).stderr


def test_rows_that_are_wide_but_full_stay_numbers(read):
    row = " ".join(f"{index}:-1" for index in range(1, 1200, 2))
    assert read(f"1 {row}\n").rows == [(*[-1, 0] * 599, -1, "1")]


@pytest.fixture(scope="module")
def documents():
    """Synthetic word counts in 50,000 columns, as a matrix, and their labels."""
    sparse, chance = pytest.importorskip("scipy.sparse"), random.Random(0)
    labels = [chance.randrange(3) for _ in range(300)]
    matrix = sparse.dok_array((len(labels), 50_000))
    for row, label in enumerate(labels):
        for index in [*chance.sample(range(10 * label, 60), 6), chance.randrange(50_000)]:
            matrix[row, index] = chance.randint(1, 3)
    return matrix.tocsr(), labels


@pytest.fixture(params=["libsvm", "arff"])
def wide(request, documents, put):
    matrix, labels = documents
    lists = matrix.tolil()
    rows = [zip(*row, strict=True) for row in zip(lists.rows, lists.data, strict=True)]
    if request.param == "libsvm":
        lines = [
            f"{y} " + " ".join(f"{i}:{x}" for i, x in row)
            for row, y in zip(rows, labels, strict=True)
        ]
    else:
        lines = ["@relation r", *(f"@attribute {i} real" for i in range(50_000))]
        lines += ["@attribute label {0,1,2}", "@data"]
        lines += [
            "{" + "".join(f"{i} {x}," for i, x in row) + f"50000 {y}}}"
            for row, y in zip(rows, labels, strict=True)
        ]
    return put("\n".join(lines))


@pytest.mark.parametrize("name", ["Multinomial", "Bernoulli"])
def test_wide_rows_give_the_answers_of_scikit_learn(wide, documents, run, name):
    matrix, labels = documents
    used = matrix[:, np.unique(matrix.indices)]  # A column that is always zero is no token.
    peer = getattr(pytest.importorskip("sklearn.naive_bayes"), f"{name}NB")().fit(used, labels)
    run(f"train {wide} --model {name.lower()} --save model")
    answers = map(json.loads, run(f"predict model {wide} --json").stdout.splitlines())
    ours = [[answer["probabilities"][label] for label in "012"] for answer in answers]
    assert np.allclose(ours, peer.predict_proba(used))


def test_wide_rows_cost_what_is_stored(wide, run, scores, tmp_path):
    [(accuracy, _)] = scores(f"replay {wide} --save model")
    assert accuracy > 0.45
    assert (tmp_path / "model").stat().st_size < 300_000
    model = streamnb.load("model")
    assert model.predict_one({"features": {str(index): 2 for index in range(6)}}) == "0"


def test_a_model_for_dense_numbers_refuses_wide_rows(put, run):
    put("1 1:1 50000:2\n")
    assert "--model adaptive" in run("replay input --model gaussian", code=1).stderr
    assert "cannot be numeric" in run("replay input --numeric features", code=1).stderr


def test_a_wide_row_keeps_signs_and_gives_up_the_columns_named(read):
    text = "1 1:3 2:0 5:-2 50000:1\n2 7:4\n"
    assert read(text).rows == [({"1": 3, "-5": 2, "50000": 1}, "1"), ({"7": 4}, "2")]
    got = read(text, numeric=("5",), ignore=("1",))
    assert got.rows == [(-2, {"50000": 1}, "1"), (0, {"7": 4}, "2")]
    again = read("1 1:3 5:6 7:1\n", schema=got.schema)
    assert again.rows == [(6, {"7": 1}, "1")]


def test_wide_arff_of_every_type(read):
    words = "".join(f"@attribute w{at} {{0,1}}\n" for at in range(1100))
    head = f"@relation r\n@attribute y {{a,b}}\n@attribute s string\n@attribute c {{p,q}}\n{words}"
    got = read(head + "@data\n{0 b,1 'x y',2 q,3 1,4 ?,1102 1}\n{2 p}\n", target="y")
    counts = {"c=q": 1, "w0": 1, "w1099": 1}
    assert got.rows == [("x y", counts, "b"), (None, {}, "a")]
