# Whether a string whose kind nobody has named is a level, a text, or both.

cdef enum Form:
    ONE_WORD  # a level
    PHRASE    # a level, and its words
    SENTENCE  # only its words

cdef enum:
    SENTENCE_WORDS = 7
    CHARACTERS_PER_WORD = 3  # in a script without spaces


cdef inline bint is_unspaced(Py_UCS4 character) noexcept:
    """Thai, Lao, Chinese and Japanese, whose words the scanner cannot tell apart."""
    return "\u0e00" <= character <= "\u0eff" or "\u3040" <= character <= "\u9fff"


cdef inline bint is_clause(str token) noexcept:
    """Whether it has enough characters of such a script for several words."""
    cdef Py_ssize_t unspaced = 0
    cdef Py_UCS4 character
    for character in token:
        unspaced += is_unspaced(character)
    return unspaced // CHARACTERS_PER_WORD > 1


cdef inline Form form_of(str text) except *:
    cdef Py_ssize_t spaced = 0, unspaced = 0, words = 0
    cdef bint in_word = False, is_space
    cdef Py_UCS4 character
    for character in text:
        is_space = character.isspace()
        spaced += not (is_space or in_word)
        unspaced += is_unspaced(character)
        in_word = not is_space
        words = max(spaced, unspaced // CHARACTERS_PER_WORD)
        if words >= SENTENCE_WORDS:
            return SENTENCE
    return PHRASE if words > 1 else ONE_WORD
