"""Batches give the same answers as single rows, in the caller's own types."""

from http import HTTPStatus

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from streamnb import CategoricalNB, GaussianNB, MixedNB, MultinomialNB
from streamnb._base.batch import Batch
from streamnb._models.registry import MODELS

from .streams import EVERY_MODEL, assert_same, build, stream, trained

FRAMES = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "arrow": pa.table}
MATRICES = {
    "array": np.asarray,
    "fortran": np.asfortranarray,
    "float32": lambda X: X.astype(np.float32),
    "csr": sparse.csr_array,
    "csc": sparse.csc_matrix,
    "pandas": pd.DataFrame,
    "sparse pandas": lambda X: pd.DataFrame(X).astype(pd.SparseDtype(int, 0)),
    "lists": np.ndarray.tolist,
}


def by_row(model, rows):
    return np.array([list(model.predict_proba_one(x).values()) for x in rows])


@pytest.mark.parametrize("library", FRAMES)
@pytest.mark.parametrize("name", [name for name in EVERY_MODEL if name in ("mixed", "adaptive")])
def test_frames_of_mixed_columns(name, library):
    names = ["height", "income", "colour", "flag", "body"]
    rows = [
        ({key: None if x.get(key) != x.get(key) else x.get(key) for key in names}, y, w)
        for x, y, w in stream(name, 0, size=100)
    ]
    xs, ys, ws = zip(*rows, strict=True)
    X = FRAMES[library]({key: [x[key] for x in xs] for key in names})
    model = build(name)
    model.learn_many(X, FRAMES[library]({"y": list(ys)})["y"], ws)
    assert_same(model, trained(name, rows), rows)
    probabilities = model.predict_proba_many(X)
    assert type(probabilities) is type(X)
    columns = [probabilities[label].to_numpy() for label in model.classes_]
    assert np.column_stack(columns) == pytest.approx(by_row(model, xs))
    assert model.predict_many(X).to_numpy().tolist() == [model.predict_one(x) for x in xs]


