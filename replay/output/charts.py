"""The report's charts, as SVG images. No text from the user's file is drawn here."""

from __future__ import annotations

import base64
import io
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter, StrMethodFormatter

from ..evaluation.curves import Curves
from ..evaluation.ranking import Cuts
from .wording import coverage_points, lead_title, telling

# Okabe and Ito's palette, which readers with colour blindness can tell apart.
_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"]
_BASELINE_LINES = [("#333333", "--"), ("#999999", "-")]
_DRIFT_MARKS = {"rose": ("^", "#b2182b", 0.025), "fell": ("v", "#7fb48a", 0.065)}
_STYLE: Any = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "figure.constrained_layout.use": True,
    "legend.frameon": False,
    "svg.hashsalt": "streamnb",  # The same results give the same bytes.
    "text.parse_math": False,
    "text.usetex": False,
}


def learning_curves(
    curves: Curves,
    names: Sequence[str],
    baselines: Sequence[str],
    drift: Sequence[Mapping[str, Any]],
    score: str,
) -> list[str]:
    """The accuracy so far and the recent accuracy, apart, so that a narrow page can stack them."""
    with mpl.rc_context(_STYLE):
        overall, recent = (Figure(figsize=(5, 3.9)).subplots() for _ in range(2))
        overall.set_title(f"{score} so far")
        recent.set_title(f"{score} over the last {curves.window:,} rows")
        styles = [*(_model_line(i) for i in range(len(names))), *_BASELINE_LINES]
        # The first rows are always wrong, and would squeeze the rest into the top of the chart.
        settled = len(curves.rows) // 20
        lowest = min(curves.overall[:, settled:].min(), curves.recent[:, settled:].min())
        for axes, lines in (overall, curves.overall), (recent, curves.recent):
            titles = [*names, *baselines]
            for i, (line, title, (colour, dash)) in enumerate(
                zip(lines, titles, styles, strict=False)
            ):
                width, order = (1.5, 3) if i < len(names) else (1.0, 2)
                axes.plot(curves.rows, line, c=colour, ls=dash, lw=width, zorder=order, label=title)
            axes.set(xlabel="Rows scored", ylim=(max(-0.01, lowest - 0.05), 1.01))
            axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
            axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
            axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
            axes.grid(axis="y", color="#eeeeee")
        for change, (marker, colour, height) in _DRIFT_MARKS.items():
            rows = [point["row"] for point in drift if point["error"] == change]
            if rows:
                recent.scatter(
                    rows,
                    [height] * len(rows),
                    s=22,
                    c=colour,
                    marker=marker,
                    transform=recent.get_xaxis_transform(),
                    label=f"drift: error {change}",
                    zorder=4,
                )
        for axes in overall, recent:
            axes.figure.legend(loc="outside lower center", ncols=2, fontsize=9)
        return [_data_url(axes.figure) for axes in (overall, recent)]


def reliability_diagram(models: Sequence[Mapping[str, Any]]) -> str:
    with mpl.rc_context(_STYLE):
        axes = _square("Confidence", lead_title(models[0]), chance=(0, 1))
        for position, model in enumerate(models):
            rows = sum(point["rows"] for point in model["reliability"])
            points = telling(model["reliability"], rows)
            x, y = ([point[key] for point in points] for key in ("confidence", "accuracy"))
            colour = _draw(axes, position, model["name"], x, y)
            sizes = [8 + 250 * point["rows"] / rows for point in points]
            axes.scatter(x, y, s=sizes, c=colour, alpha=0.75, linewidths=0, clip_on=False)
        return _with_legend(axes, "upper left")


def coverage_curve(models: Sequence[Mapping[str, Any]]) -> str:
    with mpl.rc_context(_STYLE):
        axes = _square("Share of rows answered", f"{lead_title(models[0])} on those rows")
        lowest = 1.0
        for position, model in enumerate(models):
            points = coverage_points(model)
            x, y = ([point[key] for point in points] for key in ("coverage", "accuracy"))
            _draw(axes, position, model["name"], x, y, marker="o", markersize=3.5)
            lowest = min(lowest, *y)
        axes.set_ylim(max(0, lowest - max(0.01, (1 - lowest) / 3)), 1)
        return _with_legend(axes, "lower left")


def precision_recall(models: Sequence[Mapping[str, Any]], rankings: Sequence[Cuts]) -> str:
    with mpl.rc_context(_STYLE):
        share = rankings[0].precision[-1]
        axes = _square("Recall", "Precision", chance=(share, share))
        for position, (model, cuts) in enumerate(zip(models, rankings, strict=True)):
            title = f"{model['name']} (average {cuts.average_precision():.3f})"
            x, y = np.append(0, cuts.recall), np.append(cuts.precision[0], cuts.precision)
            colour = _draw(axes, position, title, x, y, drawstyle="steps-pre")
            if (chosen := model.get("chosen")) and chosen["met"]:
                axes.plot(chosen["recall"], chosen["precision"], "o", c=colour, clip_on=False)
        return _with_legend(axes, "lower left")


def roc_curve(models: Sequence[Mapping[str, Any]], rankings: Sequence[Cuts]) -> str:
    with mpl.rc_context(_STYLE):
        axes = _square("False positive rate", "Recall", chance=(0, 1))
        for position, (model, cuts) in enumerate(zip(models, rankings, strict=True)):
            x, y = np.append(0, cuts.false_positives / cuts.negatives), np.append(0, cuts.recall)
            _draw(axes, position, model["name"], x, y)
        return _with_legend(axes, "lower right")


def _square(across: str, up: str, chance: tuple[float, float] | None = None) -> Any:
    """Axes of one share against another, with a dashed line between the heights in `chance`."""
    axes = Figure(figsize=(4.4, 3.9)).subplots()
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel=across, ylabel=up)
    axes.grid(color="#eeeeee")
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter(PercentFormatter(1))
    if chance:
        axes.plot([0, 1], chance, c="#999999", ls="--", lw=1)
    return axes


def _draw(axes: Any, position: int, title: str, x: Any, y: Any, **style: Any) -> str:
    colour, dash = _model_line(position)
    axes.plot(x, y, c=colour, ls=dash, lw=1.4, label=title, clip_on=False, zorder=3, **style)
    return colour


def _with_legend(axes: Any, place: str) -> str:
    axes.legend(loc=place, fontsize=9).set_in_layout(False)
    return _data_url(axes.figure)


def _model_line(position: int) -> tuple[str, str]:
    lap, colour = divmod(position, len(_COLOURS))
    return _COLOURS[colour], ["-", "-.", ":"][lap % 3]


def _data_url(figure: Any) -> str:
    image = io.BytesIO()
    figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
