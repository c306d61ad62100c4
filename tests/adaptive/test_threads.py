"""A large batch is scored on several threads, with the results of one."""

import copy
import random

import pytest

from streamnb import AdaptiveNB


def table(n, seed):
    rng = random.Random(seed)
    for _ in range(n):
        c = rng.randrange(5)
        x = {
            "size": rng.gauss(c, 1),
            "age": rng.randrange(90),
            "plan": rng.choice("abcdef"[c : c + 2]),
            "road": f"{rng.choice('xyz')} road {int(rng.paretovariate(2))}",  # rare ones have words
            "town": f"t{int(rng.paretovariate(0.5))}",  # some are rare, and some unseen
        }
        yield {name: value for name, value in x.items() if rng.random() < 0.9}, c


@pytest.fixture
def model(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    model = AdaptiveNB()
    model.learn_many(*zip(*table(2000, 0), strict=True))
    return model


@pytest.mark.parametrize("frozen", [True, False])
def test_threads_give_the_answers_of_single_rows(model, frozen):
    batched = model.frozen() if frozen else model
    single, rows = copy.deepcopy(batched), [x for x, _ in table(4001, 1)]
    expected = [list(single.predict_proba_one(x).values()) for x in rows]
    assert batched.predict_proba_many(rows).tolist() == expected
    assert batched._stored_state(True) == single._stored_state(True)


def test_the_first_bad_row_is_named(model):
    rows = [x for x, _ in table(4001, 1)]
    rows[3000] = rows[3200] = {"size": float("inf")}
    with pytest.raises(ValueError, match=r"row 3000: .*'size'"):
        model.frozen().predict_many(rows)
