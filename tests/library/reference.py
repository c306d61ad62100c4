"""Naive Bayes written plainly from the formulas, recomputed from all the rows at each question."""

import math
import re
from collections import Counter
from fractions import Fraction


def log(x):
    return math.log(x) if x > 0 else -math.inf


def missing(value):
    return value is None or value != value


def bag_of(kind, value):
    if kind == "categorical":
        return {value: 1}
    if isinstance(value, str):
        value = re.findall(r"\w+", value.lower())
    counts = value if isinstance(value, dict) else Counter(value)
    return {token: count for token, count in counts.items() if count}


class Reference:
    """`kinds` gives every feature's kind; "complement" is one too."""

    def __init__(
        self, kinds, alpha=1.0, unknown="ignore", priors=None, var_smoothing=1e-9, vocabulary=None
    ):
        self.kinds = kinds
        self.alpha = alpha
        self.unknown = unknown
        self.priors = priors
        self.var_smoothing = var_smoothing
        self.vocabulary = vocabulary
        self.rows = []

    def learn_one(self, x, y, w=1.0):
        if w:
            self.rows.append((x, y, w))

    @property
    def class_counts(self):
        counts = {}
        for _, y, w in self.rows:
            counts[y] = counts.get(y, 0) + w
        return counts

    def log_priors(self):
        weights = self.class_counts
        if "complement" in self.kinds.values():
            return dict.fromkeys(weights, 0.0)
        if self.priors is not None:
            weights = {y: 1 if self.priors == "uniform" else self.priors[y] for y in weights}
        return {y: log(w / sum(weights.values())) for y, w in weights.items()}

    def joint_log_likelihood(self, x):
        scores = self.log_priors()
        for name, value in x.items():
            seen = [(row[name], y, w) for row, y, w in self.rows if not missing(row.get(name))]
            if seen and not missing(value):
                for label in scores:
                    scores[label] += self.term(self.kinds[name], seen, value, label)
        return scores

    def predict_proba_one(self, x):
        scores = self.joint_log_likelihood(x)
        if not scores:
            return {}
        if max(scores.values()) == -math.inf:
            scores = self.log_priors()
        top = max(scores.values())
        odds = {y: 1.0 if score == top else math.exp(score - top) for y, score in scores.items()}
        return {y: share / sum(odds.values()) for y, share in odds.items()}

    def term(self, kind, seen, value, label):
        if kind == "gaussian":
            return self.gaussian(seen, value, label)
        bags = [(bag_of(kind, v), y, w) for v, y, w in seen]
        asked = bag_of(kind, value)
        known = {token for bag, _, _ in bags for token in bag}
        fixed = self.vocabulary is not None and kind != "categorical"
        if fixed:
            known = set(self.vocabulary)
            asked = {token: count for token, count in asked.items() if token in known}
        if kind == "bernoulli":
            return self.bernoulli(bags, known, asked, label)
        unknown = "ignore" if fixed else self.unknown
        if kind == "complement":
            others = [(bag, w) for bag, y, w in bags if y != label]
            return -self.multinomial(others, known, asked, unknown)
        own = [(bag, w) for bag, y, w in bags if y == label]
        return self.multinomial(own, known, asked, unknown)

    def gaussian(self, seen, x, label):
        def moments(group):
            group = [(Fraction(v), Fraction(w)) for v, _, w in group]
            total = sum(w for _, w in group)
            mean = sum(v * w for v, w in group) / total
            return float(mean), float(sum(w * (v - mean) ** 2 for v, w in group) / total)

        overall = moments(seen)[1]
        if overall == 0:
            return 0.0
        mean, variance = moments([row for row in seen if row[1] == label] or seen)
        variance += self.var_smoothing * overall
        return -0.5 * math.log(2 * math.pi * variance) - (x - mean) ** 2 / (2 * variance)

    def multinomial(self, bags, known, asked, unknown):
        unseen = [token for token in asked if token not in known]
        size = len(known) + {"reserve": 1, "grow": len(unseen)}.get(unknown, 0)
        total = sum(w * count for bag, w in bags for token, count in bag.items() if token in known)
        score = 0.0
        for token, count in asked.items():
            if size and (token in known or unknown != "ignore"):
                n = sum(w * bag.get(token, 0) for bag, w in bags)
                p = (n + self.alpha) / (total + self.alpha * size) if total else 1 / size
                score += count * log(p)
        return score

    def bernoulli(self, bags, known, asked, label):
        own = [(bag, w) for bag, y, w in bags if y == label]
        rows = sum(w for _, w in own)
        score = 0.0
        for token in known:
            n = sum(w for bag, w in own if (token in bag) == (token in asked))
            score += log((n + self.alpha) / (rows + 2 * self.alpha) if rows else 0.5)
        return score