@pytest.mark.parametrize("size", [20, 150])
@pytest.mark.parametrize("form", MATRICES)
@pytest.mark.parametrize("name", EVERY_MODEL)
def test_matrices(name, form, size):
    rng = np.random.default_rng(size)
    X, y, w = rng.poisson(0.7, (size, 14)), rng.integers(3, size=size), rng.uniform(0.1, 2, size)
    X[:, 3] = 0
    xs = [dict(enumerate(row)) for row in X.tolist()]
    rows = list(zip(xs, y.tolist(), w, strict=True))
    model = build(name)
    for half in (slice(0, size // 2), slice(size // 2, size)):
        model.learn_many(MATRICES[form](X[half]), y[half], w[half])
    assert_same(model, trained(name, rows), rows[:10])
    batch = MATRICES[form](X)
    assert np.asarray(model.predict_proba_many(batch)) == pytest.approx(by_row(model, xs))
    assert model.predict_many(batch).tolist() == [model.predict_one(x) for x in xs]


@pytest.mark.parametrize("half_life", [None, 0.7, 30])
@pytest.mark.parametrize("name", EVERY_MODEL)
def test_lists_of_rows(name, half_life):
    if half_life and "half_life" not in build(name)._get_params():
        half_life = None
    options = {"half_life": half_life} if half_life else {}
    rows = stream(name, 1, size=200)
    rows[5:100] = [(x, "a", w) for x, _, w in rows[5:100]]  # so that the other classes can fade
    model = build(name, **options)
    model.learn_many(*map(list, zip(*rows, strict=True)))
    assert model.to_bytes() == trained(name, rows, **options).to_bytes()


@pytest.mark.parametrize("weighted", [False, True])
def test_a_large_array_with_gaps_learns_as_its_rows_do(weighted):
    rng = np.random.default_rng(0)
    X, y = rng.normal(1e6, 1, (1500, 15)), rng.choice([5, 0, 3, 2], size=1500)
    X[:, 7], X[y == 3, 8] = 0.1, 1 / 3
    X[rng.random(X.shape) < 0.05] = X[:, 4:5][:] = X[:9, 0] = X[y == 2, 1] = np.nan
    w = 10 ** rng.uniform(-3, 3, len(y)) if weighted else np.ones(len(y))
    xs = [dict(enumerate(row)) for row in X.tolist()]
    model = GaussianNB()
    model.learn_many(X, y, w if weighted else None)
    expected = trained("gaussian", list(zip(xs, y.tolist(), w, strict=True)))
    assert (model.classes_, model._describe()) == (expected.classes_, expected._describe())
    for x in [*xs[:50], {7: 9.0}, {8: 1 / 3}]:
        exact = pytest.approx(expected.joint_log_likelihood(x), rel=1e-14)
        assert model.joint_log_likelihood(x) == exact
    assert model.predict_proba_many(X) == pytest.approx(by_row(model, xs), abs=1e-12)


@pytest.mark.parametrize("place", [0, 500])
def test_an_outlier_in_a_large_array_can_be_unlearned(place):
    X, y = np.random.default_rng(0).normal(5, 1, (1000, 1)), np.arange(1000) % 2
    model, clean = GaussianNB(), GaussianNB()
    model.learn_many(np.insert(X, place, 1e13, axis=0), np.insert(y, place, 0))
    model.unlearn_one({0: 1e13}, 0)
    clean.learn_many(X, y)
    assert model.joint_log_likelihood({0: 3}) == pytest.approx(clean.joint_log_likelihood({0: 3}))


@pytest.mark.parametrize("value", [np.inf, -1e200])
def test_a_number_too_large_is_found_deep_in_an_array(value):
    X, y = np.random.default_rng(0).normal(size=(3000, 3)), np.arange(3000) % 2
    model = GaussianNB()
    model.learn_many(X, y)
    before, X[2500, 1] = model.to_bytes(), value
    for call in (model.predict_proba_many, lambda X: model.learn_many(X, y)):
        with pytest.raises(ValueError, match="row 2500: feature 1"):
            call(X)
    assert model.to_bytes() == before


@pytest.mark.parametrize(
    "options",
    [
        {"alpha": 0},
        {"unknown": "smooth"},
        {"unknown": "reserve"},
        {"unknown": "grow"},
        {"vocabulary": [0, 1, 9]},
        {"max_vocabulary": 4},
        {"half_life": 9},
    ],
    ids=str,
)
@pytest.mark.parametrize("name", ["multinomial", "complement"])
def test_large_sparse_matrices_follow_every_option(name, options):
    rng = np.random.default_rng(0)
    X, y = rng.poisson(0.4, (200, 10)), rng.integers(3, size=200).tolist()
    X[:100, 7:] = 0
    rows = [(row, label, 1) for row, label in zip(X.tolist(), y, strict=True)]
    model = build(name, **options)
    model.learn_many(sparse.csr_array(X[:100]), y[:100])
    assert model.to_bytes() == trained(name, rows[:100], **options).to_bytes()
    assert model.predict_proba_many(sparse.csr_array(X)) == pytest.approx(by_row(model, X.tolist()))


@pytest.mark.parametrize("name", ["multinomial", "bernoulli", "gaussian"])
def test_repeated_and_zero_entries_of_a_sparse_matrix(name):
    X = sparse.csr_array(([1.0, 2.0, 0.0, 4.0], [1, 1, 2, 0], [0, 3, 4]), shape=(2, 3))
    model, dense = build(name), build(name)
    model.learn_many(X, ["a", "b"])
    dense.learn_many(X.toarray(), ["a", "b"])
    assert model.to_bytes() == dense.to_bytes()


@pytest.mark.parametrize("texts", [list, np.array, pd.Series, pl.Series, pa.array])
def test_a_column_of_texts(texts):
    model = MultinomialNB()
    model.learn_many(texts(["win money", "lunch today"]), ["spam", "ham"])
    assert list(map(str, model.predict_many(texts(["lunch", "money"])))) == ["ham", "spam"]


@pytest.mark.parametrize(
    "labels",
    [[1, 2], [True, False], [0.5, 1.5], [(1, "a"), ()], [1, "1"], [2**63, 1], list(HTTPStatus)[:2]],
    ids=str,
)
def test_labels_keep_their_type(labels):
    X = pd.DataFrame({"x": ["p", "q"]}, index=[7, 3])
    model = MixedNB()
    model.learn_many(X, labels)
    predicted = model.predict_many(X)
    assert list(map(repr, predicted.tolist())) == list(map(repr, labels))
    probabilities = model.predict_proba_many(X)
    assert probabilities.columns.tolist() == labels
    assert predicted.index.tolist() == probabilities.index.tolist() == [7, 3]
    assert len(model.predict_proba_many(pl.DataFrame({"x": ["p"]})).columns) == 2
    predicted = model.predict_many(pa.table({"x": ["p", "q"]})).to_pylist()
    assert predicted in (labels, list(map(str, labels)))


def test_numpy_and_python_integers_are_one_type_of_label():
    model = MixedNB()
    model.learn_one({"x": "p"}, np.int64(0))
    model.learn_one({"x": "q"}, 1)
    assert model.predict_many(pl.DataFrame({"x": ["p", "q"]})).to_list() == [0, 1]


@pytest.mark.parametrize(
    ("X", "rows"),
    [
        (
            pa.table({"t": pa.array([[("a", 2)], None], pa.map_(pa.string(), pa.int64()))}),
            [{"t": {"a": 2}}, {}],
        ),
        (pa.record_batch({"x": [1, 2]}), [{"x": 1}, {"x": 2}]),
        (pl.DataFrame({"x": [1, 2]}, {"x": pl.Int128}), [{"x": 1}, {"x": 2}]),
        (list(np.array([[1], [2]])), [{0: 1}, {0: 2}]),
        (sparse.csr_array([[True], [False]]), [{0: True}, {0: False}]),
    ],
    ids=["arrow map", "record batch", "int128", "list of arrays", "sparse booleans"],
)
def test_rarer_containers(X, rows):
    model, expected = MixedNB(), MixedNB()
    model.learn_many(X, ["a", "b"])
    expected.learn_many(rows, ["a", "b"])
    assert model.to_bytes() == expected.to_bytes()


def test_large_integers_stay_distinct_levels():
    model = CategoricalNB()
    model.learn_many(pd.DataFrame({"id": [2**60, 2**60 + 1]}), ["a", "b"])
    assert model.predict_one({"id": 2**60 + 1}) == "b"


def test_nullable_and_masked_columns_are_missing():
    expected = trained("gaussian", [({0: 1}, "a", 1), ({}, "b", 1)]).to_bytes()
    for X in (
        pd.DataFrame({0: pd.array([1, None], "Int64")}),
        np.ma.masked_equal([[1], [9]], 9),
        np.array([[1], [None]]),
    ):
        model = GaussianNB()
        model.learn_many(X, ["a", "b"])
        assert model.to_bytes() == expected


@pytest.mark.parametrize("name", EVERY_MODEL)
def test_an_empty_model_and_an_empty_batch(name):
    model = MODELS[name]()
    X = np.ones((2, 3))
    assert model.predict_many(X).tolist() == [None, None]
    assert model.predict_proba_many(pd.DataFrame(X)).shape == (2, 0)
    model.learn_many(X[:0], [])
    model.learn_many(X, ["a", "b"])
    assert model.predict_proba_many(X[:0]).shape == (0, 2)


@pytest.mark.parametrize("size", [10, 100])
@pytest.mark.parametrize("form", ["array", "csr", "pandas"])
@pytest.mark.parametrize("name", EVERY_MODEL)
def test_one_bad_row_refuses_the_whole_batch(name, form, size):
    X, y = np.ones((size, 3)), ["a"] * size
    bad = X.copy()
    bad[7, 2] = np.inf
    model = MODELS[name]()
    for arguments, message in [
        ((bad, y), "row 7: feature 2: .*infinite"),
        ((X, [*y[1:], None]), f"row {size - 1}: the label is missing"),
        ((X, y, [1] * (size - 1) + [-1]), f"row {size - 1}: the weight w is negative"),
        ((X, y[1:]), f"{size} rows but {size - 1} labels"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.learn_many(MATRICES[form](arguments[0]), *arguments[1:])
        assert model.to_bytes() == MODELS[name]().to_bytes()


@pytest.mark.parametrize("half_life", [None, 0.5])
@pytest.mark.parametrize("name", ["mixed", "multinomial"])
def test_a_prequential_chunk_equals_the_plain_loop(name, half_life):
    rows = stream(name, 2, size=200)
    rows[20:100] = [(x, "b", w) for x, _, w in rows[20:100]]
    rows[30] = ({"height": np.inf, "brand new": 1}, "d", 1)
    labels = list("dcba")
    codes = np.array([labels.index(y) for _, y, _ in rows], np.int32)
    model, plain = (build(name, half_life=half_life, unknown="reserve") for _ in range(2))
    chances, best, refused = model._prequential(Batch(None, [[r[0] for r in rows]], labels, codes))
    assert [i for i, _ in refused] == [30]
    for i, (x, y, _) in enumerate(rows):
        if i != 30:
            expected = plain.predict_proba_one(x)
            assert chances[i].tolist() == [expected.get(label, 0) for label in labels]
            assert [*labels, None][best[i]] == plain.predict_one(x)
            plain.learn_one(x, y)
    assert model.to_bytes() == plain.to_bytes()
