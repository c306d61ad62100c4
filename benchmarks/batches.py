"""`learn_many` + `predict_proba_many` on a million rows, against scikit-learn.

    python benchmarks/batches.py

The rows are the electricity and sms streams, repeated to length, with integer labels.
"""

from typing import Any

import numpy as np
from common import fastest, heading, numbers, read, report, words
from sklearn import naive_bayes
from sklearn.feature_extraction import DictVectorizer

import streamnb

ROWS = 1_000_000


def compare(name: str, data: str, convert: Any, sparse: bool, goal: str) -> None:
    rows, labels = zip(*read(data, convert), strict=True)
    repeated = np.arange(ROWS) % len(rows)
    X = DictVectorizer(sparse=sparse).fit_transform(rows)[repeated]
    y = np.unique(labels, return_inverse=True)[1][repeated]

    def with_streamnb() -> None:
        model = getattr(streamnb, name)()
        model.learn_many(X, y)
        model.predict_proba_many(X)

    ours, theirs = fastest(
        with_streamnb, lambda: getattr(naive_bayes, name)().fit(X, y).predict_proba(X), rounds=5
    )
    work = f"`{name}`, {'sparse' if sparse else 'dense'} {data}"
    report(work, f"{ours:.3f} s", f"{theirs:.3f} s", f"{theirs / ours:.1f}×", goal)


def main() -> None:
    heading("A million rows", "streamnb", "scikit-learn", "Ratio", "Goal")
    compare("GaussianNB", "electricity", numbers, False, "5×")
    compare("MultinomialNB", "sms", words, True, "1×")


if __name__ == "__main__":
    main()
