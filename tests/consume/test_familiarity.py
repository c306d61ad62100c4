"""`min_familiarity` in `predict`, a handler and the metrics."""

import csv
import io
import json
import math
import random
from itertools import count

import pytest
from brokers import wait_until
from serving import scrape

from streamnb import AdaptiveNB, MixedNB, load
from streamnb.consume import Handler

STRANGER = {"body": "quantum zebra harpsichord"}


def texts(count, seed):
    """Synthetic: two classes, each with words of its own."""
    rng = random.Random(seed)
    for y in rng.choices("ab", k=count):
        yield {"body": " ".join(f"{y}{int(rng.expovariate(0.02))}" for _ in range(5))}, y


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    model = AdaptiveNB(kinds={"body": "text"})
    for x, y in texts(1500, 0):
        model.learn_one(x, y)
    model.save(path := tmp_path_factory.mktemp("familiar") / "model")
    return path


def test_a_handler_turns_away_strangers_and_few_others(saved):
    handler = Handler(load(saved), min_familiarity=0.05)
    answers = [handler.handle({"x": x, "y": y}) for x, y in texts(1000, 1)]
    assert all(("unsure" in each) == (each["familiarity"] < 0.05) for each in answers)
    assert 20 <= handler.stats()["unsure"] <= 80
    assert handler.handle({"x": STRANGER})["prediction"] is None
    assert "unsure" not in Handler(load(saved), min_familiarity=0).handle({"x": STRANGER})


def test_the_metric_shows_drift_without_a_label(serve, saved):
    server = serve("--load", saved, "--min-familiarity", 0)
    server.send([{"x": x} for x, _ in texts(1000, 1)])
    assert scrape(server.url + "/metrics")["unfamiliar_share"] < 0.1
    server.send([{"x": STRANGER}] * 500)
    assert 0.5 <= scrape(server.url + "/metrics")["unfamiliar_share"] < 0.56


def test_without_the_flag_it_comes_from_a_sample_that_changes_no_answer(serve, saved):
    def share_after(rows):
        for answer, x in zip(server.send([{"x": x, "y": y} for x, y in rows]), rows, strict=True):
            assert answer["probabilities"] == twin.handle({"x": x[0], "y": x[1]})["probabilities"]
        return scrape(server.url + "/metrics").get("unfamiliar_share", math.nan)

    server, twin, seeds = serve("--load", saved), Handler(load(saved)), count(1)
    wait_until(lambda: share_after(list(texts(20, next(seeds)))) < 0.2)
    wait_until(lambda: share_after([(STRANGER, None)] * 20) > 0.6)
    share = scrape(server.url + "/metrics")["unfamiliar_share"]
    server.kill()
    assert Handler.restore(server.state)._watch.summary()["unfamiliar_share"] == share


def test_predict_gives_it_as_json_and_as_csv(streamnb, saved, tmp_path):
    (path := tmp_path / "rows.csv").write_text(f"body\na1 a2 a3 a4 a5\n{STRANGER['body']}\n")
    command = ["predict", saved, path, "--min-familiarity", 0.05, "--output", tmp_path / "out"]
    streamnb(*command, "--json")
    answers = list(map(json.loads, (tmp_path / "out").read_text().splitlines()))
    assert [each["prediction"] for each in answers] == ["a", None]
    assert answers[1]["familiarity"] == load(saved).frozen().familiarity_one(STRANGER)
    streamnb(*command, "--explain", 1)
    lines = csv.DictReader(io.StringIO((tmp_path / "out").read_text()))
    assert [float(each["familiarity"]) for each in lines] == [a["familiarity"] for a in answers]


def test_a_model_without_it_is_refused(consumer, saved, tmp_path):
    (source := tmp_path / "events").touch()
    said = consumer.run(source, "--model", "mixed", "--min-familiarity", 0.1, code=1)
    assert "--min-familiarity needs the adaptive model" in said
    with Handler.open(tmp_path / "state", load(saved), min_familiarity=0.1) as handler:
        with pytest.raises(ValueError, match="needs the adaptive model"):
            handler.replace_model(MixedNB())
        assert "familiarity" in handler.handle({"x": STRANGER})


@pytest.mark.parametrize("pool", [False, True])
@pytest.mark.parametrize("learns", [False, True])
def test_it_is_told_once_that_only_tenants_have_learned(tmp_path, caplog, pool, learns):
    model, row = AdaptiveNB(tenant="who", pool=pool), {"who": "ann", "n": 1.5}
    model.learn_many([row] * 4, list("abab"))
    with Handler.open(tmp_path, model, min_familiarity=0.05, learns=learns) as handler:
        for _ in range(3):
            handler.handle({"x": row})
    assert caplog.text.count("finds no row familiar") == (not pool)
