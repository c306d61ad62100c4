from .bag cimport Bag


cdef class Scanner:
    cdef bint lowercase
    cdef public bint verbatim  # whether invisible characters and markup count, as up to format 2
    cdef bint is_ascii  # the text last split
    cdef bint punctuation  # whether every other visible character is a word of its own
    cdef Py_ssize_t min_words, max_words
    cdef Py_ssize_t min_chars, max_chars
    # The words of the last text in UTF-8, with one space before, between and after them.
    cdef char* text          # 8 bytes into `memory`, as `preceded_short_key` needs
    cdef char* memory
    cdef char* is_symbol     # by word
    cdef Py_ssize_t* starts  # of each word in `text`, and one past the last space
    cdef Py_ssize_t n_words
    cdef Py_ssize_t room     # in characters of input

    cdef int scan(self, str text, Bag bag) except -1
    cdef int split(self, str text) except -1
    cdef int take(self, Scanner source, Bag bag) except -1
    cdef int add_char_ngrams(self, Bag bag, Py_ssize_t word, Py_ssize_t shortest,
                             Py_ssize_t longest) except -1
