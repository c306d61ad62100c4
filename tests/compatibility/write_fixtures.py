"""Store what the installed streamnb writes and answers: python write_fixtures.py FOLDER

Run it once for each release, with that release installed. Never rewrite an old folder.
"""

import csv
import inspect
import json
import os
import pickle
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import click
from click.testing import CliRunner

import streamnb
import streamnb.consume
import streamnb.replay
import streamnb.replay.parallel
from streamnb.replay.cli import main

MODULES = [streamnb, streamnb.consume, streamnb.replay, streamnb.replay.parallel]
WORDS = ["night train", "the harbour", "a late ferry", "track works", "deck chairs", "a signal"]
KINDS = {"note": "text"}
MODELS = {
    "adaptive": ("AdaptiveNB", {"kinds": KINDS}, None),
    "adaptive-bounded": (
        "AdaptiveNB",
        {"kinds": KINDS, "label_delay": 5, "half_life": 40, "max_vocabulary": 40},
        None,
    ),
    "mixed": ("MixedNB", {"kinds": KINDS | {"size": "kernel"}}, None),
    "gaussian": ("GaussianNB", {}, ["size"]),
    "categorical": ("CategoricalNB", {}, ["town"]),
    "bernoulli": ("BernoulliNB", {}, "note"),
    "multinomial": ("MultinomialNB", {"tokenizer": streamnb.Tokenizer(word_ngrams=(1, 2))}, "note"),
    "complement": ("ComplementNB", {}, "note"),
    "vector": ("MixedNB", {"kinds": {"place": "vector"}}, ["place", "town"]),
    "order-free": (
        "AdaptiveNB",
        {"kinds": KINDS | {"place": "vector"}, "order": "none"},
        ["size", "town", "note", "place"],
    ),
    "mature": ("AdaptiveNB", {}, ["size", "town", "lot"]),
}
ROWS = {"mature": 1200}  # enough for crosses and a stale copy; the others learn 60


def synthetic_rows(count, seed):
    draw = random.Random(seed)
    for _ in range(count):
        c = draw.randrange(3)
        row = {
            "size": round(draw.gauss(10 * c + 20, 6), 2),
            "town": draw.choice(["Graz", "Linz", "Kiel", "Bern"][c : c + 2]),
            "note": " and ".join(draw.choices(WORDS[c : c + 4], k=3)),
        }
        yield row, ["rail", "sea", "road"][c]


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    return [
        [p.name, p.kind.name, None if p.default is p.empty else repr(p.default)] for p in parameters
    ]


def surface():
    """Each public name with its parameters, and each command with its flags."""
    names = {}
    for module in MODULES:
        for name in module.__all__:
            value = getattr(module, name)
            if inspect.isclass(value) and issubclass(value, Warning):
                names[f"{module.__name__}.{name}"] = []
                continue
            names[f"{module.__name__}.{name}"] = signature(value)
            for member in dir(value) if inspect.isclass(value) else ():
                if not member.startswith("_"):
                    found = getattr(value, member)
                    names[f"{module.__name__}.{name}.{member}"] = (
                        signature(found) if callable(found) else []
                    )
    context, commands = click.Context(main), {}
    for name in main.list_commands(context):
        commands[name] = sorted(
            flag
            for parameter in main.get_command(context, name).params
            for flag in [*parameter.opts, *parameter.secondary_opts]
            if flag.startswith("-")
        )
    return {"names": names, "commands": commands}


def run(line):
    command = [sys.executable, "-m", "streamnb.replay", *line.split()]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return [json.loads(line) for line in printed.splitlines() if line.startswith("{")]


def chosen(x, keys):
    if not isinstance(keys, list):
        return x if keys is None else x[keys]
    x = x | {"place": [x["size"], len(x["note"]), x["size"] % 7], "lot": x["note"][:5]}
    return {key: x[key] for key in keys}


def write_models():
    answers = {}
    for name, (kind, options, keys) in MODELS.items():
        model = getattr(streamnb, kind)(**options)
        rows = [(chosen(x, keys), y) for x, y in synthetic_rows(ROWS.get(name, 60) + 5, 1)]
        for x, y in rows[:-5]:
            model.learn_one(x, y)
        model.save(f"{name}.snb")
        Path(f"{name}.pickle").write_bytes(pickle.dumps(model))
        answers[name] = [[x, model.predict_proba_one(x)] for x, _ in rows[-5:]]
    return answers


