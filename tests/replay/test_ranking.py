"""Average precision and thresholds from a bounded histogram, against exact values."""

import pickle

import numpy as np
import pytest
from scipy import special, stats
from sklearn import metrics

from streamnb.replay.evaluation.goals import Goal
from streamnb.replay.evaluation.ranking import THRESHOLDS, Ranking

SHAPES = {
    "even": special.expit,
    "crowded at 0 and 1": lambda z: special.expit(60 * z - 90),
    "all near 0": lambda z: special.expit(20 * z - 400),
    "all near 1": lambda z: special.expit(z + 25),
    "all near a half": lambda z: 0.5 + z * 1e-9,
    "few values": lambda z: np.round(special.expit(z), 1),
}


def ranked(chances, truth, parts=40):
    ranking = Ranking()
    for part in np.array_split(np.arange(len(truth)), parts):
        ranking.add(chances[part], truth[part])
    return ranking


def sample(shape, rows=150_000):
    generator = np.random.default_rng(0)
    truth = generator.random(rows) < 0.01
    return SHAPES[shape](generator.normal(size=rows) + 2.5 * truth), truth


@pytest.mark.parametrize("shape", SHAPES)
def test_average_precision_is_close_and_counts_are_exact(shape):
    chances, truth = sample(shape)
    ranking = ranked(chances, truth)
    cuts = ranking.cuts()
    exact = metrics.average_precision_score(truth, chances)
    assert cuts.average_precision() == pytest.approx(exact, abs=1e-3)
    assert len(pickle.dumps(ranking)) < 1_100_000
    for threshold in *THRESHOLDS, Goal("min_recall", 0.7).choose(cuts)["threshold"]:
        outcome = cuts.at(threshold)
        assert outcome["true_positives"] == np.sum(truth & (chances >= threshold))
        assert outcome["false_positives"] == np.sum(~truth & (chances >= threshold))


def test_parts_merge_to_the_whole_in_any_order():
    chances, truth = sample("even")
    merged = ranked(chances[1000:], truth[1000:], 3)
    merged.merge(ranked(chances[:1000], truth[:1000]))
    assert np.array_equal(merged.cuts(), ranked(chances, truth).cuts())


def test_a_threshold_has_few_digits_and_honest_intervals():
    chances, truth = np.array([0.91234, 0.8, 0.77123, 0.3456, 0.1]), np.array([1, 0, 1, 0, 0], bool)
    chosen = Goal("min_precision", 0.6).choose(ranked(chances, truth, 1).cuts())
    assert (chosen["threshold"], chosen["recall"]) == (0.6, 1)
    assert chosen["precision_interval"] == pytest.approx(
        stats.binomtest(2, 3).proportion_ci(method="wilson")
    )


def test_no_threshold_is_cheapest_when_every_alarm_costs_too_much():
    cuts = ranked(np.array([0.9, 0.8, 0.7]), np.array([0, 0, 1], bool), 1).cuts()
    assert [Goal("miss_cost", cost).choose(cuts)["met"] for cost in (1.5, 2.5)] == [False, True]
