"""The scores of every model in a run, overall and over the latest rows."""

from __future__ import annotations

from collections import deque
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

from .label_sets import MultiLabelScores
from .labels import Codes, Labels
from .outcomes import ByRow
from .scores import Scores

DEFAULT_WINDOW = 1000


class Record:
    """One model's results."""

    def __init__(self, name: str, window: int, multilabel: bool) -> None:
        self.name = name
        self.overall: Any = MultiLabelScores() if multilabel else Scores()
        self.refused = 0  # Rows that were scored although this model could not learn them.
        self.first_refusal = ""
        self._window = window
        self._recent: deque[Any] = deque()
        self._recent_rows = 0

    def add(self, outcomes: ByRow) -> None:
        self.overall.add(outcomes)
        self._remember(outcomes)

    def add_refusals(self, rows: int, first_cause: str) -> None:
        self.refused += rows
        self.first_refusal = self.first_refusal or first_cause

    def merge(self, later: Record, new_codes: Codes) -> None:
        self.overall.merge(later.overall, new_codes)
        self.add_refusals(later.refused, later.first_refusal)
        for outcomes in later._recent:
            self._remember(outcomes.recoded(new_codes))

    def recent(self) -> Any:
        """The scores over the window."""
        scores = type(self.overall)()
        if self._recent:
            scores.add(self._recent[0].joined(self._recent).last(self._window))
        return scores

    def _remember(self, outcomes: ByRow) -> None:
        self._recent.append(outcomes.last(self._window))
        self._recent_rows += len(self._recent[-1])
        while self._recent_rows - len(self._recent[0]) >= self._window:
            self._recent_rows -= len(self._recent.popleft())


class Results:
    """One record per model. All models are scored on the same rows."""

    def __init__(
        self,
        names: Iterable[str],
        labels: Labels,
        window: int,
        positive: Hashable,
        multilabel: bool,
    ) -> None:
        self.labels, self.multilabel = labels, multilabel
        self.positive = positive
        self.before_first_label = 0  # rows, which are not scored
        self.records = [Record(name, window, multilabel) for name in names]

    @property
    def rows(self) -> int:
        return int(self.records[0].overall.rows)

    def status(self, rows_seen: int) -> str:
        """A few words to go beside a progress bar."""
        scores = self.records[0].overall
        title = scores.names[0].replace("_", " ")
        accuracy = f", {title} {scores.right / scores.rows:.2%}" if scores.rows else ""
        return f"{rows_seen:,} rows{accuracy}"

    def merge(self, later: Results) -> None:
        """Become the results of these rows followed by those of `later`."""
        new_codes = self.labels.codes(later.labels.values)
        for record, later_record in zip(self.records, later.records, strict=True):
            record.merge(later_record, new_codes)

    def refusal_warnings(self) -> Iterator[str]:
        for record in self.records:
            if record.refused:
                yield (
                    f"{record.name} refused {record.refused:,} of the rows, which count as wrong; "
                    f"the first is {record.first_refusal}"
                )

    def summary(self, *, as_text: bool = False) -> dict[str, Any]:
        """Everything, as plain data. With `as_text`, each label is a string."""
        labels, name = self.labels, str if as_text else lambda label: label
        windows = [record.recent() for record in self.records]

        def described(scores: Any) -> Any:
            of_positive = {} if self.positive is None else scores.of_positive()
            return scores.summary(len(labels)) | of_positive | scores.details(labels, name)

        positive = str(self.positive) if as_text and self.positive is not None else self.positive
        overall = self.records[0].overall
        of_sets = {"baseline_scores": overall.baseline_scores()} if self.multilabel else {}
        return of_sets | {
            "rows": self.rows,
            "multilabel": self.multilabel,
            "positive": positive,
            "models": [
                {"name": record.name, **described(record.overall), "window": described(window)}
                for record, window in zip(self.records, windows, strict=True)
            ],
            "baselines": overall.baselines(),
            "window": {"rows": windows[0].rows, "baselines": windows[0].baselines()},
        }
