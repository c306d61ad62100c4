import runpy
import sys
from pathlib import Path

import pytest

TUTORIAL = str(Path(__file__).parents[2] / "examples" / "tutorial.py")


@pytest.fixture
def tutorial(monkeypatch, capsys):
    def tutorial(*arguments):
        monkeypatch.setattr(sys, "argv", [TUTORIAL, *map(str, arguments)])
        runpy.run_path(TUTORIAL, run_name="__main__")
        lines = map(str.split, capsys.readouterr().out.splitlines()[2:])
        return {(name, model): float(mean) for name, model, mean, *_ in lines}

    return tutorial


def test_the_textbook_models_reach_the_tutorials_figures(tutorial, data):
    means = tutorial(data / "as-found", "--textbook-only")
    assert means["Adult", "MixedNB"] >= 80.56
    assert means["Glass", "GaussianNB"] >= 40.0
    assert means["SMS", "MultinomialNB"] >= 95.93


def test_every_model_solves_easy_synthetic_files(tutorial, tmp_path):
    files = {
        "adult.data": lambda i: f"{i % 2 * 50 + i % 7}, ?, job{i % 2}, pay{i % 2}",
        "glass.data": lambda i: f"{i},{i % 2 * 9 + i % 7 / 7},{i % 2}",
        "SMSSpamCollection": lambda i: ["ham\tsee you soon", "spam\twin a prize"][i % 2],
    }
    for name, line in files.items():
        (tmp_path / name).write_text("".join(f"{line(i)}\n" for i in range(100)))
    means = tutorial(tmp_path, "--splits", 2)
    assert len(means) == 11
    assert all((mean > 95) == (model != "majority") for (_, model), mean in means.items())
