import random

import pytest

from streamnb import AdaptiveNB

TOPICS = {
    "spam": "win prize cash free offer claim urgent bonus",
    "ham": "lunch meeting report mum dinner train notes agenda",
}


def _mail(count, seed=0):
    """Synthetic mail: two words of its class among six of no class."""
    rng, rows = random.Random(seed), []
    for _ in range(count):
        label = rng.choice(["spam", "ham"])
        words = rng.sample(TOPICS[label].split(), 2) + [f"w{rng.randrange(300)}" for _ in range(6)]
        rows.append(({"text": " ".join(words), "size": rng.gauss(label == "spam", 2)}, label))
    return rows


@pytest.fixture
def mail():
    return _mail


@pytest.fixture
def shared():
    """Make a model with the tenant "customer", whose shared part has learned mail."""

    def make(rows=600, **options):
        model = AdaptiveNB(kinds={"text": "text"}, tenant="customer", **options)
        for x, y in _mail(rows, seed=99):
            model.predict_one(x)
            model.learn_one(x, y)
        return model

    return make
