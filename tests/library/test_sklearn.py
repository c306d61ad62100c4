"""The scikit-learn estimator."""

import doctest
import inspect
import pickle
import random

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import calibration, datasets, model_selection, naive_bayes, pipeline
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.utils.estimator_checks import check_estimator

import streamnb.sklearn
from streamnb._models.registry import MODELS, ONE_LABEL
from streamnb.sklearn import NaiveBayes

# The adaptive model takes one step of learning for a row, however heavy, so a row of weight 2 is
# not quite that row twice.
WEIGHT_IS_NOT_REPETITION = {
    f"check_sample_weight_equivalence_on_{form}_data": "its weights are learned online"
    for form in ("dense", "sparse")
}


@pytest.fixture(scope="module")
def tickets():
    """Synthetic columns and labels, sorted by label. Only `body` and `plan` tell."""
    generator = random.Random(0)
    labels = sorted(generator.choices(["access", "billing", "crash"], k=240))
    common = [f"word{i}" for i in range(30)]
    columns = {
        "body": [" ".join([*generator.choices(common, k=6), y]) for y in labels],
        "plan": [generator.choice([y[0], "x", None]) for y in labels],
        "age": [generator.choice([generator.gauss(0, 1), None]) for _ in labels],
    }
    return columns, np.array(labels)


def test_the_example_runs():
    assert doctest.testmod(streamnb.sklearn) == (0, 2)


def test_it_takes_every_option_of_every_model():
    options = {name for model in MODELS.values() for name in inspect.signature(model).parameters}
    assert NaiveBayes().get_params().keys() == options | {"model"}, "add a line to its __init__"


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ONE_LABEL)
def test_scikit_learns_own_checks_pass(name):
    expected = WEIGHT_IS_NOT_REPETITION if name == "adaptive" else {}
    results = check_estimator(NaiveBayes(name), expected_failed_checks=expected, on_fail=None)
    assert len(results) > 50
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


@pytest.mark.parametrize("load", [datasets.load_iris, datasets.load_wine])
def test_fit_is_right_on_sorted_rows(load):
    X, y = load(return_X_y=True)
    assert model_selection.cross_val_score(NaiveBayes(), X, y).mean() > 0.92
    assert model_selection.cross_val_score(NaiveBayes(), X, y, scoring="neg_log_loss").mean() > -0.4


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_it_agrees_with_scikit_learn_under_weights_and_in_parts(form):
    X, y = datasets.load_digits(return_X_y=True)
    X, y, weights = form(9 * X[:, X.any(axis=0)]), 9 - y, np.arange(len(y)) % 3
    expected = naive_bayes.MultinomialNB(alpha=0.5).fit(X, y, weights)
    model = NaiveBayes("multinomial", alpha=0.5, vocabulary=range(X.shape[1]))
    for part in slice(3), slice(3, None):
        model.partial_fit(X[part], y[part], sample_weight=weights[part])
    assert model.predict(X).tolist() == expected.predict(X).tolist()
    assert expected.predict_proba(X).min() == 0
    np.testing.assert_allclose(model.predict_proba(X), expected.predict_proba(X), atol=1e-9)
    np.testing.assert_allclose(model.predict_log_proba(X), expected.predict_log_proba(X), atol=1e-8)


@pytest.mark.filterwarnings("ignore:the multinomial model cannot use")
@pytest.mark.parametrize("name", ["adaptive", "mixed", "multinomial"])
def test_frames_arrays_and_lists_of_text_and_categories_are_read_alike(tickets, name):
    columns, y = tickets
    frame = pd.DataFrame(columns)
    forms = [frame, pl.DataFrame(columns), frame.to_numpy(), frame.to_numpy().tolist()]
    models = [pickle.loads(pickle.dumps(NaiveBayes(name).fit(X[::2], y[::2]))) for X in forms]
    expected = models[0].predict_proba(frame)
    for model, X in zip(models, forms, strict=True):
        assert model.score(X[1::2], y[1::2]) > 0.95
        np.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-6)
    with pytest.warns(UserWarning, match="feature names"):
        np.testing.assert_allclose(models[0].predict_proba(frame.to_numpy()), expected)
    with pytest.raises(ValueError, match="same order"):
        models[0].predict(frame[["age", "plan", "body"]])
    for texts in columns["body"], frame["body"]:
        assert NaiveBayes(name).fit(texts[::2], y[::2]).score(texts[1::2], y[1::2]) > 0.95


