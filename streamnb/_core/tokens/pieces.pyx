"""The pieces of two and three characters in a text's words. They are most of its tokens."""
cimport cython
from libc.stdint cimport uint32_t
from libc.string cimport memcpy, memset

from .bag cimport Bag, Token
from .keys cimport SEED, TINY, tagged, tiny_hash
from .scanner cimport Scanner

cdef enum:
    MOST_SLOTS = 4096


@cython.final
cdef class SmallPieces(Scanner):
    """For an empty bag, in which only presence counts: it may leave out the repeats."""

    def __init__(self):
        Scanner.__init__(self, True, None, (2, TINY), punctuation=True)

    cdef int take(self, Scanner source, Bag bag) except -1:
        cdef Py_ssize_t i, size = 0, length = source.starts[source.n_words]
        if not source.is_ascii or length > MOST_SLOTS // 3 or bag.max_length < TINY:
            return Scanner.take(self, source, bag)
        cdef uint32_t[MOST_SLOTS] seen
        cdef uint32_t letters, within, mask = 63, seed = SEED
        cdef const char* text = source.text
        while mask < min(16 * length, MOST_SLOTS - 1):
            mask = 2 * mask + 1
        memset(seen, 0, (mask + 1) * sizeof(uint32_t))
        bag.reserve(2 * length)
        cdef Token* tokens = bag.tokens
        for i in range(length - 1):  # All the words in one loop, with no branch to mispredict.
            memcpy(&letters, text + i, 4)
            size += _put_once(tokens + size, letters & 0xFFFF, 2, seed, seen, mask)
            within = text[i + 1] != 32  # or else the pair comes again
            size += _put_once(tokens + size, letters & (0xFFFF | -within & 0xFF0000), 2 + within,
                              seed, seen, mask)
        bag.size, bag.distinct = size, True
        return 0


cdef inline bint _put_once(Token* token, uint32_t piece, uint32_t length, uint32_t seed,
                           uint32_t* seen, uint32_t mask) noexcept:
    """True if it is new."""
    cdef uint32_t hashed = tiny_hash(piece, length, seed), slot = hashed & mask
    while min(seen[slot], seen[slot] ^ hashed):  # Neither is 0, so another piece is there.
        slot = (slot + 1) & mask
    cdef bint is_new = seen[slot] == 0
    token[0], seen[slot] = Token(tagged(length, piece, 0), 1, hashed, -1), hashed
    return is_new
