"""The vector kind as a textbook likelihood, and what it shares with AdaptiveNB."""

import pickle
import random
import subprocess
import sys

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_normal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from threadpoolctl import threadpool_info, threadpool_limits

from streamnb import AdaptiveNB, MixedNB, from_bytes
from streamnb._base.whole import Whole
from streamnb._storage.snapshot import _ENVELOPE

KINDS = {"v": "vector"}
both = pytest.mark.parametrize("kind", [MixedNB, AdaptiveNB])


def rows_of(X):
    return [{"v": x} for x in X]


def trained(X, y, kind=MixedNB, **options):
    model = kind(kinds=KINDS, **options)
    model.learn_many(rows_of(X), y)
    return model


def accuracy(model, X, y):
    return 100 * (model.frozen().predict_many(rows_of(X)) == y).mean()


def assert_same(first, second, X, tolerance=1e-8):
    for row in rows_of(X):
        expected = second.joint_log_likelihood(row)
        assert first.joint_log_likelihood(row) == pytest.approx(expected, rel=tolerance)


def test_scores_are_normal_densities_under_the_shrunk_pooled_covariance(correlated):
    X, y = correlated(60, 5)
    means = np.array([X[y == c].mean(0) for c in range(3)])
    n, p = 57, 5
    S = (X - means[y]).T @ (X - means[y]) / n
    t, t2 = np.trace(S), np.trace(S @ S)
    shrinkage = ((1 - 2 / p) * t2 + t * t) / ((n + 1 - 2 / p) * (t2 - t * t / p))
    covariance = (1 - shrinkage) * S + shrinkage * t / p * np.eye(p)
    densities = [multivariate_normal(mean, covariance).logpdf(X[0]) for mean in means]
    model = trained(X, y)
    model.learn_one({"other": 1}, "unseen")
    _, part = model.explain_one({"v": X[0]})
    mixture = logsumexp(densities, b=np.bincount(y) / 60)
    assert part.feature == "v"
    assert part.scores == pytest.approx({**dict(enumerate(densities)), "unseen": mixture})


@both
@pytest.mark.parametrize("length", [2, 20, 100])
def test_it_is_as_accurate_as_scikit_learn_in_any_order(kind, length, correlated):
    X, y = correlated(3000, length)
    peer = 100 * LinearDiscriminantAnalysis().fit(X[:1500], y[:1500]).score(X[1500:], y[1500:])
    assert 50 < peer < 99
    for order in (np.arange(1500), np.argsort(y[:1500], kind="stable")):
        assert accuracy(trained(X[order], y[order], kind), X[1500:], y[1500:]) > peer - 3


@pytest.mark.parametrize("size", [16, 1200])
@pytest.mark.parametrize("arrival", ["sorted", "sorted twice", "last burst", "shards"])
def test_the_order_of_the_rows_does_not_mislead_the_default(arrival, size, correlated):
    X, y = correlated(size + 2000, 48, classes=4, gap=1.5)
    rows, asked = np.arange(size), (X[size:], y[size:])
    labels, late = y[:size], rows >= size // 2
    key = {"sorted twice": labels + 4 * late, "last burst": late & (labels == 0)}
    order = np.argsort(key.get(arrival, labels), kind="stable")
    shards = [rows[labels == c] for c in set(labels)] if arrival == "shards" else [order]
    model, *others = (trained(X[shard], y[shard], AdaptiveNB) for shard in shards)
    for other in others:
        model.merge(other)
    live = 100 * (model.predict_many(rows_of(asked[0])) == asked[1]).mean()
    textbook, shuffled = (
        accuracy(trained(X[rows], labels, kind), *asked) for kind in (MixedNB, AdaptiveNB)
    )
    assert min(live, accuracy(model, *asked)) > max(textbook - 1, shuffled - 3)


@both
@pytest.mark.parametrize("size", [3, 4, 12, 60])
def test_fewer_rows_than_dimensions(kind, size):
    generator = np.random.default_rng(1)
    y = np.arange(400) % 3
    X = generator.normal(size=(3, 200))[y] + generator.normal(size=(400, 200))
    assert accuracy(trained(X[:size], y[:size], kind), X[100:], y[100:]) > 95


@both
@pytest.mark.parametrize(("scale", "shift"), [(1e-60, 0), (1e60, 0), (1, 1e7)])
def test_the_units_and_the_origin_do_not_matter(kind, scale, shift, correlated):
    X, y = correlated(200, 40)
    plain, moved = trained(X, y, kind), trained(X * scale + shift, y, kind)
    expected = plain.predict_proba_many(rows_of(X))
    assert moved.predict_proba_many(rows_of(X * scale + shift)) == pytest.approx(expected, abs=1e-4)


