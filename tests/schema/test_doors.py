"""Random tables give the same model and the same answers, whichever door they come in by."""

import csv
import io
import json
import random
from datetime import datetime, timedelta

import pandas as pd
import polars as pl
import pytest

import streamnb
from streamnb._schema.records import flatten
from streamnb.consume import Handler

TOWNS = ["Graz", "GRAZ", " Linz", "Wörgl", "Wo\u0308rgl", "St. Pölten."]
WORDS = ["refund", "late", "invoice", "login", "password", "train", "Café", "again"]
NAMED = "--numeric size,user.age --categorical town,zip,vip --text body --datetime sent"


def table(seed, size, untidy):
    """Nested rows with a label "y". Every column has gaps; an untidy one spells them out."""
    r = random.Random(seed)
    rows = []
    for number in range(size):
        c = r.randrange(3)
        row = {
            "size": round(r.gauss(c, 1), 3),
            "town": r.choice(TOWNS[c : c + 4] if untidy else ["Graz", "Linz", "Wels"][c:]),
            "zip": r.choice([1010, 8010, 4020, 6300][c : c + 2]),
            "vip": r.random() < c / 3,
            "body": " ".join(r.choices(WORDS[c : c + 6], k=6)),
            "sent": datetime(2024, 1, 1) + timedelta(days=r.randrange(60), hours=5 * c),
            "user": {"age": r.randrange(20, 40) + 5 * c},
        }
        for name in row if number else ():
            if r.random() < 0.15:
                row[name] = -1 if untidy and name in ("size", "zip") else None
        spellings = [("a", "A "), ("b", "B"), ("c", "c.")][c]
        rows.append(row | {"y": r.choice(spellings) if untidy else spellings[0]})
    return rows


def flat(rows):
    return [flatten(row | {"user": row["user"] or {"age": None}}) for row in rows]


def as_strings(rows):
    return [
        {k: "" if v is None else str(v).replace("True", "true") for k, v in row.items()}
        for row in flat(rows)
    ]


def write(rows, form):
    if form == "parquet":
        pl.DataFrame(rows).write_parquet(form)
        return
    text = io.StringIO()
    if form == "csv":
        writer = csv.DictWriter(text, list(flat(rows)[0]))
        writer.writeheader()
        writer.writerows(
            {k: str(v).lower() if k == "vip" and v is not None else v for k, v in row.items()}
            for row in flat(rows)
        )
    else:
        text.writelines(json.dumps(row, default=str) + "\n" for row in rows)
    with open(form, "w", encoding="utf-8", newline="") as file:
        file.write(text.getvalue())


def split(rows):
    return [{k: v for k, v in row.items() if k != "y"} for row in rows], [row["y"] for row in rows]


def events(rows):
    return [json.dumps({"x": x, "y": y}, default=str) for x, y in zip(*split(rows), strict=True)]


BATCHES = {
    "dicts": lambda X: X,
    "flat dicts": flat,
    "strings": as_strings,
    "pandas": lambda X: pd.DataFrame(flat(X)),
    "nested pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "arrow": lambda X: pl.DataFrame(X).to_arrow(),
}


def answers(model, rows):
    return [p for x in split(rows)[0] for p in sorted(model.predict_proba_one(x).items())]


def same(got, expected):
    assert [label for label, _ in got] == [label for label, _ in expected]
    assert [p for _, p in got] == pytest.approx([p for _, p in expected], abs=1e-9)
    return True


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", ["adaptive", "mixed", "gaussian", "categorical", "multinomial"])
def test_a_trained_model_learns_on_and_answers_alike_at_every_door(run, name, seed):
    first, later, asked = (table(3 * seed + n, 40, untidy=True) for n in range(3))
    write(first, "csv")
    run(f"train csv --target y --model {name} {NAMED} --fold-spelling --missing -1 --save m")

    learned = {}
    for form in ("csv", "jsonl", "parquet"):
        write(later, form)
        run(f"replay {form} --load m --save {form}.model")
        learned[form] = streamnb.load(f"{form}.model")
    handler = Handler(streamnb.load("m"))
    for event in events(later):
        handler.handle(event)
    learned["events"], learned["one by one"] = handler.model, streamnb.load("m")
    X, y = split(later)
    for row in zip(X, y, strict=True):
        learned["one by one"].learn_one(*row)
    for door, convert in BATCHES.items():
        learned[door] = streamnb.load("m")
        learned[door].learn_many(convert(X), y)

    for door in ("events", "one by one", *BATCHES):
        learned[door]._finalize()  # as `--save` does

    model = learned["csv"]
    expected = answers(model, asked)
    assert len({round(p, 6) for _, p in expected}) > 20
    for door, other in learned.items():
        assert other.class_counts == model.class_counts, door
        assert other._describe() == model._describe(), door
        assert same(answers(other, asked), expected), door

    model = model.frozen()
    model.save("frozen")
    expected, X = answers(model, asked), split(asked)[0]
    for form in ("csv", "jsonl", "parquet"):
        write(asked, form)
        got = run(f"predict frozen {form} --json").records
        assert same([p for each in got for p in sorted(each["probabilities"].items())], expected)
    for door, convert in BATCHES.items():
        rows = pd.DataFrame(model.predict_proba_many(convert(X)).__array__()).values.tolist()
        got = [p for row in rows for p in sorted(zip(model.classes_, row, strict=True))]
        assert same(got, expected), door


@pytest.mark.parametrize("seed", range(3))
def test_a_new_model_is_the_same_from_every_door(run, seed):
    rows, asked = table(seed, 60, untidy=False), table(seed + 9, 20, untidy=False)
    kinds = {"zip": "categorical", "body": "text", "sent": "datetime"}
    flags = "--model mixed --categorical zip --text body --datetime sent"
    models = {}
    for form in ("csv", "jsonl", "parquet"):
        write(rows, form)
        run(f"train {form} --target y {flags} --save {form}.model")
        models[form] = streamnb.load(f"{form}.model")
    run(f"consume e --state s {flags} --numeric user.age", e="\n".join(events(rows)) + "\n")
    models["events"] = Handler.restore("s").model
    X, y = split(rows)
    for door in ("flat dicts", "pandas"):
        models[door] = streamnb.MixedNB(kinds=kinds)
        models[door].learn_many(BATCHES[door](X), y)
    models["polars"] = streamnb.MixedNB(kinds=kinds)
    models["polars"].learn_many(pl.DataFrame(flat(X)), y)
    for door, model in models.items():
        assert same(answers(model, flat(asked)), answers(models["csv"], asked)), door
