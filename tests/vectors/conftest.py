import numpy as np
import pytest


@pytest.fixture(scope="session")
def correlated():
    """Makes rows whose classes differ along directions that correlated noise hides."""

    def make(size, length, classes=3, seed=0, gap=1.0):
        random = np.random.default_rng(seed)
        noise = random.normal(size=(length, length)) * np.geomspace(1, 0.05, length)[:, None]
        means = gap * random.normal(size=(classes, length)) @ noise * 2 / np.sqrt(length)
        y = random.integers(classes, size=size)
        return means[y] + random.normal(size=(size, length)) @ noise + 5, y

    return make