def test_it_works_in_pipelines_searches_and_calibration(tickets):
    columns, y = tickets
    frame = pd.DataFrame(columns).astype({"plan": "category"})
    steps = pipeline.make_pipeline(CountVectorizer(), NaiveBayes())
    grid = {"naivebayes__model": ["adaptive", "multinomial"], "naivebayes__alpha": [0.1, 1]}
    search = model_selection.GridSearchCV(steps, grid, cv=2, error_score="raise")
    assert min(search.fit(columns["body"], y).cv_results_["mean_test_score"]) > 0.9
    assert (
        calibration.CalibratedClassifierCV(NaiveBayes(), cv=2).fit(frame, y).score(frame, y) > 0.95
    )


def test_a_wide_sparse_matrix_is_counts():
    X, y = (
        sparse.random_array((200, 5000), density=0.004, random_state=0, format="csr"),
        np.arange(200) % 2,
    )
    X = X[:, X.sum(axis=0) > 0]
    expected = naive_bayes.MultinomialNB().fit(X, y).predict_proba(X)
    for sign in 1, -1:
        model = NaiveBayes("mixed").fit(sign * X, y)
        np.testing.assert_allclose(model.predict_proba(sign * X), expected)
    rows = -X[:2].toarray()
    rows[rows == 0] = np.nan
    np.testing.assert_allclose(model.predict_proba(rows), expected[:2])
    assert NaiveBayes().fit(X, y).model_._levels("features")


def test_classes_and_a_threshold_are_honoured():
    X, y = [[0.0], [2.0], [1.0], [3.0]], [5, 5, 1, 1]
    model = NaiveBayes("gaussian", positive=1, threshold=0.1).partial_fit(X, y, classes=[5, 3, 1])
    assert model.classes_.tolist() == [1, 3, 5]
    assert model.predict_proba([[1.5]])[0] == pytest.approx([0.5, 0, 0.5])
    assert model.predict([[0.5], [-9]]).tolist() == [1, 5]
    with pytest.raises(ValueError, match="not one of the classes"):
        model.partial_fit(X[:1], [7])
    assert model.fit(X, y).classes_.tolist() == [1, 5]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "gauss"}, "model must be one of adaptive"),
        ({"model": "gaussian", "alpha": 1}, "the gaussian model has no option alpha"),
        ({"positive": "1"}, "positive is '1', which is not one of"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        NaiveBayes(**options).fit([[0], [1]], [0, 1])


def test_set_params_holds_for_the_next_partial_fit():
    X, y = [["a"], ["a"], ["b"]], [0, 0, 1]
    changed = NaiveBayes("categorical").partial_fit(X, y).set_params(alpha=5.0).partial_fit(X, y)
    expected = NaiveBayes("categorical", alpha=5.0).fit(X * 2, y * 2)
    assert changed.predict_proba(X) == pytest.approx(expected.predict_proba(X))
    assert changed.set_params(alpha=None).partial_fit(X, y).model_.alpha == 1
    with pytest.raises(ValueError, match="half_life shapes what is learned"):
        changed.set_params(half_life=9).partial_fit(X, y)
    assert changed.model_.class_counts == {0: 6, 1: 3}


@pytest.mark.parametrize("unit", ["D", "ns"])
def test_labels_may_be_dates(unit):
    X, y = [[0.0], [1.0], [9.0], [10.0]], np.repeat(["2024-01-05", "2023-02-06"], 2)
    y = y.astype(f"datetime64[{unit}]")
    assert (NaiveBayes("gaussian").fit(X, y).predict(X) == y).all()


@pytest.mark.filterwarnings("error")
def test_a_second_frame_draws_no_warning():
    X, y = pd.DataFrame({"size": [0.5, 2.5, 0.7, 2.1]}), ["a", "b"] * 2
    assert NaiveBayes().fit(X, y).fit(X, y).partial_fit(X, y).score(X, y) == 1
