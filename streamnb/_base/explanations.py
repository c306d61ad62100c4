"""Explanations as named tuples and as text."""

from __future__ import annotations

from typing import Any, NamedTuple


class Contribution(NamedTuple):
    """One part of a row's score."""

    feature: Any
    value: Any
    scores: dict[Any, float]


class Evidence(NamedTuple):
    """A value that speaks for a class; `strength` is its log-likelihood ratio to the others."""

    feature: Any
    value: Any
    strength: float


_CLASSES_SHOWN = 6


def as_table(parts: list[Contribution], probabilities: dict[Any, float]) -> str:
    """One line per part and one column per class, likeliest first."""
    if not parts:
        return "Nothing has been learned yet."
    ranked = sorted(parts[0].scores, key=lambda label: -probabilities.get(label, 0.0))
    labels = ranked[:_CLASSES_SHOWN]
    rows = [["Feature", "Value", *map(as_cell, labels)]]
    rows += [
        [as_cell(feature), as_cell(value), *(f"{scores[label]:.4f}" for label in labels)]
        for feature, value, scores in parts
    ]
    rows.append(["Total", "", *(f"{sum(p.scores[label] for p in parts):.4f}" for label in labels)])
    rows.append(["Probability", "", *(f"{probabilities.get(label, 0):.4f}" for label in labels)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join(
            cell.ljust(width) if i < 2 else cell.rjust(width)
            for i, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        for row in rows
    ]
    if len(ranked) > len(labels):
        lines.append(f"({len(ranked) - len(labels)} less likely classes are not shown)")
    return "\n".join(lines)


def as_cell(value: Any) -> str:
    text = "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
    return text if text.isprintable() else repr(text)
