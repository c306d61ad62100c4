"""Rows that belong to none of the classes, and classes that are merged or dropped."""

import csv
import random
from operator import itemgetter

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import LocalOutlierFactor

import streamnb
from streamnb import AdaptiveNB

pytestmark = pytest.mark.filterwarnings("ignore::streamnb.DataWarning")


def learned(rows, **options):
    model = AdaptiveNB(**options)
    model.learn_many(*zip(*rows, strict=True))
    return model


def familiarities(model, rows):
    return np.array([model.familiarity_one(x) for x, _ in rows])


def auc(ordinary, strange):
    return roc_auc_score([1] * len(ordinary) + [0] * len(strange), [*ordinary, *strange])


@pytest.fixture
def out_of_scope(data):
    with open(data / "streams/clinc_out_of_scope.csv", encoding="utf-8", newline="") as file:
        return [({"text": row["text"]}, None) for row in csv.DictReader(file)]


def test_texts_about_something_else_are_unfamiliar(shuffled, out_of_scope):
    rows = shuffled("clinc", most=18_000)
    model = learned(rows[:15_000])
    for each in model, streamnb.from_bytes(model.to_bytes()), model.frozen():
        ordinary, strange = familiarities(each, rows[15_000:]), familiarities(each, out_of_scope)
        assert 0.03 < np.mean(ordinary < 0.05) < 0.07
        assert np.mean(strange < 0.05) > 0.75
        assert auc(ordinary, strange) > 0.955


def test_four_intents_know_their_limits(shuffled, out_of_scope):
    everything, aucs, turned_away = shuffled("clinc", most=22_500), [], []
    for seed in range(8):
        four = random.Random(seed).sample(sorted({y for _, y in everything}), 4)
        rows = [row for row in everything if row[1] in four]
        model = learned(sorted(rows[:400], key=itemgetter(1)) if seed % 2 else rows[:400])
        ordinary = familiarities(model, rows[400:])
        aucs.append(auc(ordinary, familiarities(model, out_of_scope)))
        turned_away.append(np.mean(ordinary < 0.05))
    assert np.mean(aucs) > 0.985
    assert 0.03 < np.mean(turned_away) < 0.07


def test_unseen_letters_are_found_as_well_as_by_the_local_outlier_factor(shuffled):
    rows = shuffled("letter")
    six = sorted({y for _, y in rows})[::4][:6]
    known, strange = ([row for row in rows if (row[1] in six) == out] for out in (False, True))
    known, ordinary = known[:9000], known[9000:]
    model = learned(known)

    def matrix(rows):
        return np.array([list(x.values()) for x, _ in rows])

    peer = LocalOutlierFactor(novelty=True).fit(matrix(known))
    ours = familiarities(model, ordinary), familiarities(model, strange)
    assert auc(*ours) >= auc(*(peer.score_samples(matrix(each)) for each in (ordinary, strange)))
    assert 0.03 < np.mean(ours[0] < 0.05) < 0.07


def test_vectors_of_an_unseen_class_are_unfamiliar():
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(8, 32))
    rows = [
        ({"v": centres[c] + rng.normal(size=32)}, c) for c in rng.integers(8, size=4000).tolist()
    ]
    known, strange = ([row for row in rows if (row[1] > 5) == out] for out in (False, True))
    model = learned(known[:2000], kinds={"v": "vector"})
    ordinary = familiarities(model, known[2000:])
    assert 0.03 < np.mean(ordinary < 0.05) < 0.07
    assert auc(ordinary, familiarities(model, strange)) > 0.97


def test_a_wild_number_an_unseen_level_and_an_empty_row_are_unfamiliar():
    rng = random.Random(0)
    rows = [({"n": rng.gauss(c, 1), "l": rng.choice("xyz")}, c) for c in rng.choices([0, 1], k=900)]
    model = learned(rows)
    assert model.familiarity_one({"n": 0.5, "l": "x"}) > 0.2
    for x in {"n": 1e6, "l": "x"}, {"n": 0.5, "l": "new"}, {}:
        assert model.familiarity_one(x) < 0.05
    assert AdaptiveNB().familiarity_one(rows[0][0]) == 0


def test_asking_changes_nothing(mixed_stream):
    asked, plain = AdaptiveNB(), AdaptiveNB()
    for x, y in mixed_stream(300):
        asked.familiarity_one(x)
        assert asked.predict_proba_one(x) == plain.predict_proba_one(x)
        asked.familiarity_one(x)
        asked.learn_one(x, y)
        plain.learn_one(x, y)
    assert asked.to_bytes() == plain.to_bytes()


@pytest.mark.parametrize("name", ["banking77", "letter"])
@pytest.mark.parametrize("merging", [True, False])
def test_an_edit_comes_near_to_having_learned_that_way(shuffled, name, merging):
    rows = shuffled(name, most=10_000)
    labels = sorted({y for _, y in rows})
    edits = {
        old: new if merging else None for old, new in zip(labels[:4], labels[-4:], strict=True)
    }
    model = streamnb.from_bytes(learned(rows[:8000]).to_bytes())
    for old, new in edits.items():
        model.rename_class(old, new) if merging else model.drop_class(old)

    def edited(rows):
        return [(x, edits.get(y, y)) for x, y in rows if edits.get(y, y) is not None]

    def accuracy(model):
        return np.mean([model.predict_one(x) == y for x, y in edited(rows[8000:])])

    assert not edits.keys() & set(model.classes_)
    assert accuracy(model) > accuracy(learned(edited(rows[:8000]))) - 0.01
