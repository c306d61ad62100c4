"""The CSV files and the report, and that a file's text stays text in all of them."""

import math
import random
from html.parser import HTMLParser

import numpy as np
import pytest

from streamnb._base.batch import Batch
from streamnb.replay.evaluation.candidate import Candidate
from streamnb.replay.evaluation.curves import LearningCurves
from streamnb.replay.evaluation.loop import Loop

MIXED = "tickets.csv --target label --model mixed"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.texts.append(data.strip())


def test_the_predictions_give_the_scores(scores, tickets, read):
    result = scores(f"{MIXED} --model gaussian --predictions p.csv")
    for model in result["models"]:
        rows = [row for row in read("p.csv") if row["model"] == model["name"]]
        assert [row["label"] for row in rows] == [row["label"] for row in tickets]
        assert (rows[0]["prediction"], rows[0]["file"], rows[0]["line"]) == ("", "tickets.csv", "2")
        assert sum(row["label"] == row["prediction"] for row in rows) / 400 == model["accuracy"]
        losses = [-math.log(max(float(row["label_probability"]), 1e-15)) for row in rows]
        assert sum(losses) / 400 == pytest.approx(model["log_loss"])


def test_each_line_of_the_curve_is_the_result_of_stopping_there(run, scores, tickets, write, read):
    run(f"replay {MIXED} --curve c.csv --every 150 --window 60")
    lines = read("c.csv")
    assert [line["rows"] for line in lines] == ["150", "300", "400"]
    for line in lines:
        write("part.csv", tickets[: int(line.pop("rows"))])
        result = scores("part.csv --target label --model mixed --window 60")
        [model] = result["models"]
        expected = model | result["baselines"]
        expected |= {f"window_{k}": v for k, v in model["window"].items()}
        expected |= {f"window_{k}": v for k, v in result["window"]["baselines"].items()}
        assert line.pop("model") == "mixed"
        assert {k: float(v) for k, v in line.items()} == pytest.approx(
            {k: expected[k] for k in line}
        )


def test_learning_curves_stay_small_and_exact():
    class Sure:
        def predict_proba_one(self, x):
            return {"a": 1.0}

        def learn_one(self, x, y):
            pass

    codes = np.random.default_rng(0).integers(2, size=5003).astype(np.int32)
    observer = LearningCurves(1)
    Loop([Candidate("", Sure())], observers=[observer]).feed(
        Batch(None, [[{}] * 5003], "ab", codes)
    )
    curves = observer.curves(400)
    rows = curves.rows.astype(int)
    assert len(rows) <= 1001
    assert (rows[-1], curves.window) == (5003, 400)
    assert curves.overall[0] == pytest.approx([np.mean(codes[:n] == 0) for n in rows])
    recent = [np.mean(codes[max(0, n - 400) : n] == 0) for n in rows[:-1]]
    assert curves.recent[0, :-1] == pytest.approx(recent)


def test_a_failed_run_leaves_earlier_outputs_alone(run, tickets, write, tmp_path):
    write("bad.csv", [*tickets, tickets[0] | {"age": "inf"}])
    for name in "pcm":
        (tmp_path / name).write_text("good")
    run("replay bad.csv --target label --strict --predictions p --curve c --save m", code=1)
    assert [(tmp_path / name).read_text() for name in "pcm"] == ["good"] * 3
    assert {path.name for path in tmp_path.iterdir()} == {"bad.csv", "tickets.csv", *"pcm"}


@pytest.mark.parametrize("flags", ["--model gaussian --delay 3", "--holdout 0.3 --shuffle 1"])
def test_the_report_is_complete_and_offline(scores, tickets, tmp_path, flags):
    result = scores(f"{MIXED} {flags} --report r.html")
    page = Page(tmp_path / "r.html")
    model = result["models"][0]
    expected = [
        f"{model['accuracy']:.2%}",
        f"{result['baselines']['majority']:.2%}",
        "body: refund",
    ]
    assert {*expected, str(model["confusion"]["bug"]["bug"]), *result["warnings"]} <= {*page.texts}
    sources = [value for name, value in page.attributes if name in ("src", "href")]
    assert [source.partition(",")[0] for source in sources] == ["data:image/svg+xml;base64"] * 6


def test_the_report_lists_the_most_confident_mistakes_by_line(run, read, tickets, tmp_path):
    run(f"replay {MIXED} --positive bug --min-recall 0.9 --report r.html --predictions p.csv")
    firsts = {row["label"]: row for row in reversed(read("p.csv"))}.values()
    wrong = [
        row for row in read("p.csv") if row["prediction"] != row["label"] and row not in firsts
    ]
    wrong.sort(key=lambda row: (-float(row["probability"]), float(row["label_probability"])))
    texts = [text for text in Page(tmp_path / "r.html").texts if text]
    listed = texts[texts.index("Most confident mistakes of mixed") + 6 :]
    for place, row in enumerate(wrong[:15]):
        line, actual, predicted, _, excerpt = listed[5 * place : 5 * place + 5]
        assert [line, actual, predicted] == [row["line"], row["label"], row["prediction"]]
        assert tickets[int(line) - 2]["body"] in excerpt
    assert {"Precision-recall curve", "ROC curve", "False alarms", "Min confidence"} <= {*texts}
    assert any(text.startswith("Threshold 0.") for text in texts)


def test_the_report_caps_the_classes_it_draws(run, write, tmp_path):
    labels = random.Random(0).choices(range(210), k=2500)
    write("a.csv", [{"x": f"v{label % 30}", "y": f"class{label}"} for label in labels])
    run("replay a.csv --target y --model mixed --report r.html")
    assert "the 200 most frequent of 210 classes" in " ".join(Page(tmp_path / "r.html").texts)


def test_text_from_the_file_stays_text(run, write, read, tmp_path):
    labels = ['<script>"x" onclick=1</script>', "[bold red]b[/]:smile:", "\x1b[2Jc", "=1+1", "-1"]
    column = "<b>\x1b]0;x\x07{{7*7}}"
    chosen = random.Random(0).choices(labels, k=60)
    write("a.csv", [{column: f"<i>{label}", "y": label} for label in chosen])
    write("b.csv", [{column: "좋아요", "y": labels[0]}])
    results = [
        run("replay a.csv --target y --categorical 1 --report r.html --predictions p.csv --save m"),
        run("replay a.csv --target absent", code=1),
        run("inspect m"),
        run("predict m a.csv --keep y"),
    ]
    page = Page(tmp_path / "r.html")
    for text in [result.output for result in results] + page.texts:
        assert "\x1b" not in text
        assert "\x07" not in text
    assert all(text in results[0].stdout for text in (labels[0], labels[1], r"\x1b[2Jc"))
    assert "script" not in page.tags
    assert "i" not in page.tags
    assert "onclick" not in dict(page.attributes)
    assert labels[0] in page.texts
    assert {row["label"] for row in read("p.csv")} == {*labels[:2], r"\x1b[2Jc", "'=1+1", "-1"}
    assert ",=1+1" not in results[3].stdout
