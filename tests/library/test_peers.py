"""The same probabilities as scikit-learn and river, and a place among river's own models."""

import copy
import pickle

import numpy as np
import pytest
from river import checks, datasets, ensemble, evaluate, feature_extraction, metrics, naive_bayes
from sklearn import naive_bayes as sklearn

import streamnb
from streamnb._models.registry import MODELS

from .streams import EVERY_MODEL, assert_same, stream, trained


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("GaussianNB", {"var_smoothing": 0}),
        ("CategoricalNB", {"alpha": 0.5}),
        ("BernoulliNB", {"alpha": 0.5}),
        ("MultinomialNB", {"alpha": 0.5}),
        ("ComplementNB", {"alpha": 0.5}),
    ],
)
def test_probabilities_equal_scikit_learn(name, options, weighted):
    rng = np.random.default_rng(0)
    y = np.concatenate([[0, 1, 2], rng.integers(3, size=597)])
    X = np.minimum(rng.poisson(rng.uniform(0.3, 1.5, (3, 12))[y]), 3)
    w = rng.uniform(0.1, 2, len(y)) if weighted else np.ones(len(y))
    expected = getattr(sklearn, name)(**options).fit(X, y, w).predict_proba(X)
    by_row, at_once = (getattr(streamnb, name)(**options) for _ in range(2))
    rows = [dict(enumerate(row)) for row in X.tolist()]
    for row in zip(rows, y.tolist(), w, strict=True):
        by_row.learn_one(*row)
    at_once.learn_many(X, y, w)
    assert (
        np.abs([list(by_row.predict_proba_one(x).values()) for x in rows] - expected).max() < 1e-9
    )
    assert np.abs(at_once.predict_proba_many(X) - expected).max() < 1e-9


@pytest.mark.parametrize("name", ["BernoulliNB", "MultinomialNB", "ComplementNB"])
def test_a_vocabulary_stands_in_for_all_zero_columns(name):
    X, y, asked = np.array([[1, 0, 2, 0], [0, 3, 1, 0]]), [0, 1], np.array([[1, 0, 0, 2]])
    model = getattr(streamnb, name)(vocabulary=range(4))
    model.learn_many(X, y)
    expected = getattr(sklearn, name)().fit(X, y).predict_proba(asked)
    assert model.predict_proba_many(asked) == pytest.approx(expected, abs=1e-12)


def test_smoothing_unseen_tokens_equals_river():
    ours, theirs = streamnb.MultinomialNB(0.5, unknown="smooth"), naive_bayes.MultinomialNB(0.5)
    for x, y, _ in stream("multinomial", 0, size=400):
        if isinstance(x, dict) and x and all(x.values()):
            assert ours.predict_proba_one(x) == pytest.approx(theirs.predict_proba_one(x), abs=1e-9)
            ours.learn_one(x, y)
            theirs.learn_one(x, y)
    assert len(ours.classes_) == 4


@pytest.mark.parametrize("name", EVERY_MODEL)
def test_rivers_estimator_checks(name):
    model = MODELS[name]()
    assert not model._unit_test_skips()
    checks.check_estimator(model)


@pytest.mark.parametrize("name", ["multinomial", "bernoulli", "complement"])
def test_after_a_bag_of_words(name):
    pipeline = feature_extraction.BagOfWords() | MODELS[name]()
    pipeline.learn_one("win a prize now", "spam")
    pipeline.learn_one("lunch at noon", "ham")
    assert [pipeline.predict_one(text) for text in ("prize", "lunch")] == ["spam", "ham"]


@pytest.mark.parametrize("name", EVERY_MODEL)
def test_in_rivers_evaluation_and_ensembles(name):
    bagged = ensemble.BaggingClassifier(MODELS[name](), n_models=3, seed=0)
    for model in (MODELS[name](), bagged):
        accuracy = evaluate.progressive_val_score(datasets.Phishing(), model, metrics.Accuracy())
        assert accuracy.get() > 0.75


@pytest.mark.parametrize("name", EVERY_MODEL)
def test_copies_are_equal_and_independent(name):
    rows = stream(name, 0)
    model = trained(name, rows)
    before = model.to_bytes()
    twins = [pickle.loads(pickle.dumps(model)), copy.deepcopy(model), copy.copy(model)]
    for twin in [*twins, model.clone(include_attributes=True)]:
        assert_same(twin, model, rows)
        twin.learn_one(*rows[0])
    assert model.to_bytes() == before
    assert model.clone().class_counts == {}
    assert model.clone()._get_params() == model._get_params()


def test_a_users_subclass_survives_pickling():
    model = Counting(3)
    model.learn_one("a", "b")
    twin = pickle.loads(pickle.dumps(model))
    assert (type(twin), twin.note, twin.alpha, twin.classes_) == (Counting, 3, 2, ["b"])


class Counting(streamnb.MultinomialNB):
    def __init__(self, note):
        super().__init__(alpha=2)
        self.note = note