@both
def test_extreme_vectors_give_probabilities(kind):
    generator = random.Random(0)
    for _ in range(60):
        model = kind(kinds=KINDS, half_life=generator.choice([None, 0.1, 3]))
        for _ in range(30):
            row = {"v": generator.choices([0, 0, 1, 1e-140, 1e-200, 1e100, -1e100], k=3)}
            assert sum(model.predict_proba_one(row).values() or [1]) == pytest.approx(1)
            model.learn_one(row, generator.choice("abc"), generator.choice([1, 1, 1e-20, 1e20]))
        assert from_bytes(model.to_bytes()).predict_proba_one(row) == model.predict_proba_one(row)


def test_a_constant_vector_says_nothing():
    model = trained([[0.1, 0.7]] * 4, ["a", "a", "a", "b"])
    assert model.predict_proba_one({"v": [9, 9]}) == pytest.approx({"a": 0.75, "b": 0.25})


@both
def test_every_form_of_a_vector_is_the_same(kind):
    import pandas as pd
    import polars as pl
    import pyarrow as pa

    X = np.random.default_rng(0).integers(9, size=(20, 4))
    y = np.arange(20) % 2
    expected = trained(X.tolist(), y, kind).to_bytes()
    forms = [X, X.astype("f2"), X.astype("f4"), X.astype(">f8"), np.asfortranarray(X * 1.0)]
    for form in [*forms, map(tuple, X), map(pd.Series, X)]:
        assert trained(form, y, kind).to_bytes() == expected
    lists = {"v": X.tolist()}
    for frame in [pd.DataFrame({"v": list(X)}), pl.DataFrame(lists), pl.DataFrame({"v": X})]:
        for table in (frame, pa.table(frame)):
            model = kind(kinds=KINDS)
            model.learn_many(table, y)
            assert model.to_bytes() == expected


