"""`prequential` on frames, and what a notebook shows."""

import json
import pickle
import sys

import pandas as pd
import polars as pl
import pytest
from river import dummy

import streamnb
from streamnb._models.registry import MODELS
from streamnb.replay import prequential


@pytest.mark.filterwarnings("ignore::streamnb.DataWarning")
@pytest.mark.parametrize("read_csv", [pd.read_csv, pl.read_csv])
@pytest.mark.parametrize("name", ["adaptive", "mixed", "gaussian", "multinomial"])
def test_a_frame_scores_as_its_file_does(scores, write, tickets, tmp_path, read_csv, name):
    rows = [row | {"ref": f"T{i}x"} for i, row in enumerate(tickets)]
    rows[5]["label"], rows[6]["age"], rows[7]["plan"], rows[8]["body"] = "", "?", "", ""
    write("a.csv", rows)
    expected, model = scores(f"a.csv --target label --model {name}"), MODELS[name]()
    frame = read_csv(tmp_path / "a.csv")
    result = prequential(frame, model, target="label")
    for key in "rows", "skipped", "columns", "target", "baselines":
        assert result[key] == expected[key]
    assert result["models"][0]["log_loss"] == pytest.approx(expected["models"][0]["log_loss"])
    assert model.predict_one({"age": 10, "body": "a refund to my card"}) == "billing"


def test_the_models_own_kinds_win_and_other_models_get_plain_rows(tickets):
    models = {
        "ours": streamnb.MixedNB(kinds={"body": "ignore"}),
        "last": dummy.NoChangeClassifier(),
    }
    result = prequential(pd.DataFrame(tickets), models, target="label")
    assert {part.feature for part in models["ours"].explain_one(tickets[0])} == {
        "prior",
        "age",
        "plan",
    }
    assert result["models"][1]["accuracy"] == result["baselines"]["no_change"]


def test_row_numbers_are_treated_as_in_a_file(tickets, tmp_path):
    pd.DataFrame(tickets).assign(id=range(400)).to_csv(tmp_path / "a.csv")
    with pytest.warns(streamnb.DataWarning) as given:
        result = prequential(pd.read_csv(tmp_path / "a.csv"), streamnb.MixedNB(), target="label")
    assert (result["columns"]["Unnamed: 0"], result["columns"]["id"]) == ("ignored", "ignored")
    assert "'id' looks like an id or a row number" in str(given[-1].message)


def test_a_wrong_target_is_named(tickets):
    for target in None, "lable":
        with pytest.raises(ValueError, match="The columns: 'age', 'plan', 'body', 'label'"):
            prequential(pl.DataFrame(tickets), streamnb.MixedNB(), target=target)
    with pytest.raises(TypeError, match="rows is a list"):
        prequential(tickets, streamnb.MixedNB(), target="label")


def test_the_result_is_plain_data_with_a_curve_a_table_and_a_report(tickets, tmp_path):
    frame = pd.DataFrame(tickets).replace({"label": {"bug": "<i>bug"}})
    model = streamnb.MixedNB(positive="<i>bug", threshold=0.2)
    result = pickle.loads(pickle.dumps(prequential(frame, model, target="label")))
    [scores] = result["models"]
    assert json.loads(json.dumps(result)) == result
    [expected] = (line for line in scores["thresholds"] if line["threshold"] == 0.2)
    assert scores["per_class"]["<i>bug"]["recall"] == expected["recall"]
    last = pd.DataFrame(result.curve).groupby("model").last()
    assert last["accuracy"].to_dict() == {"MixedNB": scores["accuracy"], **result["baselines"]}
    result.report(tmp_path / "r.html")
    for html in result._repr_html_(), (tmp_path / "r.html").read_text(), model._repr_html_():
        assert "&lt;i&gt;bug" in html
        assert "<i>" not in html
    assert f"<td>{scores['accuracy']:.2%}</td>" in result._repr_html_()
    assert all(text in model._repr_html_() for text in ("threshold=0.2", "400", "body (46 values)"))


def test_no_rows_still_show(tmp_path):
    model = streamnb.AdaptiveNB()
    result = prequential([], model)
    assert ("0 rows scored" in result._repr_html_(), result.curve) == (True, [])
    assert "AdaptiveNB" in model._repr_html_()
    with pytest.raises(ValueError, match="no row was scored"):
        result.report(tmp_path / "r.html")


def test_progress_shows_in_a_real_kernel(tmp_path):
    manager = pytest.importorskip("jupyter_client.manager")
    cell = f"""
import sys, streamnb, streamnb.replay as replay
assert sys.prefix == {sys.prefix!r}
replay.output.progress._PAUSE = 0
replay.prequential([({{"x": 1}}, "a")] * 600, streamnb.MixedNB())
"""
    kernel, client = manager.start_new_kernel(cwd=tmp_path)
    messages = []
    try:
        reply = client.execute_interactive(cell, output_hook=messages.append, timeout=120)
    finally:
        client.stop_channels()
        kernel.shutdown_kernel(now=True)
    assert reply["content"]["status"] == "ok", reply["content"]
    shown = [
        each["content"]["data"].get("text/html") for each in messages if "data" in each["content"]
    ]
    assert shown[0].startswith('<progress value="0.427"></progress> 256 rows')
    assert shown[-2] is None  # The bar is gone.
    assert "600 rows scored" in shown[-1]
