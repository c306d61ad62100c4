"""What a sentence encoder does around its network, as sentence-transformers' files describe it."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# Each way of pooling under its older flag, in the order in which their results are joined.
_POOLINGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}
_USUAL_LIMIT, _HIGHEST_LIMIT = 512, 8192  # tokens; attention's memory grows with the square


@dataclass(frozen=True)
class Recipe:
    """`others` names further steps, which only a network that includes them can take."""

    max_tokens: int
    pooling: tuple[str, ...] = ("mean",)
    normalise: bool = True
    lowercase: bool = False
    prompt: str = ""
    others: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not (type(self.max_tokens) is int and 2 < self.max_tokens <= _HIGHEST_LIMIT):
            raise ValueError(f"its limit of {self.max_tokens!r} tokens is out of range")
        if not (self.pooling and set(self.pooling) <= set(_POOLINGS.values())):
            raise ValueError(f"its pooling {self.pooling!r} is unknown")
        if not isinstance(self.prompt, str):
            raise ValueError(f"its prompt {self.prompt!r} is no text")


def own_recipe(folder: Path) -> Recipe | None:
    """None if the folder does not say how tokens are pooled."""
    if modules := _json(folder / "modules.json"):
        steps = {module["type"].rpartition(".")[2]: module["path"] for module in modules}
    else:
        steps = {"Pooling": "1_Pooling"}
    if not (pooling := _json(folder / steps.get("Pooling", "1_Pooling") / "config.json")):
        return None
    flagged = [mode for flag, mode in _POOLINGS.items() if pooling.get(flag)]
    modes = pooling.get("pooling_mode") or flagged or "mean"
    network = _json(folder / "sentence_bert_config.json")
    whole = _json(folder / "config_sentence_transformers.json")
    prompt = (whole.get("prompts") or {}).get(whole.get("default_prompt_name")) or ""
    if prompt and not pooling.get("include_prompt", True):
        raise ValueError("it leaves its prompt out of the pooling, which is not supported")
    return Recipe(
        min(network.get("max_seq_length") or _token_limit(folder), _HIGHEST_LIMIT),
        (modes,) if isinstance(modes, str) else tuple(modes),
        "Normalize" in steps,
        bool(network.get("do_lower_case")),
        prompt,
        tuple(step for step in steps if step not in ("Transformer", "Pooling", "Normalize")),
    )


def usual_recipe(folder: Path) -> Recipe:
    return Recipe(min(_token_limit(folder), _HIGHEST_LIMIT))


def exported_from(folder: Path) -> str | None:
    """The name of the model that was converted to this one, which may have kept the recipe."""
    name = _json(folder / "config.json").get("_name_or_path")
    return name if isinstance(name, str) and name.count("/") == 1 else None


def _token_limit(folder: Path) -> int:
    limits = [
        _json(folder / "tokenizer_config.json").get("model_max_length"),
        _json(folder / "config.json").get("max_position_embeddings"),
    ]
    # A tokenizer without a limit has 1e30, and a network without one may have -1.
    return min((int(limit) for limit in limits if limit and 0 < limit < 1e9), default=_USUAL_LIMIT)


def _json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes()) if path.is_file() else {}
    except ValueError as error:
        raise ValueError(f"{path} is not JSON: {error}") from None