@both
@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ([1.0, 2.0], "3 numbers as before, got 2"),
        ([], "from 1 to 4096"),
        (range(10**12), "from 1 to 4096"),
        ([1, float("nan"), 3], "item 1 .* missing"),
        (np.array([1, 2, np.nan], "f4"), "item 2 .* missing"),
        (np.ma.array([1.0, 2, 3], mask=[1, 0, 0]), "item 0 .* missing"),
        ([1, None, 3], "item 1 .* missing"),
        (np.array([np.inf, 2, 3]), "item 0 .* infinite"),
        ([1, 2, 1e101], "limit"),
        ([1, "2", 3], "item 1 .* expected a number"),
        ([[1], [2], [3]], "item 0 .* expected a number"),
        (np.ones((1, 3)), r"shape \(1, 3\)"),
        ("123", "expected a vector"),
        ({0: 1, 1: 2, 2: 3}, "expected a vector"),
        (3.0, "expected a vector"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_vector_is_refused_and_changes_nothing(kind, value, cause, correlated):
    model = trained(*correlated(9, 3), kind)
    before = model.to_bytes()
    row = {"age": 3, "v": value}
    for call in (model.predict_one, lambda row: model.learn_one(row, "new")):
        with pytest.raises((TypeError, ValueError), match=f"feature 'v': .*{cause}"):
            call(row)
    with pytest.raises((TypeError, ValueError), match="row 1: feature 'v'"):
        model.learn_many([{"v": [1, 2, 3]}, row], [0, 1])
    assert model.to_bytes() == before


@both
def test_only_a_learned_vector_settles_the_length(kind):
    model = kind(kinds=KINDS)
    model.predict_one({"v": [1]})
    with pytest.raises(ValueError, match="row 1"):
        model.learn_many(rows_of([[1, 2], [1, 2, 3]]), [0, 1])
    model.learn_one({"v": [1, 2, 3, 4]}, 0)
    model.unlearn_one({"v": [1, 2, 3, 4]}, 0)
    model.learn_one({"v": [1, 2, 3, 4, 5]}, 0)
    assert model.class_counts == {0: 1}


@both
@pytest.mark.parametrize("half_life", [None, 2, 200])
@pytest.mark.parametrize("length", [4, 70])
def test_predicting_and_restarting_change_nothing(kind, length, half_life, correlated):
    X, y = correlated(330, length)
    asked, restarted = (kind(kinds=KINDS, half_life=half_life) for _ in range(2))
    for i, row in enumerate(rows_of(X)):
        asked.predict_one({"v": X[-i]})
        expected = asked.predict_proba_one(row)
        if i % 37 == 0:
            assert from_bytes(restarted.to_bytes()).predict_proba_one(row) == expected
            restarted = pickle.loads(pickle.dumps(Whole(restarted)))
        asked.learn_one(row, int(y[i]))
        restarted.predict_many([{"v": X[-i]}, row])  # The number of queries does count.
        restarted.learn_one(row, int(y[i]))
    for other in (restarted, trained(X, y, kind, half_life=half_life)):
        assert (
            asked.__getstate__()["state"]["features"] == other.__getstate__()["state"]["features"]
        )
        assert asked.frozen().predict_proba_one(row) == other.frozen().predict_proba_one(row)


@pytest.mark.parametrize("length", [32, 384])
def test_the_threads_of_blas_change_no_bit_and_are_left_as_they_were(length, correlated):
    (X, y), answers = correlated(600, length), []
    for threads in (1, 2):
        with threadpool_limits(threads):
            before = threadpool_info()
            model = trained(X, y)
            answers.append([model.joint_log_likelihood(row) for row in rows_of(X[:20])])
            assert threadpool_info() == before
    assert answers[0] == answers[1]


@pytest.mark.parametrize("half_life", [None, 1, 30])
def test_a_merge_equals_one_pass(half_life, correlated):
    X, y = correlated(150, 6)
    y[:20] = 7
    model = MixedNB(kinds=KINDS, half_life=half_life)
    for part in (slice(0, 1), slice(1, 90), slice(90, None)):
        model.merge(trained(X[part], y[part], half_life=half_life))
    assert_same(model, trained(X, y, half_life=half_life), X[::9])


def test_a_merge_of_long_vectors_takes_in_the_pending_rows(correlated):
    X, y = correlated(500, 60)
    first, second = trained(X[:100], y[:100]), trained(X[:330], y[:330])
    first.merge(trained(X[100:], y[100:]))
    second.merge(trained(X[330:], y[330:]))
    assert_same(first, second, X[::50])


@both
def test_a_merge_of_other_lengths_is_refused(kind):
    model = trained([[1, 2]], ["a"], kind)
    before = model.to_bytes()
    with pytest.raises(ValueError, match=r"'v'.* 2 numbers in this model and 3"):
        model.merge(trained([[1, 2, 3]], ["b"], kind))
    assert model.to_bytes() == before


def test_a_weight_counts_as_that_many_rows(correlated):
    X, y = correlated(40, 6)
    model = MixedNB(kinds=KINDS)
    model.learn_many(rows_of(X), y, 2)
    assert_same(model, trained([*X, *X], [*y, *y]), X)


@pytest.mark.parametrize("kept", [3, 4, 50])
def test_unlearning_undoes_learning(kept, correlated):
    X, y = correlated(100, 6)
    y[:3], y[-2:] = [0, 1, 2], 9
    model = trained(X, y)
    for x, label in zip(X[kept:], y[kept:], strict=True):
        model.unlearn_one({"v": x}, label)
    assert_same(model, trained(X[:kept], y[:kept]), X[::9])


@pytest.mark.parametrize("length", [6, 60])
def test_an_unlearned_outlier_leaves_at_once(length, correlated):
    X, y = correlated(300, length)
    model, clean = trained(X, y), trained(X, y)
    for each, size in ((model, 1e4), (clean, 1e2)):
        each.learn_one({"v": X[0] * size}, 0)
        each.unlearn_one({"v": X[0] * size}, 0)
    assert_same(model, clean, X[::30], 1e-5)


def test_unlearning_by_age(correlated):
    X, y = correlated(50, 4)
    model, without = trained(X, y, half_life=20), MixedNB(kinds=KINDS, half_life=20)
    model.unlearn_one({"v": X[30]}, y[30], age=19)
    without.learn_many(rows_of(X), y, np.arange(50) != 30)
    assert_same(model, without, X[::9])


def test_a_vector_that_was_never_learned_is_not_unlearned(correlated):
    X, y = correlated(30, 4)
    model = trained([*X, X[0]], [*y, 9])
    before = model.to_bytes()
    for x, label in [(X[0] * 100, 0), (X[1], 9)]:
        with pytest.raises(ValueError, match="cannot be among"):
            model.unlearn_one({"v": x}, label)
    assert model.to_bytes() == before


@both
@pytest.mark.parametrize("length", [10, 50])
def test_a_half_life_forgets_means_and_covariance(kind, length, correlated):
    (old, old_y), (X, y) = correlated(2000, length, seed=1), correlated(3000, length)
    model = trained([*old * 3, *X[:2000]], [*old_y, *y[:2000]], kind, half_life=150)
    fresh = trained(X[:2000], y[:2000], kind, half_life=150)
    lasting = trained([*old * 3, *X[:2000]], [*old_y, *y[:2000]])
    scores = [accuracy(each, X[2000:], y[2000:]) for each in (model, fresh, lasting)]
    assert scores[0] > max(scores[1] - 3, scores[2] + 5)


@both
def test_a_damaged_state_is_refused(kind, correlated):
    _, content = _ENVELOPE.open(trained(*correlated(99, 40), kind).to_bytes())
    state = content["state"]["features"][0]["state"]
    for part in (state, state["covariance"]):
        for name, good in list(part.items()):
            nans = np.full(len(good) // 8, np.nan).tobytes() if type(good) is bytes else np.nan
            for bad in (None, -1.0, nans, good[8:] if type(good) is bytes else [[1]]):
                part[name] = bad
                with pytest.raises(ValueError, match="invalid"):
                    from_bytes(_ENVELOPE.seal(content))
            part[name] = good


def test_scipy_is_imported_only_for_vectors():
    code = "import sys, streamnb; assert not {'scipy.linalg', 'onnxruntime'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
