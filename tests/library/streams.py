"""Seeded synthetic streams with growing vocabularies, late classes, missing values and weights."""

import random

import pytest

import streamnb
from streamnb._models.registry import MODELS, ONE_LABEL

KINDS = {
    "height": "gaussian",
    "income": "gaussian",
    "colour": "categorical",
    "flag": "categorical",
    "body": "text",
    "tags": "counts",
    "seen": "bernoulli",
}
FEATURES = {
    "mixed": list(KINDS),
    "adaptive": list(KINDS),
    "gaussian": ["height", "income"],
    "categorical": ["colour", "flag"],
}
TEXTBOOK = ["mixed", "gaussian", "categorical", "bernoulli", "multinomial", "complement"]
EVERY_MODEL = list(ONE_LABEL)


def build(name, **options):
    if name in ("mixed", "adaptive"):
        options.setdefault("kinds", {"body": "text"})
    return MODELS[name](**options)


def stream(name, seed, size=60, weights=True):
    """Rows (x, y, w) that suit the named model."""
    rng = random.Random(seed)
    rows = []
    for i in range(size):
        c = rng.randrange(2 + min(i // 15, 2))

        def word(c=c, i=i):
            number = int(rng.paretovariate(0.6) + c) % (5 + i)
            return rng.choice([f"w{number}", f"ü{number}", f"a_rather_long_token_{number}"])

        x = {
            "height": rng.gauss(c, 1),
            "income": rng.randrange(10**6) * (c + 1),
            "colour": word(),
            "flag": rng.random() < 0.2 * (c + 1),
            "body": " ".join(word() for _ in range(rng.randrange(6))),
            "tags": {word(): rng.choice([0, 1, 1, 2, 0.5]) for _ in range(rng.randrange(6))},
            "seen": {word() for _ in range(rng.randrange(4))},
        }
        if name in FEATURES:
            x = {
                key: x[key] if rng.random() < 0.85 else rng.choice([None, float("nan")])
                for key in FEATURES[name]
                if rng.random() < 0.9
            }
        else:
            x = rng.choice([x["tags"], x["body"], x["body"].split()])
        rows.append((x, "abcd"[c], rng.choice([1, 1, 0.1, 2.5]) if weights else 1))
    return rows


def trained(name, rows, **options):
    model = build(name, **options)
    for x, y, w in rows:
        model.learn_one(x, y, w)
    return model


def assert_same(model, other, rows, tolerance=1e-9):
    """The two models know the same classes and vocabularies, and score these rows alike."""
    assert model.class_counts == pytest.approx(other.class_counts, rel=tolerance, abs=0)
    sizes = [{f["name"]: f["size"] for f in m._describe() if f["size"]} for m in (model, other)]
    assert sizes[0] == sizes[1]
    for x, _, _ in rows:
        assert model.joint_log_likelihood(x) == pytest.approx(
            other.joint_log_likelihood(x), rel=tolerance, abs=tolerance
        )


def vocabulary_size(model):
    return sum(feature["size"] or 0 for feature in model._describe())


def gaussian_case(model=None, change=lambda x: x):
    """One number: class a saw 0 and 2, class b saw 10 and 12."""
    model = model or streamnb.MixedNB()
    for x, y in [(0, "a"), (2, "a"), (10, "b"), (12, "b")]:
        model.learn_one({"x": change(x)}, y)
    return model
