class Scanner:
    def __init__(
        self,
        lowercase: bool,
        word_ngrams: tuple[int, int] | None,
        char_ngrams: tuple[int, int] | None,
        punctuation: bool = False,
    ) -> None: ...
    def tokens(self, text: str) -> list[str]: ...
