"""One table gives one model and one score, whichever path it takes."""

import json
import random
import warnings

import pandas as pd
import polars as pl
import pytest

import streamnb
from streamnb._models.registry import ONE_LABEL
from streamnb.consume import Handler
from streamnb.replay import prequential
from streamnb.replay.parallel import train
from streamnb.sklearn import NaiveBayes

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

WORDS = ["refund", "late", "invoice", "login", "password", "train", "Café", "again"]
CELLS = {
    "point": lambda r, c: f"{r.gauss(c, 1):.2f}",
    "comma": lambda r, c: f"{r.gauss(c, 1):.2f}".replace(".", ","),
    "few numbers": lambda r, c: str(r.randrange(3) + c),
    "weight": lambda r, c: f"{r.randrange(50) + 9 * c} kg",
    "share": lambda r, c: f"{r.randrange(50) + 9 * c}%",
    "postcode": lambda r, c: r.choice(["01067", "04109", "80331", "20095"][c : c + 2]),
    "town": lambda r, c: r.choice(["Graz", " Linz", "Wörgl", "Wo\u0308rgl", "Wels"][c : c + 3]),
    "body": lambda r, c: " ".join(r.choices(WORDS[c : c + 6], k=6)),
    "sent": lambda r, c: f"{r.randrange(1, 29)}/{r.randrange(1, 13)}/2024 {5 * c}:30",
    "ref": lambda r, c: f"T{r.getrandbits(60):x}",
}


def table(seed, size=90):
    """Cells as a file has them, with gaps. Every other table is sorted by class."""
    r = random.Random(seed)
    names = ["point", *r.sample(sorted(CELLS.keys() - {"point"}), 6)]
    rows = []
    for c in (r.randrange(3) for _ in range(size)):
        cells = {name: CELLS[name](r, c) for name in names}
        gaps = {name: r.choice(["", "?", "NA"]) for name in names if r.random() < 0.1}
        rows.append(cells | gaps | {"y": "abc"[c]})
    return sorted(rows, key=lambda row: row["y"]) if seed % 2 else rows


def facts(model, rows):
    """The features, and the answer to each row."""
    features = sorted(model._describe(), key=repr)
    queries = ({name: cell for name, cell in row.items() if name != "y"} for row in rows)
    return features, [p for x in queries for _, p in sorted(model.predict_proba_one(x).items())]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("name", ONE_LABEL)
def test_every_path_trains_one_model(run, name, seed):
    dask = pytest.importorskip("dask.dataframe")
    rows, new = table(seed), ONE_LABEL[name]
    rows = [row | {"point": row["point"].lstrip("-")} for row in rows]  # They may be counts.
    if new.tags.reads_bags:
        rows = [row | {"comma": "1,5"} if "comma" in row else row for row in rows]
    frame = pd.DataFrame(rows)
    X, y = frame.drop(columns="y"), frame["y"]
    frame.to_csv("t.csv", index=False)
    run(f"train t.csv --target y --model {name} --save trained")
    run(f"replay t.csv --target y --model {name} --save replayed")
    run(f"train t.jsonl --target y --model {name} --save json", **{"t.jsonl": rows})
    models = {path: streamnb.load(path) for path in ("trained", "replayed", "json")}
    models["train()"] = train("t.csv", "y", new())
    models["pandas"] = NaiveBayes(name).fit(X, y).model_
    models["polars"] = NaiveBayes(name).fit(pl.DataFrame(rows).drop("y"), y).model_
    models["arrow"] = NaiveBayes(name).fit(pl.DataFrame(rows).drop("y").to_arrow(), y).model_
    # A stream has no end, so these two are finalized by hand.
    models["learn_many"] = NaiveBayes(name).partial_fit(X, y).model_
    prequential(frame, models.setdefault("prequential", new()), target="y")
    for path in "learn_many", "prequential":
        models[path]._finalize()
    if new.tags.merges_exactly:
        models["dask"] = train(dask.from_pandas(frame, npartitions=1), "y", new())

    features, expected = facts(models["trained"], rows)
    assert len({round(p, 9) for p in expected}) > 20
    for path, model in models.items():
        assert model.class_counts == models["trained"].class_counts, path
        assert facts(model, rows) == (features, pytest.approx(expected, abs=1e-9)), path


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("delay", [0, 5])
def test_a_frame_of_strings_scores_as_its_file(run, seed, delay):
    frame = pd.DataFrame(table(seed))
    frame.to_csv("t.csv", index=False)
    [expected] = run(f"replay t.csv --target y --delay {delay} --json").records
    scores = prequential(frame, {"adaptive": streamnb.AdaptiveNB()}, target="y", delay=delay)
    assert scores.keys() == expected.keys()
    for key in scores.keys() - {"warnings"}:
        assert json.loads(json.dumps(scores[key])) == expected[key], key


