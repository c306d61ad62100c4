"""Class labels as small integers, so that scoring is array arithmetic."""

from __future__ import annotations

from collections.abc import Hashable, Iterable

import numpy as np
from numpy.typing import NDArray

Codes = NDArray[np.int32]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

NO_PREDICTION = -1


class Labels:
    """The distinct labels in the order first seen. A label's code is its position."""

    def __init__(self, labels: Iterable[Hashable] = ()) -> None:
        self.values: list[Hashable] = []
        self._codes: dict[Hashable, int] = {}
        self.codes(labels)

    def __len__(self) -> int:
        return len(self.values)

    def clear(self) -> None:
        self.values, self._codes = [], {}

    def code(self, label: Hashable) -> int:
        code = self._codes.setdefault(label, len(self.values))
        if code == len(self.values):
            self.values.append(label)
        return code

    def find(self, label: Hashable) -> int:
        """The label's code or, if it has none yet, one that no label has."""
        return self._codes.get(label, len(self.values))

    def codes(self, labels: Iterable[Hashable]) -> Codes:
        return np.fromiter(map(self.code, labels), np.int32)


def recode(codes: Codes, new_codes: Codes) -> Codes:
    """Replace each code c by new_codes[c]; NO_PREDICTION stays."""
    return np.append(new_codes, np.int32(NO_PREDICTION)).take(codes)
