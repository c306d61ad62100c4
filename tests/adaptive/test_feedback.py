"""The lessons that people really give: bursts, sorted files, corrections only, and mistakes."""

import copy
import random
import string
from operator import itemgetter

import numpy as np
import pytest

from streamnb import AdaptiveNB
from streamnb.consume import Handler

LABEL = itemgetter(1)
pytestmark = pytest.mark.filterwarnings("ignore::streamnb.DataWarning")


def in_a_batch(rows, model=None):
    model = model or AdaptiveNB(kinds={"text": "text"})
    model.learn_many(*map(list, zip(*rows, strict=True)))
    return model


def one_by_one(rows, model=None):
    model = model or AdaptiveNB(kinds={"text": "text"})
    for x, y in rows:
        model.predict_one(x)
        model.learn_one(x, y)
    return model


either_way = pytest.mark.parametrize("teach", [in_a_batch, one_by_one])


def accuracy(model, rows):
    return 100 * np.mean([model.predict_one(x) == y for x, y in rows])


@either_way
@pytest.mark.parametrize(("seed", "size"), [(0, 3000), (1, 3000), (2, 1500)])
def test_ordinary_messages_marked_as_spam_leave_the_others_alone(shuffled, teach, seed, size):
    rows = shuffled("sms", seed)
    model, ordinary = teach(rows[:size]), [row for row in rows[size:] if row[1] == "ham"]
    burst = [(x, "spam") for x, _ in ordinary[:30]]
    assert accuracy(one_by_one(burst, copy.deepcopy(model)), ordinary[30:530]) >= 97
    for x, y in burst:
        model.learn_one(x, y)
        assert accuracy(model, ordinary[30:230]) >= 97


def drifting(n, seed=0):
    """The threshold wanders, so the latest rows are worth following."""
    rng, threshold, rows = random.Random(seed), 0.0, []
    for _ in range(n):
        threshold = 0.99 * threshold + rng.gauss(0, 0.12)
        x = rng.gauss(0, 1.5)
        rows.append(({"x": x}, "high" if x > threshold else "low"))
    return rows


@pytest.mark.parametrize("size", [1, 5, 30])
def test_a_burst_moves_no_other_answer_while_the_correction_is_in_use(size):
    model = one_by_one(drifting(4000))
    assert model._learner.correcting
    for i in range(size):
        model.learn_one({"x": -4 + i / 100}, "high")
    assert accuracy(model, [({"x": -2.5 + i / 100}, "low") for i in range(70)]) == 100


def test_a_consumer_goes_back_to_the_base_when_labels_stop():
    handler = Handler(AdaptiveNB())
    for x, y in drifting(4000):
        handler.handle({"x": x, "y": y})
    assert handler.model._learner.correcting
    for i, (x, _) in enumerate(drifting(100, seed=1)):
        handler.handle({"id": i, "x": x})
    assert not handler.model._learner.correcting


@either_way
@pytest.mark.parametrize("files", [6, 12, 100])
@pytest.mark.parametrize("name", ["adult", "weather"])
def test_files_that_are_each_sorted_cost_little(shuffled, teach, name, files):
    rows = shuffled(name)
    known, asked = rows[:11_000], rows[11_000:]
    in_files = [row for i in range(files) for row in sorted(known[i::files], key=LABEL)]
    assert accuracy(teach(in_files), asked) >= accuracy(teach(known), asked) - 1.5


@either_way
@pytest.mark.parametrize("name", ["adult", "nsmc", "weather"])
def test_learning_only_from_mistakes_does_no_harm(shuffled, teach, name):
    rows = shuffled(name, most=25_000)
    model, right = teach(rows[:5000]), []
    unchanged = accuracy(model, rows[5000:])
    for x, y in rows[5000:]:
        right.append(model.predict_one(x) == y)
        if not right[-1]:
            model.learn_one(x, y)
    assert 100 * np.mean(right) >= unchanged - 0.5


@either_way
@pytest.mark.parametrize("corrected", [False, True])
@pytest.mark.parametrize(("name", "size"), [("weather", 3000), ("weather", 9000), ("nsmc", 4000)])
def test_wrong_labels_can_be_unlearned(shuffled, teach, corrected, name, size):
    rows = shuffled(name)
    model, labels = teach(rows[:size]), {y for _, y in rows}
    before = accuracy(model, rows[-4000:])
    wrong = [(x, (labels - {y}).pop()) for x, y in rows[size : size + 600]]
    teach(wrong, model)
    for (x, y), (_, right) in zip(wrong, rows[size:], strict=False):
        if corrected:
            model.learn_one(x, right)
        model.unlearn_one(x, y)
    assert accuracy(model, rows[-4000:]) >= before - 1.5


