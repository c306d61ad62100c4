"""What `streamnb predict` writes: CSV or JSON Lines, formatted a column at a time."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple, TextIO

import msgspec
import numpy as np

from streamnb._base.answers import Answering
from streamnb._schema.label_lists import as_cell
from streamnb._schema.spellings import number_text

from .._escaping import spreadsheet_text
from ..evaluation.labels import Codes, Floats

_NEEDS_QUOTES = re.compile('[,"\r\n]')


class Block(NamedTuple):
    """Consecutive rows of one file. Classes are given by their place among the labels."""

    file: str
    lines: Any
    kept: list[list[str]]  # By column.
    predicted: Any  # These two are arrays, unless there are `answers`.
    probabilities: Any
    answers: list[dict[str, Any]] | None  # One for each row, unless they are plain.


class CsvAnswers:
    def __init__(
        self,
        file: TextIO,
        labels: Sequence[Any],
        kept: Sequence[str],
        answering: Answering,
        several_files: bool,
        separator: str | None,
    ) -> None:
        self._file, self._answering, self._several_files = file, answering, several_files
        self._separator = separator  # between the labels of a set
        self._cells = {label: _cell(label) for label in labels} | {None: ""}
        before, after = ["file"] * several_files + ["line"], ["prediction"]
        ranks = range(1, min(answering.top, len(labels)) + 1)
        self._labels, self._ranks = labels, len(ranks)
        after += [f"{title} {rank}" for rank in ranks for title in ("class", "p")]
        after += [f"p({label})" for label in labels if not ranks]
        after += ["familiarity"] * (answering.min_familiarity is not None)
        after += [f"reason {rank + 1}" for rank in range(answering.explain)]
        names = [*before, *(f"kept {n}" if n in before + after else n for n in kept), *after]
        file.write(",".join(map(_cell, names)) + "\n")

    def write(self, block: Block) -> None:
        pieces: list[Any] = [_cell(block.file) + ","] * self._several_files
        pieces += [_numbers(block.lines), ","]
        for column in block.kept:
            pieces += [list(map(_cell, column)), ","]
        if block.answers is None:
            pieces += [_picked(list(self._cells.values()), block.predicted), ","]
            pieces.append(_number_rows(block.probabilities))
        else:
            pieces.append(list(map(self._shaped, block.answers)))
        _write_rows(self._file, [*pieces, "\n"], len(block.lines))

    def _shaped(self, answer: dict[str, Any]) -> str:
        guess, probabilities = answer["prediction"], answer["probabilities"]
        is_set = type(guess) is list
        cells = [_cell(as_cell(guess, self._separator)) if is_set else self._cells[guess]]
        if self._answering.top:
            cells += (f"{self._cells[label]},{p!r}" for label, p in probabilities.items())
            cells += [","] * (self._ranks - len(probabilities))
        else:
            cells += (repr(probabilities[y]) if y in probabilities else "" for y in self._labels)
        if "familiarity" in answer:
            cells.append(repr(answer["familiarity"]))
        reasons = [_cell(_reason_text(**each)) for each in answer.get("reasons", ())]
        return ",".join(cells + reasons + [""] * (self._answering.explain - len(reasons)))


class JsonAnswers:
    """All in ASCII, so that no text from a file can act on a terminal."""

    def __init__(self, file: TextIO, labels: Sequence[Any], kept: Sequence[str]) -> None:
        self._file, self._kept = file, kept
        self._texts = {label: str(label) for label in labels}

    def write(self, block: Block) -> None:
        pieces: list[Any] = [f'{{"file": {json.dumps(block.file)}, "line": ', _numbers(block.lines)]
        if block.answers is None:
            labels = list(map(json.dumps, self._texts.values()))
            pieces += [', "prediction": ', _picked(labels, block.predicted)]
            pieces += _members("probabilities", labels, list(map(_numbers, block.probabilities.T)))
        else:
            pieces += [", ", list(map(self._shaped, block.answers))]
        if self._kept:
            cells = [list(map(json.dumps, column)) for column in block.kept]
            pieces += _members("kept", list(map(json.dumps, self._kept)), cells)
        _write_rows(self._file, [*pieces, "}\n"], len(block.lines))

    def _shaped(self, answer: dict[str, Any]) -> str:
        guess = answer["prediction"]
        answer["prediction"] = [*map(str, guess)] if type(guess) is list else self._texts.get(guess)
        answer["probabilities"] = {self._texts[k]: p for k, p in answer["probabilities"].items()}
        return json.dumps(answer)[1:-1]


def _reason_text(feature: Any, value: Any, strength: float, label: Any = None) -> str:
    text = number_text(value) if isinstance(value, float) else value
    text = text if label is None else f"{text}, for {label}"
    return f"{feature}{'' if text is None else f': {text}'} ({strength:+.3g})"


def _members(name: str, keys: list[str], columns: list[list[str]]) -> list[Any]:
    pieces: list[Any] = []
    for key, column in zip(keys, columns, strict=True):
        pieces += [f", {key}: " if pieces else f', "{name}": {{{key}: ', column]
    return [*pieces, "}"]


def _write_rows(file: TextIO, pieces: list[str | list[str]], rows: int) -> None:
    """A piece is a text for each row, or one text for them all."""
    texts = [piece if isinstance(piece, str) else "" for piece in pieces] * rows
    for place, piece in enumerate(pieces):
        if not isinstance(piece, str):
            texts[place :: len(pieces)] = piece
    file.write("".join(texts))
    file.flush()


def _numbers(column: Any) -> list[str]:
    """msgspec writes the shortest digits that read back exactly, many times as fast as `repr`."""
    return msgspec.json.encode(column.tolist()).decode()[1:-1].split(",")


def _number_rows(table: Floats) -> list[str]:
    """Each row's numbers with commas between, at the cost of no list and no string for each."""
    text = np.frombuffer(bytearray(msgspec.json.encode(table.ravel().tolist())), np.uint8)
    width = table.shape[1]
    text[np.flatnonzero(text == ord(","))[width - 1 :: width]] = ord("\n")
    return str(text[1:-1].data, "ascii").split("\n")


def _picked(texts: list[str], codes: Codes) -> list[str]:
    picked: list[str] = np.array(texts, object).take(codes).tolist()
    return picked


def _cell(value: object) -> str:
    text = spreadsheet_text(value)
    return '"{}"'.format(text.replace('"', '""')) if _NEEDS_QUOTES.search(text) else text
