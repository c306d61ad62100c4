"""A text's words cut short, so that their endings do not matter."""
from ..tokens.bag cimport Bag
from ..tokens.scanner cimport Scanner

cdef Py_ssize_t LETTERS = 4


cdef class StemScanner(Scanner):
    """In the scripts of Asia a word may be a clause, so it gives each character and pair."""

    def __init__(self):
        Scanner.__init__(self, True, None, (1, 2), punctuation=True)

    cdef int scan(self, str text, Bag bag) except -1:
        cdef Py_ssize_t word, start, at, stop, letters
        cdef bint is_asian
        self.split(text)
        for word in range(self.n_words):
            start = stop = self.starts[word]
            letters, is_asian = 0, False
            for at in range(start, self.starts[word + 1] - 1):
                letters += self.text[at] & 0xC0 != 0x80
                stop += letters <= LETTERS
                is_asian |= _is_asian(<const unsigned char*>self.text + at)
            if is_asian:
                self.add_char_ngrams(bag, word)
            else:
                bag.add_text(self.text + start, stop - start, 1)
        return 0


cdef inline bint _is_asian(const unsigned char* character) noexcept:
    """Thai, Lao, Tibetan, Burmese, Khmer, Chinese, Japanese or Korean, by its UTF-8."""
    return (0xE3 <= character[0] <= 0xED or character[0] == 0xE0 and character[1] >= 0xB8
            or character[0] == 0xE1 and character[1] <= 0x9F)
