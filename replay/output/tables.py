"""The CSV files of predictions and of the learning curve, written as the run goes."""

from __future__ import annotations

import csv
from typing import Any, TextIO

import numpy as np

from streamnb._schema.label_lists import as_cell

from .._escaping import spreadsheet_text
from ..evaluation.label_sets import MultiLabelScores
from ..evaluation.loop import Observer, Step
from ..evaluation.results import Results
from ..evaluation.scores import Scores


class PredictionsFile(Observer):
    """One line for each scored row and model."""

    def __init__(self, file: TextIO, multilabel: bool) -> None:
        self._file = file
        self._writer = csv.writer(file)
        last = ["likeliest", "probability"] if multilabel else ["probability", "label_probability"]
        self._writer.writerow(["file", "line", "model", "label", "prediction", *last])
        self._texts: list[str] = []

    def observe(self, step: Step) -> None:
        batch, results = step.batch, step.results
        self._texts += map(spreadsheet_text, results.labels.values[len(self._texts) :])
        by_model = [
            zip(
                [spreadsheet_text(source) for source in batch.sources.tolist()],
                batch.lines.tolist(),
                [spreadsheet_text(record.name)] * len(batch),
                *self._columns(step, predictions, outcomes),
                strict=True,
            )
            for record, predictions, outcomes in zip(
                results.records, step.predictions, step.outcomes, strict=True
            )
        ]
        self._writer.writerows(line for lines in zip(*by_model, strict=True) for line in lines)
        self._file.flush()

    def _columns(self, step: Step, predictions: Any, outcomes: Any) -> list[list[Any]]:
        if step.results.multilabel:
            separator = step.batch.schema.label_separator if step.batch.schema else None
            sets = outcomes.truth, outcomes.predicted
            return [
                *([spreadsheet_text(as_cell(each, separator)) for each in own] for own in sets),
                ["" if label is None else spreadsheet_text(label) for label in outcomes.likeliest],
                outcomes.confidence.tolist(),
            ]
        texts = [*self._texts, ""]  # The last is for an abstention.
        return [
            [texts[code] for code in outcomes.truth.tolist()],
            [texts[code] for code in outcomes.predicted.tolist()],
            outcomes.confidence.tolist(),
            predictions.probabilities[np.arange(len(step.batch)), outcomes.truth].tolist(),
        ]


class CurveFile(Observer):
    """One line for each model, every `every` scored rows and at the end."""

    def __init__(self, file: TextIO, every: int, multilabel: bool) -> None:
        self._file = file
        self._writer = csv.writer(file)
        self._every = every
        names = [*(MultiLabelScores if multilabel else Scores).names, "majority", "no_change"]
        self._writer.writerow(["rows", "model", *names, *(f"window_{name}" for name in names)])

    def most_rows(self, scored: int) -> int:
        return self._every - scored % self._every

    def observe(self, step: Step) -> None:
        if step.results.rows % self._every == 0:
            self._write(step.results)

    def finish(self, results: Results) -> None:
        if results.rows % self._every:
            self._write(results)

    def _write(self, results: Results) -> None:
        def cells(scores: Any) -> list[float | None]:
            return [*scores.summary(len(results.labels)).values(), *scores.baselines().values()]

        for record in results.records:
            name = spreadsheet_text(record.name)
            self._writer.writerow(
                [results.rows, name, *cells(record.overall), *cells(record.recent())]
            )
        self._file.flush()
