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


def test_snapshots_and_pickles_answer_as_before(release):
    for name, answers in stored(release, "answers")["models"].items():
        snapshot = streamnb.load(release / f"{name}.snb")
        pickled = pickle.loads((release / f"{name}.pickle").read_bytes())
        for model in (snapshot, pickled, streamnb.from_bytes(snapshot.to_bytes())):
            for x, expected in answers:
                assert model.predict_proba_one(x) == pytest.approx(expected, rel=1e-9), name
            model.learn_one(x, "air")
            assert model.classes_ == [*expected, "air"]


@pytest.mark.parametrize("name", ["trained", "delayed"])
def test_models_from_files_read_their_columns_as_before(release, name, monkeypatch):
    monkeypatch.chdir(release)
    answers = WRITER["run"](f"predict {name}.snb rows.csv --json")
    for answer, expected in zip(answers, stored(release, "answers")["files"][name], strict=False):
        assert answer["probabilities"] == pytest.approx(expected["probabilities"], rel=1e-9)
    assert len(answers) == 60


def test_a_consumer_keeps_its_counts_and_waiting_rows(release, tmp_path):
    expected = stored(release, "answers")["consumer"]
    handler = Handler.restore(shutil.copytree(release / "consumer", tmp_path / "state"))
    assert handler.stats().items() >= expected["stats"].items()
    event, answer = expected["probe"]
    assert handler.handle(event)["probabilities"] == pytest.approx(answer["probabilities"])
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
