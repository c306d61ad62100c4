"""What `prequential` returns: scores that can show themselves, and write a report."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ..evaluation.exhibits import Exhibits
from ..evaluation.results import Results

if TYPE_CHECKING:
    from .files import PathLike


class Evaluation(dict[str, Any]):
    """The scores, as plain data. `evidence` is a model's name and its strongest evidence."""

    def __init__(
        self,
        summary: Mapping[str, Any],
        results: Results,
        exhibits: Exhibits,
        evidence: tuple[str, Mapping[Any, Sequence[Any]]],
        setting: str,
    ) -> None:
        super().__init__(summary)
        self._results, self._exhibits = results, exhibits
        self._evidence, self._setting = evidence, setting

    @property
    def curve(self) -> list[dict[str, Any]]:
        """The learning curve of each model and baseline, in up to 1,000 points each."""
        curves = self._exhibits.learning.curves(self["window"]["rows"])
        names = [*(model["name"] for model in self["models"]), *self["baselines"]]
        return [
            {"rows": int(rows), "model": name, "accuracy": accuracy, "window_accuracy": recent}
            for name, *lines in zip(names, curves.overall, curves.recent, strict=True)
            for rows, accuracy, recent in zip(curves.rows, *map(_floats, lines), strict=True)
        ]

    def report(self, path: PathLike) -> None:
        """Write the report of `streamnb replay --report`: one HTML file that works offline."""
        from .report import write_report

        if not self["rows"]:
            raise ValueError("no row was scored, so there is nothing to report")
        write_report(
            path,
            self,
            self._results,
            self._exhibits,
            files=(),
            setting=self._setting,
            evidence=self._evidence,
        )

    def _repr_html_(self) -> str:
        from .pages import rendered

        return rendered("notebook.html", summary=self)


def _floats(array: Any) -> list[float]:
    return list(map(float, array))
