"""What a class of model can do."""

from __future__ import annotations

from dataclasses import dataclass

TUNABLE = frozenset(
    {
        "alpha",
        "classes",
        "max_features",
        "max_vocabulary",
        "positive",
        "priors",
        "threshold",
        "unknown",
        "var_smoothing",
    }
)


@dataclass(frozen=True)
class Tags:
    """Code that treats models differently asks these, and never a model's class or attributes."""

    name: str  # on the command line and in snapshots
    options: tuple[str, ...] = ()  # The base class fills these in, from the constructor.
    tunable: frozenset[str] = TUNABLE  # the options that can be assigned at any time
    default_kind: str | None = None  # of every feature; None infers each one's
    column_kinds: tuple[str, ...] | None = None  # the only ones that it uses
    multilabel: bool = False  # whether a row has a set of labels, and not one
    reads_bags: bool = False  # whether a whole row is one bag of tokens
    positive_only: bool = False  # whether it refuses a negative number
    infers: bool = False  # whether it finds dates, text and codes that nobody has named
    splits_unspaced: bool = False  # whether its default tokens suit a text without spaces
    sparse_is_absent: bool = False  # whether what a sparse frame of words omits is missing, or 0
    has_familiarity: bool = False  # whether it has `familiarity_one`
    merges_exactly: bool = True  # whether merged parts equal one pass over their rows

    def takes(self, option: str) -> bool:
        return option in self.options
