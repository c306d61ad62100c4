"""How long a row must be silent to be learned as the default label, ahead of its timeout.

A complaint, which is any label but the default, comes long before silence is final. A model that
learned each when it was sure would have weeks more of complaints than of the rest. So a silent row
is presumed to have the default label once it is about as old as the mean complaint: then both reach
the model from equally many rows. A complaint that comes later corrects the presumption.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

_LEAST_COMPLAINTS = 30
_MEMORY = 1000  # complaints
# Only the quick complaints have come at first. While more of ever greater delay are still coming,
# the mean plus two deviations stays near 0.8 of the longest wait.
_SETTLED_SHARE = 0.6
_NOISE = 4.0  # so that the first few complaints do not pass that test by chance


@dataclass(slots=True)
class Delays:
    rows: int = 0  # that have waited
    complaints: int = 0
    mean: float = 0.0  # of a complaint's delay, in seconds
    variance: float = 0.0
    is_known: bool = False  # Until then, no late label is learned.

    def observe(self, delay: float, longest_wait: float) -> None:
        self.complaints += 1
        pull, gap = 1 / min(self.complaints, _MEMORY), delay - self.mean
        self.mean += pull * gap
        self.variance = (1 - pull) * (self.variance + pull * gap * gap)
        margin = 1 + _NOISE / math.sqrt(self.complaints)
        slow = self.mean + 2 * math.sqrt(self.variance) * margin
        if self.complaints >= _LEAST_COMPLAINTS and slow <= _SETTLED_SHARE * longest_wait:
            self.is_known = True

    def patience(self) -> float:
        """Somewhat more than the mean, since not every model can take a lesson back in full.

        Where complaints are common, so would wrong presumptions be, and it is longer still.
        """
        if not (self.is_known and self.complaints):
            return math.inf
        share = self.complaints / max(self.rows, self.complaints)
        deviation = math.sqrt(self.variance)
        return self.mean + deviation / 2 + share * (self.mean + 3 * deviation)
