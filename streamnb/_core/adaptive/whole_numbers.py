"""What a column of whole numbers is, as the sample's rows show it: codes, or row numbers."""

from __future__ import annotations

import re
from typing import Any

CODE = "@level"  # the suffix of the feature that has a number as a level

_ID_NAME = r"(?i:(^|[\W_])(id|uuid|key|index|no|nr|row)\.?$|^id[\W_])|[a-z]I[dD]$"
_FEWEST = 32  # distinct values. Fewer soon have a bin each.
_MANY = 512  # from which evenly spread values are ids
_EVEN = 0.06  # the Kolmogorov-Smirnov distance from a uniform distribution
_SURE = 5.0  # standard deviations
_CLASSES = 3  # the commonest, which are tried


def is_id_name(name: Any) -> bool:
    return bool(re.search(_ID_NAME, str(name)))


def are_codes(values: Any, bins: Any, classes: Any, named_so: bool) -> bool:
    """Whether many values recur, and either look like ids or tell more than their bins do."""
    import numpy as np

    if (values != np.floor(values)).any():
        return False
    distinct, groups, sizes = np.unique(values, return_inverse=True, return_counts=True)
    if not _FEWEST <= len(sizes) < len(values):
        return False
    # Ids are handed out in turn, whereas a quantity is seldom as likely anywhere in its range.
    places = (distinct - distinct[0]) / (distinct[-1] - distinct[0])
    is_even = np.abs(places - np.cumsum(sizes) / len(values)).max() < _EVEN
    if (named_so or (is_even and len(sizes) > _MANY)) and len(sizes) < 0.97 * len(values):
        return True
    # The few repeats among amounts agree a little as well, and add nothing.
    return _agreement(groups, sizes, bins, classes) > _SURE * (
        1 if len(sizes) < 0.7 * len(values) else 4
    )


def count_up(values: list[float]) -> bool:
    return all(value == round(values[0]) + step for step, value in enumerate(values))


def _agreement(groups: Any, sizes: Any, bins: Any, classes: Any) -> float:
    """How far pairs of rows with one value stray from their bin's class shares in the same way."""
    import numpy as np

    in_bin, counts = np.maximum(np.bincount(bins), 2), np.bincount(classes)
    weights = sizes**-0.5  # One very common value must not decide.
    # Rows of a bin disagree a little by chance, as they have made its shares.
    bias = (sizes[groups] - 1) / (in_bin[bins] - 1)
    score = variance = 0.0
    for c in np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts) - 1, _CLASSES)]:
        errors = (classes == c) - (np.bincount(bins, classes == c) / in_bin)[bins]
        squares = errors * errors
        pairs = np.bincount(groups, errors) ** 2 - np.bincount(groups, squares * (1 - bias))
        spreads = np.bincount(groups, squares) ** 2 - np.bincount(groups, squares * squares)
        score += (weights * pairs).sum()
        variance += 2 * (spreads / sizes).sum()
    return float(score / np.sqrt(max(variance, 1e-9)))
