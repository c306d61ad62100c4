"""Which experts speak about each kind of feature, and about the whole row.

A line has an expert's name, its class, the gain that multiplies its terms and so sets how fast
their weights are learned, and each term's first weight: in the live ensemble, then in the
order-free one. No weights means no part in that ensemble. A model starts near a textbook one.
"""
from .constants cimport MAX_CROSSES

from .experts.crosses import Crosses
from .experts.discriminant import Discriminant
from .experts.exact_values import ExactValues
from .experts.histogram import Histogram
from .experts.labels import ClassShares, PreviousLabel
from .experts.levels import FadingLevels, LastingLevels
from .experts.linear import Bias, Slope
from .experts.presence import Presence
from .experts.prototypes import Neighbours, Prototypes
from .experts.student_t import FastT, LastingT
from .experts.tokens import Tokens

ROW_FAMILIES = ("row", "crosses")
DILUTED = ("number", "level")  # Features of these families repeat each other's evidence.
SHIFTING = ("crosses",)        # A term here means another thing in another model, or later.

EXPERTS = {
    "row": [
        ("class shares", ClassShares, 0.5, [1, 0, 0], [2]),
        ("previous label", PreviousLabel, 0.5, [0], []),
        ("prototypes", Prototypes, 2, [0.15, 0.15], []),
        ("neighbours", Neighbours, 2, [], [0.15, 0.15]),
        ("bias", Bias, 1, [0], [0]),
    ],
    "crosses": [
        ("crosses", Crosses, 0.7, [0] * MAX_CROSSES, [0] * MAX_CROSSES),
    ],
    "number": [
        ("histogram", Histogram, 1, [0.3, 0, 0], [0.3]),
        ("lasting t", LastingT, 1, [0.3], [0.3]),
        ("fast t", FastT, 1, [0], []),
        ("exact values", ExactValues, 1, [0], [0]),
        ("presence", Presence, 1, [0.6], [0.6]),
        ("slope", Slope, 2, [0], [0]),
    ],
    "level": [
        ("lasting levels", LastingLevels, 1, [0.6], [0.6]),
        ("fading levels", FadingLevels, 1, [0, 0], []),
        ("presence", Presence, 1, [0.6], [0.6]),
    ],
    "tokens": [
        ("tokens", Tokens, 1, [0.2] * 6, [0.2] * 6),
    ],
    "vector": [
        ("discriminant", Discriminant, 0.5, [0.6, 0.6, 0.6], [0.6, 0.6, 0.6]),
    ],
    "encoded text": [
        ("tokens", Tokens, 0.5, [0.2] * 6, [0.2] * 6),
        ("discriminant", Discriminant, 0.5, [1.2, 0.4], [1.2, 0.4]),
    ],
}
