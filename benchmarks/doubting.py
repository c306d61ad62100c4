"""How well familiarity catches strangers, and what a budget of labels buys."""

import csv
import random
from statistics import fmean

import numpy as np
from common import is_present, percent, report, stream_path, typed
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import LocalOutlierFactor

from streamnb import AdaptiveNB
from streamnb.consume import Handler

LIMIT = BUDGET = 0.05
DRAWS = 30


def auc(score, ordinary, strange):
    truth = [1] * len(ordinary) + [0] * len(strange)
    return roc_auc_score(truth, [score(x) for x in (*ordinary, *strange)])


def judged(stream, strange, peer):
    """The model learns two thirds of the stream, and the rest are the ordinary rows."""
    model, cut = AdaptiveNB(), 2 * len(stream) // 3
    learned, labels = zip(*stream[:cut], strict=True)
    model.learn_many(learned, labels)
    ordinary = [x for x, _ in stream[cut:]]
    scores = model.familiarity_one, peer(model, learned)
    below = ([model.familiarity_one(x) < LIMIT for x in rows] for rows in (strange, ordinary))
    return [*(auc(score, ordinary, strange) for score in scores), *map(fmean, below)]


def top_probability(model, _):
    return lambda x: max(model.predict_proba_one(x).values())


def outlier_factor(_, rows):
    peer = LocalOutlierFactor(novelty=True).fit([list(x.values()) for x in rows])
    return lambda x: peer.score_samples([list(x.values())])[0]


def draws(stream, count, number):
    """The rows of so many classes, and those of the others."""
    for seed in range(number):
        drawn = random.Random(seed).sample(sorted({y for _, y in stream}), count)
        yield [[row for row in stream if (row[1] in drawn) == wanted] for wanted in (True, False)]


def familiarity():
    with open(stream_path("clinc_out_of_scope"), encoding="utf-8", newline="") as file:
        strange = [{"text": row["text"]} for row in csv.DictReader(file)]
    clinc = typed("clinc")
    results = {
        "clinc": [judged(clinc, strange, top_probability)],
        "four of its intents": [
            judged(four, strange, top_probability) for four, _ in draws(clinc, 4, DRAWS)
        ],
        "letter without six classes": [
            judged(rest, [x for x, _ in six], outlier_factor)
            for six, rest in draws(typed("letter"), 6, 3)
        ],
    }
    report(
        "Learned", "ROC AUC", "The peer's", "Strangers caught", "Others turned away", "Least AUC"
    )
    for name, figures in results.items():
        report(name, *(f"{each:.3f}" for each in [*np.mean(figures, 0), min(figures)[0]]))


def asking():
    stream, chance = typed("clinc"), random.Random(0)
    choices = {
        "at random": lambda answer: chance.random() < BUDGET,
        "as asked": lambda answer: "ask" in answer,
    }
    report("Labels", "Their share, %", "Accuracy: whole stream", "Second half", "Last tenth")
    for name, is_chosen in choices.items():
        handler, right, labelled = Handler(AdaptiveNB(), ask=BUDGET), [], []
        for i, (x, y) in enumerate(stream):
            answer = handler.handle({"id": i, "x": x})
            right.append(answer["prediction"] == y)
            labelled.append(is_chosen(answer))
            if labelled[-1]:
                handler.handle({"id": i, "y": y})
        parts = labelled, right, right[len(right) // 2 :], right[-len(right) // 10 :]
        report(name, *(f"{percent(part):.1f}" for part in parts))


if __name__ == "__main__":
    if not all(map(is_present, ("clinc", "clinc_out_of_scope", "letter"))):
        raise SystemExit("This needs clinc, clinc_out_of_scope and letter: see docs/data.md.")
    familiarity()
    asking()
