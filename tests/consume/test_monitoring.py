"""Metrics and warnings that show decay."""

import json
import random
import time

import pytest
from brokers import wait_until
from serving import metrics_of, scrape

from streamnb import AdaptiveNB, MixedNB, MultinomialNB
from streamnb.consume import Handler


def test_the_figures_of_a_served_model(serve):
    server = serve("--model", "mixed", "--text", "body", "--positive", "spam")
    spam, ham = {"body": "free prize", "plan": "free"}, {"body": "lunch today", "plan": "pro"}
    server.send([{"x": spam, "y": "spam"}, {"x": ham, "y": "ham"}] * 600)
    # The last 1,000 labels are then 400 found, 100 missed, 50 false alarms and 450 others.
    server.send([{"x": ham, "y": "spam"}] * 100 + [{"x": spam, "y": "ham"}] * 50)
    server.send([{"x": spam, "y": "spam"}] * 400 + [{"x": ham, "y": "ham"}] * 450)
    figures = scrape(server.url + "/metrics")
    assert (figures["recent_precision"], figures["recent_recall"]) == (400 / 450, 400 / 500)
    assert (figures["class_precision ham"], figures["class_recall ham"]) == (450 / 550, 450 / 500)
    assert (figures["predicted_share spam"], figures["predicted_share ham"]) == (0.45, 0.55)
    assert (figures["unknown_token_share"], figures["unknown_level_share"]) == (0, 0)
    sizes = [figures[f"model_{name}"] for name in ("classes", "features", "vocabulary", "version")]
    assert (sizes, figures["checkpoint_bytes"] > 0) == ([2, 2, 6, 0], True)

    then = time.time() - 1000
    drifted = {"body": "free crypto coins now", "plan": "team"}
    server.send([{"id": i, "x": drifted, "time": then + i / 10} for i in range(1101)])
    figures = scrape(server.url + "/metrics")
    assert (figures["unknown_token_share"], figures["unknown_level_share"]) == (0.75, 1)
    assert figures["oldest_waiting_seconds"] == pytest.approx(110)
    assert 890 <= figures["lag_seconds"] <= time.time() - then - 110


def test_the_series_of_classes_are_bounded(serve):
    server = serve("--model", "mixed")
    server.send([{"x": {"c": f"c{i}"}, "y": f'"\n{i}'} for i in range(50)] * 3)
    figures = scrape(server.url + "/metrics")
    assert sum(name.startswith("class_recall") for name in figures) == 21
    assert figures["class_recall (other)"] == 2 / 3
    shares = {k: v for k, v in figures.items() if "predicted_share" in k}
    assert (len(shares), sum(shares.values())) == (21, pytest.approx(1))
    assert "predicted_share (other)" in shares


@pytest.mark.parametrize("model", [AdaptiveNB, MixedNB])
@pytest.mark.parametrize("instead", [{}, {"size": None}, {"size": "n/a"}, {"Größe": 1}])
def test_a_feature_that_stops_is_told_of_once(model, instead, caplog, tmp_path):
    handler = Handler(model())

    def send(count, **x):
        for i in range(count):
            handler.handle({"x": {"plan": "pro", **x}, "y": "ab"[i % 2]})
        return handler._gauges(0)["stopped_features"], caplog.text.count("used to have 'size'")

    assert send(300, size=1) == (0, 0)
    handler.checkpoint(tmp_path)  # A producer often changes at a restart.
    handler = Handler.restore(tmp_path)
    assert send(100, **instead) == (0, 0)
    assert send(350, **instead) == send(1000, **instead) == (1, 1)
    assert send(110, size=1) == (0, 1)


def test_a_text_that_stops_is_told_of(caplog):
    handler = Handler(MultinomialNB())
    for text in ["some words"] * 300 + [""] * 450:
        handler.handle({"x": {"body": text}, "y": "a"})
    assert "used to have their text" in caplog.text


def test_sparse_features_raise_no_alarm(caplog):
    rng, handler = random.Random(0), Handler(MixedNB())
    for i in range(30_000):
        x = {f"f{n}": 1.0 for n in range(1, 12) if rng.random() < 0.5**n}
        burst = {"sale": 1.0} if 5000 < i < 5020 else {}
        handler.handle({"x": x | burst | {f"turn{i % 4}": 1.0}, "y": "a"})
    assert "used to have" not in caplog.text


def test_lag_behind_a_file(consumer, tmp_path, rows):
    (tmp_path / "events").write_text(json.dumps(rows(0, 1)[0]) + '\n{"id": 1, "x"')
    consumer.start(tmp_path / "events", "--follow", "--metrics", 0)
    wait_until(lambda: metrics_of(consumer).get("lag_bytes") == 13)
    with open(tmp_path / "events", "a") as file:
        file.write(": {}}\n")
    wait_until(lambda: metrics_of(consumer).get("lag_bytes") == 0)
    wait_until(lambda: metrics_of(consumer)["oldest_waiting_seconds"] > 0.1)
