import random

import pytest

from streamnb import MultiLabelNB


def tagged(size, labels=6, seed=0):
    """Synthetic rows. Each label brings words of its own, and one row in eight has none."""
    draw = random.Random(seed)
    rows = []
    for _ in range(size):
        tags = draw.sample(range(labels), draw.choice([0, 1, 1, 1, 2, 2, 2, 3]))
        words = [f"{tag}{draw.choice('abc')}" for tag in tags if draw.random() < 0.95]
        words += ["the", *(f"noise{draw.randrange(30)}" for _ in range(3))]
        draw.shuffle(words)
        rows.append(({"text": " ".join(words)}, [f"tag {tag}" for tag in tags]))
    return rows


@pytest.fixture
def rows_of():
    return tagged


@pytest.fixture
def trained():
    def train(rows, **options):
        model = MultiLabelNB(**{"kinds": {"text": "text"}, **options})
        for x, y in rows:
            model.learn_one(x, y)
        return model

    return train


@pytest.fixture
def f1():
    def micro_f1(model, rows):
        found = [{label for label, on in model.predict_one(x).items() if on} for x, _ in rows]
        right = sum(len(chosen & set(y)) for chosen, (_, y) in zip(found, rows, strict=True))
        return 2 * right / (sum(map(len, found)) + sum(len(y) for _, y in rows))

    return micro_f1
