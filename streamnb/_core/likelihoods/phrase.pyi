WORDS: str

class Phrase:
    def __init__(self, context: object, make_text: object, columns: dict[object, bool]) -> None: ...
