"""Tenants in files."""

import json
import random

import pandas as pd
import pytest

import streamnb
from streamnb import AdaptiveNB
from streamnb.replay import parallel, prequential

NAMES = ["007", "7", "NA"]


@pytest.fixture
def mail(write):
    """Synthetic: golf is spam for 007 and yoga for 7, and NA has a class of its own."""
    rng, rows = random.Random(0), []
    for _ in range(600):
        name, sport = rng.choice(NAMES), rng.choice(["golf", "yoga"])
        label = "spam" if (name == "007") == (sport == "golf") else "ham"
        text = " ".join([sport, *(f"w{rng.randrange(50)}" for _ in range(6))])
        rows.append({"who": name, "text": text, "label": "sport" if name == "NA" else label})
    write("mail.csv", rows)
    return rows


@pytest.mark.parametrize("flags", ["", "--pool", "--shuffle 1 --holdout 0.3", "--delay 5"])
def test_replay_scores_with_and_without_the_tenants_parts(mail, scores, flags):
    own, shared = scores(f"mail.csv --target label --tenant who {flags}")["models"]
    assert (own["name"], shared["name"]) == ("adaptive", "adaptive (shared only)")
    assert own["accuracy"] > 0.88 and shared["accuracy"] < 0.5


def test_a_saved_model_knows_its_column(mail, run, read, write):
    assert "--pool teaches" in run("train mail.csv --target label --tenant who --save m.snb").stderr
    assert streamnb.load("m.snb").tenants_ == NAMES
    assert json.loads(run("evaluate m.snb mail.csv --json").stdout)["models"][0]["accuracy"] > 0.98
    write("new.csv", [{"text": "golf", "who": name} for name in [*NAMES, "new", ""]])
    for flags in ("", "--top 2 --explain 1"):
        run(f"predict m.snb new.csv --output out.csv {flags}")
        rows = read("out.csv")
        assert [row["prediction"] for row in rows] == ["spam", "ham", "sport", "", ""]
        assert all(None not in row and None not in row.values() for row in rows)
    lines = run("predict m.snb new.csv --json").stdout.splitlines()
    offered = [sorted(json.loads(line)["probabilities"]) for line in lines]
    assert offered == [["ham", "spam"], ["ham", "spam"], ["sport"], [], []]


def test_tenants_are_added_to_a_trained_model(mail, run, write):
    write("shared.csv", [{"text": row["text"], "label": "ham"} for row in mail])
    run("train shared.csv --target label --save shared.snb")
    run("replay mail.csv --load shared.snb --tenant who --save m.snb")
    assert streamnb.load("m.snb").class_counts == {"ham": 600}
    assert "lacks 'who'" in run("predict m.snb shared.csv").stderr
    facts = json.loads(run("inspect m.snb --json --tenant NA").stdout)
    assert facts["classes"] == {"sport": sum(row["who"] == "NA" for row in mail)}
    assert "Classes of its own: sport" in run("inspect m.snb --tenant NA").stdout
    assert "Tenants: 3" in run("inspect m.snb").stdout
    assert "no tenant 'x'" in run("inspect m.snb --tenant x", code=1).stderr


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--tenant nobody", "nobody"),
        ("--tenant label", "cannot also be the tenant"),
        ("--pool", "--pool needs --tenant"),
        ("--tenant who --model mixed", "--tenant means nothing"),
    ],
)
def test_a_slip_is_refused(mail, run, flags, cause):
    code = 2 if cause.startswith("--") else 1
    assert cause in run(f"replay mail.csv --target label {flags}", code=code).stderr


def test_a_long_name_costs_its_row(mail, write, run):
    write("long.csv", [*mail[:20], mail[0] | {"who": "x" * 201}])
    result = run("train long.csv --target label --tenant who --save m.snb")
    assert "line 22" in result.stderr and "20 rows learned" in result.stdout


def test_events_carry_the_tenant(mail, run):
    lines = run("replay mail.csv --target label --tenant who --events --delay 2").stdout
    events = list(map(json.loads, lines.splitlines()))
    assert len(events) == 1200
    assert all(event["tenant"] == mail[event["id"] - 1]["who"] for event in events)


def test_rows_with_several_labels(mail, write, run, scores):
    write("tags.csv", [row | {"label": f"{row['label']}|mail"} for row in mail])
    flags = "--target label --tenant who --label-separator | --save m.snb"
    own, shared = scores(f"tags.csv {flags} --pool")["models"]
    assert own["micro_f1"] > 0.9 > shared["micro_f1"]
    lines = run("predict m.snb tags.csv --json").stdout.splitlines()
    assert sorted(json.loads(lines[-1])["prediction"]) == sorted([mail[-1]["label"], "mail"])
    assert len(run("predict m.snb tags.csv").stdout.splitlines()) == 601


def test_from_python(mail, tmp_path):
    frame = pd.DataFrame(mail)
    own, shared = prequential(frame, AdaptiveNB(tenant="who"), target="label")["models"]
    assert own["accuracy"] > 0.88 and shared["shared_only"]
    model = parallel.train(tmp_path / "mail.csv", "label", AdaptiveNB(tenant="who"))
    assert (model.predict_many(frame) == frame["label"]).mean() > 0.98


def test_familiarity_needs_a_shared_model(mail, run):
    predict = "predict m.snb mail.csv --min-familiarity 0.05 --json"
    run("train mail.csv --target label --tenant who --save m.snb")
    assert "Train with --pool" in run(predict, code=1).stderr
    run("train mail.csv --target label --tenant who --pool --save m.snb")
    assert run(predict).stdout.count('"unsure"') < len(mail) / 4
