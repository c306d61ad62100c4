"""Pieces of words, which carry endings, compounds and typing mistakes."""
from ..tokens.bag cimport Bag
from ..tokens.scanner cimport Scanner

cdef Py_ssize_t LETTERS = 4  # of a piece, with the space on either side of its word


cdef class PieceScanner(Scanner):
    """In the scripts of Asia, where a character says more, a piece has one or two."""

    def __init__(self):
        Scanner.__init__(self, True, None, None, punctuation=True)

    cdef int take(self, Scanner source, Bag bag) except -1:
        cdef Py_ssize_t word, at, letters
        cdef bint is_asian
        for word in range(source.n_words):
            letters, is_asian = 0, False
            for at in range(source.starts[word], source.starts[word + 1] - 1):
                letters += source.text[at] & 0xC0 != 0x80
                is_asian |= _is_asian(<const unsigned char*>source.text + at)
            letters = 2 if is_asian else min(LETTERS, letters + 2)
            source.add_char_ngrams(bag, word, 1 if is_asian else letters, letters)
        return 0


cdef inline bint _is_asian(const unsigned char* character) noexcept:
    """Thai, Lao, Tibetan, Burmese, Khmer, Chinese, Japanese or Korean, by its UTF-8."""
    return (0xE3 <= character[0] <= 0xED or character[0] == 0xE0 and character[1] >= 0xB8
            or character[0] == 0xE1 and character[1] <= 0x9F)