ODD_CELLS = ["1,5", "1.234,5", "2.5", " 7 ", "$3", "(2)", "1e2", "NA", "-", "big", "3 kg", "inf"]


@pytest.mark.parametrize("cell", ODD_CELLS)
@pytest.mark.parametrize("mark", ".,")
def test_an_odd_number_is_read_or_refused_alike_at_every_door(run, mark, cell):
    rows = [{"n": f"{i % 7}{mark}25", "y": "ab"[i % 7 > 3]} for i in range(40)]
    pd.DataFrame(rows).to_csv("t.csv", index=False)
    run("train t.csv --target y --model mixed --save m")
    model = streamnb.load("m")

    def in_file(*others):
        pd.DataFrame({"n": [*others, cell], "y": "a"}).to_csv("q.csv", index=False)
        result = run("predict m q.csv --json", code=None)
        return result.records[len(others)]["probabilities"]["a"]

    def outcome(door):
        try:
            return round(door(), 12)
        except (ValueError, IndexError):
            return "refused"

    doors = {
        "among others": lambda: in_file(*(row["n"] for row in rows)),
        "alone": in_file,
        "dict": lambda: model.predict_proba_one({"n": cell})["a"],
        "frame": lambda: model.predict_proba_many(pd.DataFrame({"n": [cell]}))["a"][0],
        "event": lambda: Handler(model).handle({"x": {"n": cell}})["probabilities"]["a"],
    }
    outcomes = {name: outcome(door) for name, door in doors.items()}
    assert len(set(outcomes.values())) == 1, outcomes
    assert (outcomes["dict"] == "refused") == (cell in ("big", "inf", "3 kg"))


def test_the_other_decimal_mark_is_told_and_a_named_one_is_obeyed(run):
    text = "n;y\n" + "1.25;a\n2.25;b\n" * 30 + "1,5;a\n"
    said = run("train t --target y --model mixed --save m", t=text).stderr
    assert "'n' mixes decimal marks, so '1,5' is read with ','" in said
    with pytest.warns(streamnb.DataWarning, match="'n' mixes decimal marks"):
        streamnb.load("m").predict_one({"n": "1,5"})
    assert "line 62 was skipped" in run("train t --target y --decimal point --save m").stderr


def test_python_is_told_of_options_and_the_command_line_of_flags(run):
    text = "id,t,y\n" + "".join(f"{i},{'NA' if i % 9 else 'x'},{i % 2}\n" for i in range(60))
    said = run("train t --target y --save m", t=text).stderr
    assert "--numeric 'id'" in said and "--missing ''" in said
    with warnings.catch_warnings(record=True, action="always") as given:
        train("t", "y")
    said = "\n".join(str(each.message) for each in given)
    assert "kinds={'id': 'numeric'}" in said and "missing=''" in said and "--" not in said


def test_the_remedy_for_an_event_names_no_private_class(caplog):
    Handler(streamnb.MixedNB()).handle({"x": {"n": "1.5"}, "y": "a"})
    assert "Start anew with kinds={'n': 'numeric'}" in caplog.text
    model = streamnb.MixedNB(kinds={"n": "numeric"})
    Handler(model).handle({"x": {"n": "1.5"}, "y": "a"})
    assert model._kind("n") == "gaussian"


def test_a_bad_row_of_a_frame_is_named_by_its_position():
    frame = pd.DataFrame({"n": [1.0, 2.0, 3.0, float("inf")], "y": ["a", None, "b", "a"]})
    with pytest.raises(ValueError, match=r"^row 3: "):
        prequential(frame, streamnb.MixedNB(), target="y")


@pytest.mark.parametrize(
    "written",
    ["%Y-%m-%dT%H:%M:%S", "%d/%m/%Y %H:%M:%S", "%b %d, %Y %I:%M:%S %p", "%a, %d %b %Y %T +0000"],
)
def test_the_time_column_reads_the_dates_that_a_feature_does(run, written):
    times = pd.date_range("2024-03-12 23:59", periods=30, freq="7s")

    def events(cells):
        pd.DataFrame({"t": cells, "n": 1, "y": "a"}).to_csv("t.csv", index=False)
        return run("replay t.csv --target y --time t --delay 15s --events --strict").records

    assert events(times.strftime(written)) == events(range(0, 210, 7))


def test_a_time_in_a_named_zone_is_refused(run):
    text = 't,n,y\n"Mar 12, 2024 9:30 CST",1,a\n'
    assert "no doubt" in run("replay t --target y --time t --delay 1h", code=1, t=text).stderr