def write_sets_and_tenants():
    """The answers of models with several labels a row, and with tenants."""
    models = {
        "sets": streamnb.MultiLabelNB(kinds=KINDS, tenant="town"),
        "tenants": streamnb.AdaptiveNB(kinds=KINDS, tenant="town", pool=True),
    }
    rows, answers = list(synthetic_rows(220, 5)), {}
    for name, model in models.items():
        for i, (x, y) in enumerate(rows[:200]):
            row = x if i % 2 else {"size": x["size"], "note": x["note"]}
            model.learn_one(row, [y, x["town"]] if name == "sets" else y)
        model.save(f"{name}.model")
        answers[name] = [[x, model.predict_one(x)] for x, _ in rows[200:]]
    return answers


def write_files():
    with open("rows.csv", "w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["sent", "size", "town", "note", "label"])
        for i, (x, y) in enumerate(synthetic_rows(60, 2)):
            size, town = x["size"] if i % 9 else -1, x["town"] if i % 4 else x["town"].upper()
            writer.writerow([f"2024-03-{1 + i % 28:02} {i % 24:02}:30", size, town, x["note"], y])
    flags = "--model mixed --fold-spelling --missing -1"
    run(f"train rows.csv --target label {flags} --save trained.snb")
    run("replay rows.csv --target label --delay 4 --save delayed.snb")
    return {name: run(f"predict {name}.snb rows.csv --json")[:8] for name in ("trained", "delayed")}


def write_consumer():
    rows = list(enumerate(synthetic_rows(50, 3)))
    events = [{"id": i, "x": x} | ({"y": y} if i % 5 else {}) for i, (x, y) in rows]
    Path("events.jsonl").write_text("".join(json.dumps(event) + "\n" for event in events))
    with open("events.jsonl") as events_file:
        command = [sys.executable, "-m", "streamnb.replay", "consume", "-", "--state", "consumer"]
        subprocess.run(
            [*command, "--text", "note"], stdin=events_file, check=True, capture_output=True
        )
    os.remove("events.jsonl")
    # Only a prediction is left in the journal, so a later release may learn differently.
    unfinished = streamnb.consume.Handler.open("consumer", streamnb.AdaptiveNB)
    unfinished.handle(b'{"x": {"size": 20}}')
    unfinished.sync()
    unfinished._abandon()
    handler = streamnb.consume.Handler.restore("consumer")
    probe = {"id": "new", "x": rows[0][1][0]}
    return {
        "stats": handler.stats(),
        "probe": [probe, handler.handle(probe)],
        "late_labels": [{"id": i, "y": y} for i, (_, y) in rows if i % 5 == 0],
    }


def learned(model, name):
    """What an AdaptiveNB knows, and its accuracy on new rows."""
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model.snb"))
        shown = json.loads(CliRunner().invoke(main, ["inspect", str(path), "--json"]).stdout)
    names = [each["name"] for each in shown["features"] if each["kind"] == "text"]
    texts = [name.removesuffix("@words") for name in names]
    keys = MODELS[name][2] if name in MODELS else None
    right = [model.predict_one(chosen(x, keys)) == y for x, y in synthetic_rows(2000, 4)]
    return {
        "classes": model.classes_,
        "class_counts": model.class_counts,
        "features": [[each["name"], each["kind"], each["size"]] for each in shown["features"]],
        "words": {
            f"{word} in {label}": model.log_prob(word, label, feature=text)
            for text in texts
            for word in " ".join(WORDS).split()
            for label in model.classes_
        },
        "accuracy": sum(right) / len(right),
    }


def write_learned():
    models = {path.stem: streamnb.load(path) for path in sorted(Path().glob("*.snb"))}
    models["consumer"] = streamnb.consume.Handler.restore("consumer").model
    facts = {
        name: learned(model, name)
        for name, model in models.items()
        if isinstance(model, streamnb.AdaptiveNB)
    }
    Path("learned.json").write_text(json.dumps(facts) + "\n")


if __name__ == "__main__":
    os.mkdir(sys.argv[1])
    os.chdir(sys.argv[1])
    answers = {"models": write_models(), "files": write_files(), "consumer": write_consumer()}
    answers["layered"] = write_sets_and_tenants()
    Path("answers.json").write_text(json.dumps(answers) + "\n")
    Path("surface.json").write_text(json.dumps(surface()) + "\n")
    write_learned()
