"""States that release 2 wrote, and then refused to read, open whole."""

import json
import runpy
import shutil
from pathlib import Path

import pytest

import streamnb
from streamnb.consume import Handler

HERE = Path(__file__).parent
rows = runpy.run_path(str(HERE / "write_quiet.py"))["rows"]


@pytest.mark.parametrize("name", ["adaptive", "gaussian"])
def test_a_variance_that_has_decayed_to_a_subnormal(name, tmp_path):
    shutil.unpack_archive(HERE / "quiet-2.tar.xz", tmp_path, filter="data")
    facts = json.loads((tmp_path / "facts.json").read_text())[name]
    handler = Handler.restore(tmp_path / f"{name}.checkpoint")
    assert handler.position == 7
    assert handler.stats().items() >= facts["stats"].items()
    for model in (streamnb.load(tmp_path / f"{name}.snb"), handler.model):
        assert model.class_counts == pytest.approx(facts["class_counts"])
        right = [model.predict_one(x) == y for x, y in rows(1500, 1)][500:]
        assert sum(right) / len(right) >= min(facts["accuracy"], 0.85) - 0.01  # 0.85 is par.
    handler.handle({"id": "late", "y": "sea"})
    assert handler.stats()["learned"] == facts["stats"]["learned"] + 1
