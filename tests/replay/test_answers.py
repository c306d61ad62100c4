"""The flags that shape an answer, in `predict` and `consume` alike."""

import json
import math
import random

import pytest

import streamnb
from streamnb.consume import Handler

FLAGS = "--positive c --threshold 0.2 --top 2 --explain 2 --min-confidence 0.45"


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.fixture
def rows(run, write, tmp_path):
    """Synthetic rows of three classes: in a.csv, as events with no label, and learned by m."""
    generator = random.Random(0)
    labels = generator.choices("abc", [3, 2, 1], k=120)
    rows = [
        {
            "size": round(generator.gauss("abc".index(y), 1), 2),
            "shade": generator.choice(["grey", y]),
            "note": " ".join(generator.choices(["the", "of", f"word{y}"], k=3)),
        }
        for y in labels
    ]
    write("a.csv", [row | {"y": y} for row, y in zip(rows, labels, strict=True)])
    (tmp_path / "e.jsonl").write_text("".join(json.dumps({"x": row}) + "\n" for row in rows))
    run("train a.csv --target y --text note --model mixed --save m")
    return rows


def test_predict_and_consume_give_the_same_answers(run, rows, flatten):
    predicted = lines(run(f"predict m a.csv --json {FLAGS}"))
    run(f"consume e.jsonl --state s --load m --output out.jsonl {FLAGS}")
    with open("out.jsonl") as file:
        consumed = list(map(json.loads, file))
    for one, other in zip(predicted, consumed, strict=True):
        del one["file"], one["line"], other["id"]
        other.pop("model", None)
        assert flatten(one) == pytest.approx(flatten(other))
    assert {each["prediction"] for each in predicted} == {*"abc", None}


def test_an_answer_is_shaped_as_the_flags_say(run, rows, tmp_path):
    model = streamnb.load(tmp_path / "m")
    for row, answer in zip(rows, lines(run(f"predict m a.csv --json {FLAGS}")), strict=True):
        chances = model.predict_proba_one(row)
        ranked = sorted(chances, key=chances.get, reverse=True)
        label = "c" if chances["c"] >= 0.2 else next(each for each in ranked if each != "c")
        rival = next(each for each in ranked if each != label)
        gaps = [part.scores[label] - part.scores[rival] for part in model.explain_one(row)[1:]]
        assert list(answer["probabilities"]) == ranked[:2]
        assert answer["prediction"] == (label if chances[label] >= 0.45 else None)
        assert answer.get("unsure", False) == (chances[label] < 0.45)
        assert [each["strength"] for each in answer["reasons"]] == pytest.approx(
            sorted((gap for gap in gaps if gap > 0), reverse=True)[:2]
        )


@pytest.mark.parametrize("flags", ["", FLAGS, "--top 9", "--min-confidence 0.9"])
def test_csv_says_what_json_says(run, read, rows, flags):
    run(f"predict m a.csv --keep y --output out.csv {flags}")
    expected = lines(run(f"predict m a.csv --keep y --json {flags}"))
    for cells, answer in zip(read("out.csv"), expected, strict=True):
        assert (cells["prediction"] or None, cells["y"]) == (
            answer["prediction"],
            answer["kept"]["y"],
        )
        for rank, (label, chance) in enumerate(answer["probabilities"].items(), 1):
            assert float(cells.get(f"p({label})") or cells[f"p {rank}"]) == chance
            assert cells.get(f"class {rank}", label) == label
        for rank, reason in enumerate(answer.get("reasons", ()), 1):
            assert cells[f"reason {rank}"].startswith(f"{reason['feature']}: ")


@pytest.mark.parametrize("flags", ["", "--top 3 --explain 1"])
def test_awkward_text_stays_text(run, write, read, flags):
    texts = ['say "a,b"', "csi\x9b2J", "flip\u202eped", "],[%s{0}"]
    write("a.csv", [{"x": text, "y": text} for text in texts] * 3)
    run("train a.csv --target y --model categorical --categorical x --save m")
    result = run(f"predict m a.csv --keep x --json {flags}")
    assert result.stdout.isascii()
    assert [(each["prediction"], each["kept"]["x"]) for each in lines(result)][:4] == [
        (text, text) for text in texts
    ]
    run(f"predict m a.csv --output out.csv {flags}")
    assert [row["prediction"] for row in read("out.csv")][:4:3] == texts[::3]


def test_a_consumer_scores_and_restarts_with_its_threshold(run, rows, tmp_path):
    run("consume e.jsonl --state s --load m --positive c --threshold 0 --top 1")
    run("consume e.jsonl --state s --load m")
    handler = Handler.restore(tmp_path / "s")
    answer = handler.handle({"id": "late", "x": rows[0] | {"size": -3}})
    assert (answer["prediction"], len(answer["probabilities"])) == ("c", 1)
    handler.handle({"id": "late", "y": "c"})
    assert handler.stats()["accuracy"] == 1
    handler.handle({"id": "late", "y": "a"})
    assert handler.stats()["accuracy"] == 0
    assert "'d' is not a class" in run("consume e.jsonl --state s --positive d", code=2).stderr


def test_a_reason_that_rules_a_class_out_is_still_a_number():
    handler = Handler(streamnb.CategoricalNB(alpha=0), explain=1)
    assert handler.handle({"x": {"f": "u"}, "y": "a"})["reasons"] == []
    handler.handle({"x": {"f": "v"}, "y": "b"})
    [reason] = handler.handle({"x": {"f": "u"}})["reasons"]
    assert 700 < reason["strength"] < math.inf
