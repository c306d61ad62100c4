"""Scores that can show themselves, and write a report."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from streamnb._base.classifier import Classifier

from ..evaluation.driver import Run
from ..evaluation.verdict import best_model, main_scores
from .files import PathLike


class Evaluation(dict[str, Any]):
    """The scores of a run with `ReportData`, as plain data. `setting` is told in a report."""

    def __init__(self, run: Run, setting: str, files: Sequence[str] = ()) -> None:
        assert run.report_data is not None
        super().__init__(run.summary)
        self._results, self._report_data = run.results, run.report_data
        self._setting, self._files = setting, files
        models = {name: each.model for each in run.candidates for name in each.names}
        own = [each for each in self["models"] if isinstance(models[each["name"]], Classifier)]
        name = best_model(own)["name"] if own else ""
        self._evidence = name, models[name].strongest_evidence() if own else {}

    @property
    def curve(self) -> list[dict[str, Any]]:
        """The learning curve of each model and baseline, in up to 1,000 points each."""
        curves = self._report_data.learning.curves(self["window"]["rows"])
        names = [*(model["name"] for model in self["models"]), *self["baselines"]]
        lead = main_scores(self["models"][0])[0]
        return [
            {"rows": int(rows), "model": name, lead: overall, f"window_{lead}": recent}
            for name, *lines in zip(names, curves.overall, curves.recent, strict=True)
            for rows, overall, recent in zip(curves.rows, *map(_floats, lines), strict=True)
        ]

    def report(self, path: PathLike) -> None:
        """Write the report that `streamnb replay` can write: one HTML file that works offline."""
        from .report import write_report

        if not self["rows"]:
            raise ValueError("no row was scored, so there is nothing to report")
        write_report(path, self)

    def _repr_html_(self) -> str:
        from .pages import rendered

        return rendered("notebook.html", summary=self)


def _floats(array: Any) -> list[float]:
    return list(map(float, array))
