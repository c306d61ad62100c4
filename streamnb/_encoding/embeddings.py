"""An encoder's vectors by text, so that a text is encoded once for its prediction and its label."""

from __future__ import annotations

import reprlib
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.linalg import norm

MOST_BYTES = 1 << 28  # At 384 numbers, more short texts than a consumer keeps waiting by default.
_OVERHEAD = 400  # bytes for each text, beside itself and its numbers
_TEXTS_AT_ONCE = 1024
_PROBE = "The quick brown fox asks where its 2 new cards are."
_ROUNDING = 0.05  # of a vector's length: what half precision or another device may change


class Embeddings:
    """Remembers the latest vectors, and any others for as long as a caller holds them."""

    def __init__(self, encode: Callable[[list[str]], Any]) -> None:
        self.encode = encode
        self._by_text: WeakValueDictionary[str, Any] = WeakValueDictionary()
        self._latest: deque[tuple[Any, int]] = deque()
        self._size = 0
        self._lock = threading.Lock()  # Copies of a model share this object.

    def of(self, text: str) -> Any:
        vector = self._by_text.get(text)
        return self.of_all([text])[text] if vector is None else vector

    def of_all(self, texts: Iterable[str]) -> dict[str, Any]:
        vectors = {text: self._by_text.get(text) for text in texts}
        new = [text for text, vector in vectors.items() if vector is None]
        for start in range(0, len(new), _TEXTS_AT_ONCE):
            batch = new[start : start + _TEXTS_AT_ONCE]
            for text, row in zip(batch, self._matrix(batch), strict=True):
                vectors[text] = row.copy()
                self._keep(text, vectors[text])
        return vectors

    @cached_property
    def probe(self) -> tuple[str, list[float]] | None:
        """A text that is nobody's, and its vector: by these a file knows its encoder again."""
        try:
            return _PROBE, self.of(_PROBE).tolist()
        except Exception:  # A function may know only its owner's texts.
            return None

    def check(self, samples: Iterable[tuple[str, Any]], problem: str) -> None:
        """Raise ValueError unless each text gets about the vector that it once had."""
        for text, vector in samples:
            then, now = np.array(vector, float), self.of(text)
            if then.shape != now.shape or not norm(now - then) <= _ROUNDING * norm(then):
                raise ValueError(f"{problem} (it gives another vector for {reprlib.repr(text)})")

    def _matrix(self, texts: list[str]) -> Any:
        result = self.encode(list(texts))
        try:
            matrix = np.asarray(result)
        except ValueError:
            raise ValueError("the encoder gave vectors of different lengths") from None
        if matrix.dtype.kind not in "biuf" or matrix.ndim != 2 or len(matrix) != len(texts):
            raise ValueError(
                f"the encoder must give a row of numbers for each text, but for {len(texts)} it "
                f"gave {reprlib.repr(result)} of shape {matrix.shape}"
            )
        return matrix if matrix.dtype == np.float32 else matrix.astype(np.float64)

    def _keep(self, text: str, vector: Any) -> None:
        size = _OVERHEAD + sys.getsizeof(text) + vector.nbytes
        with self._lock:
            self._by_text[text] = vector
            self._latest.append((vector, size))
            self._size += size
            while self._size > MOST_BYTES:
                self._size -= self._latest.popleft()[1]
