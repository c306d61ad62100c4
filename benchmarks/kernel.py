"""Prequential accuracy of the kernel kind against the gaussian kind, on numeric columns.

python benchmarks/kernel.py
"""

import contextlib

from common import heading, read, report

from streamnb import MixedNB


def numeric_cells(row: dict[str, str]) -> dict[str, float]:
    cells = {}
    for name, cell in row.items():
        with contextlib.suppress(ValueError):
            cells[name] = float(cell)
    return cells


def main() -> None:
    heading("Numeric columns only", "`gaussian`", "`kernel`")
    for name in ("adult", "electricity", "weather", "insects"):
        stream, scores = read(name, numeric_cells), []
        for kind in ("gaussian", "kernel"):
            model, right = MixedNB(kinds=dict.fromkeys(stream[0][0], kind)), 0
            for x, y in stream:
                right += model.predict_one(x) == y
                model.learn_one(x, y)
            scores.append(f"{100 * right / len(stream):.2f}")
        report(name, *scores)


if __name__ == "__main__":
    main()