@pytest.mark.parametrize("asks", [False, True])
@pytest.mark.parametrize("values", [(1.0, 3.0), ("u", "v")])
def test_a_row_may_be_shared_among_classes(asks, values):
    model = AdaptiveNB()
    for value, weights in [*zip(values, ([0.1, 0.8, 0.1], [0.6, 0.3, 0.1]), strict=True)] * 50:
        for label, weight in zip("abc", weights, strict=True):
            if asks:
                model.predict_one({"x": value})
            model.learn_one({"x": value}, label, weight)
    assert model.predict_proba_one({"x": values[0]})["b"] == pytest.approx(0.8, abs=0.05)


SHOPS = {"food": "mart deli cafe", "fuel": "pump garage", "fun": "cinema pub", "bills": "gas water"}


def payments(n, rng, food):
    for label in rng.choices(list(SHOPS), k=n):
        x = {"text": rng.choice(SHOPS[label].split()), "amount": rng.lognormvariate(3, 1)}
        yield x, food if label == "food" else label


@either_way
@pytest.mark.parametrize(("seed", "size"), [(0, 1000), (1, 1000), (2, 8000)])
def test_a_class_that_has_a_new_name_is_called_by_it(teach, seed, size):
    rng = random.Random(seed)
    model = teach([*payments(size, rng, "food"), *payments(200, rng, "groceries")]).frozen()
    assert accuracy(model, list(payments(300, rng, "groceries"))) >= 96


def test_classes_that_have_only_paused_are_still_known(shuffled):
    rows = shuffled("banking77")
    known, asked = rows[:10_000], rows[10_000:]
    in_two_files = sorted(known, key=lambda row: row[1] < "l")
    assert accuracy(in_a_batch(in_two_files), asked) >= accuracy(in_a_batch(known), asked) - 1.5


@either_way
@pytest.mark.parametrize("seed", range(3))
def test_random_letters_get_sober_probabilities(shuffled, teach, seed):
    rows, rng = shuffled("banking77"), random.Random(seed)
    intents = rng.sample(sorted({y for _, y in rows}), 3)
    model = teach([row for row in rows if row[1] in intents])
    letters = string.ascii_lowercase + "    "
    texts = ["".join(rng.choices(letters, k=rng.randint(5, 40))) for _ in range(1000)]
    assert sum(max(model.predict_proba_one({"text": t}).values()) > 0.9 for t in texts) < 10


@pytest.mark.parametrize("size", [4000, 24_000])
def test_five_passes_are_as_good_as_one(shuffled, size):
    rows = shuffled("adult", most=40_000)
    once, often = (in_a_batch(rows[:size] * passes).frozen() for passes in (1, 5))
    assert accuracy(often, rows[-16_000:]) >= accuracy(once, rows[-16_000:]) - 0.5


@pytest.mark.parametrize("name", ["adult", "banking77"])
def test_a_half_life_does_not_forget_the_first_classes_of_a_sorted_file(shuffled, name):
    rows = shuffled(name)
    mixed, by_class = (
        in_a_batch(known, AdaptiveNB(kinds={"text": "text"}, half_life=1000))
        for known in (rows[:10_000], sorted(rows[:10_000], key=LABEL))
    )
    assert accuracy(by_class, rows[10_000:]) >= accuracy(mixed, rows[10_000:]) - 1


@pytest.mark.parametrize("order", [list, lambda rows: sorted(rows, key=LABEL)])
@pytest.mark.parametrize("feature", ["x", "text"])
def test_a_class_of_a_handful_of_rows_is_predicted(order, feature):
    rng = random.Random(0)
    words = {"a": "red rose ripe", "b": "blue sea deep", "rare": "green leaf moss"}

    def row(y):
        text = " ".join(rng.choices([*words[y].split(), "the", "and"], k=5))
        return {feature: text if feature == "text" else rng.gauss(7 * len(y) + ord(y[0]), 1)}, y

    known = [row(y) for y in rng.sample(["a", "b"] * 2500 + ["rare"] * 5, 5005)]
    model = in_a_batch(order(known)).frozen()
    assert accuracy(model, [row("rare") for _ in range(100)]) >= 80


@either_way
@pytest.mark.parametrize("name", ["sms", "adult", "nsmc"])
def test_a_few_wrong_labels_of_both_classes_do_not_turn_the_model(teach, shuffled, name):
    rows = shuffled(name, most=4000)
    model, labels = teach(rows[:3000]), sorted({y for _, y in rows})
    before = accuracy(copy.deepcopy(model), rows[3100:])
    for x, y in rows[3000:3015]:
        model.learn_one(x, labels[y == labels[0]])
    assert accuracy(copy.deepcopy(model), rows[3100:]) > before - 1.5


def test_texts_that_come_with_several_labels_can_be_learned_sorted(shuffled):
    rows = [({"text": x["text"]}, y) for x, y in shuffled("raters")]
    mixed, by_class = in_a_batch(rows[:12_000]), in_a_batch(sorted(rows[:12_000], key=LABEL))
    assert accuracy(by_class, rows[12_000:]) > accuracy(mixed, rows[12_000:]) - 1.5
