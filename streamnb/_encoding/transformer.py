"""Run a sentence encoder with ONNX Runtime."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tokenizers

from .files import TOKENIZER, network_in
from .recipe import Recipe

# ONNX Runtime's own builds send telemetry, unless this is set when they are imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

_TOKENS_AT_ONCE = 512  # More only push the activations out of the processor's cache.
_POOLED = "sentence_embedding"  # the output of a network that has the whole recipe in it

# From (texts, tokens, numbers) to (texts, numbers).
_POOLINGS: dict[str, Callable[[Any], Any]] = {
    "cls": lambda tokens: tokens[:, 0],
    "max": lambda tokens: tokens.max(1),
    "mean": lambda tokens: tokens.mean(1),
    "mean_sqrt_len_tokens": lambda tokens: tokens.sum(1) / tokens.shape[1] ** 0.5,
    "weightedmean": lambda tokens: np.average(tokens, 1, np.arange(1, tokens.shape[1] + 1)),
    "lasttoken": lambda tokens: tokens[:, -1],
}


class Transformer:
    """A function from texts to a matrix.

    Padding would change the rounding, so only texts of equally many tokens are run together. A
    text's vector then has the same bits in any batch.
    """

    def __init__(self, folder: Path, recipe: Recipe) -> None:
        self._recipe = recipe
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = _threads()
        options.log_severity_level = 4  # What it would log is also in the exception.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._tokenizer = _tokenizer(folder / TOKENIZER, recipe.max_tokens)
            self._session = onnxruntime.InferenceSession(
                network_in(folder), options, ["CPUExecutionProvider"]
            )
            self._inputs = {each.name: each.type for each in self._session.get_inputs()}
            outputs = [each.name for each in self._session.get_outputs()]
            self._output = _POOLED if _POOLED in outputs else outputs[0]
            self._takes_batches = self._keeps_texts_apart()
        except Exception as error:  # ONNX Runtime's errors have no common base.
            raise ValueError(f"it cannot be run: {error}") from error
        if recipe.others and self._output != _POOLED:
            raise ValueError(f"its ONNX network lacks its step {recipe.others[0]}")

    def __call__(self, texts: list[str]) -> Any:
        tokens = list(map(self._tokens, texts))
        by_length = defaultdict(list)
        for place, ids in enumerate(tokens):
            by_length[len(ids)].append(place)
        vectors: dict[int, Any] = {}
        for length, places in by_length.items():
            step = max(1, _TOKENS_AT_ONCE // length) if self._takes_batches else 1
            for start in range(0, len(places), step):
                batch = places[start : start + step]
                vectors.update(zip(batch, self._run([tokens[at] for at in batch]), strict=True))
        return np.array([vectors[place] for place in range(len(texts))])

    def _tokens(self, text: str) -> list[int]:
        text = self._recipe.prompt + text.strip().encode(errors="replace").decode()
        ids = self._tokenizer.encode(text.lower() if self._recipe.lowercase else text).ids
        return list(ids) or [0]  # A network needs some token, and not every tokenizer adds any.

    def _run(self, tokens: Any) -> Any:
        ids = np.array(tokens)
        known = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.indices(ids.shape)[1],
        }
        inputs = {
            name: known[name].astype(np.int32 if kind == "tensor(int32)" else np.int64)
            for name, kind in self._inputs.items()
            if name in known
        }
        vectors = self._session.run([self._output], inputs)[0].astype(np.float64)
        if self._output != _POOLED:
            if vectors.ndim != 3:
                raise ValueError(f"its output {self._output!r} is not a vector for each token")
            vectors = np.hstack([_POOLINGS[mode](vectors) for mode in self._recipe.pooling])
        if self._recipe.normalise:
            vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
        return vectors.astype(np.float32)

    def _keeps_texts_apart(self) -> bool:
        """A quantised network scales its numbers by those of the whole batch."""
        shape = 4, min(12, self._recipe.max_tokens)
        batch = np.random.default_rng(0).integers(self._tokenizer.get_vocab_size(), size=shape)
        return np.array_equal(self._run(batch), [self._run([each])[0] for each in batch])


def _tokenizer(path: Path, max_tokens: int) -> Any:
    """One that truncates and never pads. Version 0 is the one that transformers installs."""
    tokenizer: Any = tokenizers.Tokenizer.from_file(os.fspath(path))
    if tokenizers.__version__.startswith("0."):
        tokenizer.no_padding()
        tokenizer.enable_truncation(max_tokens)
        return tokenizer
    tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(max_tokens)
    return tokenizer.compile()


def _threads() -> int:
    """ONNX Runtime itself heeds neither this variable nor the cores that a process is kept to."""
    if (given := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        return int(given)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 0
