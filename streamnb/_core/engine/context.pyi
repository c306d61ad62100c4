from collections.abc import Iterable

UNKNOWN_RULES: dict[str, int]

class Context:
    threshold: float
    max_vocabulary: int
    max_token_length: int
    max_classes: int
    max_features: int
    tokenizer: object
    def __init__(
        self, half_life: float | None = None, vocabulary: Iterable[object] | None = None
    ) -> None: ...
