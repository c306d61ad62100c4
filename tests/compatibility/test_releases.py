"""What earlier releases stored still opens, and what they offered is still there."""

import json
import pickle
import runpy
import shutil
from pathlib import Path

import pytest

import streamnb
from streamnb.consume import Handler

HERE = Path(__file__).parent
WRITER = runpy.run_path(str(HERE / "write_fixtures.py"))

pytestmark = pytest.mark.parametrize(
    "release", [path.parent for path in sorted(HERE.glob("*/answers.json"))], ids=lambda p: p.name
)


def stored(release, name):
    return json.loads((release / f"{name}.json").read_text())


def assert_knows_as_much(model, release, name):
    """An AdaptiveNB need not give the same digits."""
    before, now = stored(release, "learned")[name], WRITER["learned"](model, name)
    assert (now["classes"], now["features"]) == (before["classes"], before["features"]), name
    for counts in ("class_counts", "words"):
        assert now[counts] == pytest.approx(before[counts], rel=1e-9), name
    assert now["accuracy"] >= before["accuracy"] - 0.01, name


def test_snapshots_and_pickles_open_whole(release):
    for name, answers in stored(release, "answers")["models"].items():
        snapshot = streamnb.load(release / f"{name}.snb")
        pickled = pickle.loads((release / f"{name}.pickle").read_bytes())
        for model in (snapshot, pickled, streamnb.from_bytes(snapshot.to_bytes())):
            if isinstance(model, streamnb.AdaptiveNB):
                assert_knows_as_much(model, release, name)
            else:
                for x, expected in answers:
                    assert model.predict_proba_one(x) == pytest.approx(expected, rel=1e-9), name
            x, expected = answers[-1]
            model.learn_one(x, "air")
            assert model.classes_ == [*expected, "air"]


def test_sets_of_labels_and_tenants_open_whole(release):
    if "layered" not in (answers := stored(release, "answers")):
        pytest.skip("this release had neither")
    for name, probes in answers["layered"].items():
        model = streamnb.load(release / f"{name}.model")
        assert model.tenants_ == ["Bern", "Graz", "Kiel", "Linz"]
        assert sum(model.predict_one(x) == expected for x, expected in probes) >= len(probes) - 1


def test_a_model_from_a_file_reads_its_columns_as_before(release, monkeypatch):
    monkeypatch.chdir(release)
    answers = WRITER["run"]("predict trained.snb rows.csv --json")
    before = stored(release, "answers")["files"]["trained"]
    for answer, expected in zip(answers, before, strict=False):
        assert answer["probabilities"] == pytest.approx(expected["probabilities"], rel=1e-9)
    assert len(answers) == 60


def test_a_replayed_model_opens_whole_and_reads_its_file(release, monkeypatch):
    monkeypatch.chdir(release)
    assert_knows_as_much(streamnb.load("delayed.snb"), release, "delayed")
    assert len(WRITER["run"]("predict delayed.snb rows.csv --json")) == 60


def test_a_consumer_keeps_its_counts_and_waiting_rows(release, tmp_path):
    expected = stored(release, "answers")["consumer"]
    handler = Handler.restore(shutil.copytree(release / "consumer", tmp_path / "state"))
    assert handler.stats().items() >= expected["stats"].items()
    assert_knows_as_much(handler.model, release, "consumer")
    event, answer = expected["probe"]
    assert handler.handle(event)["probabilities"].keys() == answer["probabilities"].keys()
    for event in expected["late_labels"]:
        handler.handle(event)
    stats = handler.stats()
    assert (stats["learned"], stats["waiting"], stats["unmatched"]) == (50, 1, 0)


def test_released_calls_still_work(release):
    now = WRITER["surface"]()["names"]
    for name, before in stored(release, "surface")["names"].items():
        positional = [p for p in before if p[1].startswith("POSITIONAL")]
        assert now[name][: len(positional)] == positional, name
        assert all(parameter in now[name] for parameter in before), name
        for _, kind, default in (p for p in now[name] if p not in before):
            assert default is not None or kind.startswith("VAR"), name


def test_released_flags_are_still_taken(release):
    now = WRITER["surface"]()["commands"]
    for command, flags in stored(release, "surface")["commands"].items():
        assert set(flags) <= set(now[command]), command
