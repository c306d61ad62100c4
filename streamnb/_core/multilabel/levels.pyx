"""MultiLabelNB's categories. Where nobody has named the kind, a string may turn out to be text."""
cimport cython

from ..likelihoods.phrase cimport count_words
from ..likelihoods.token_likelihood cimport TokenLikelihood
from ..support.values cimport is_boolean, shown


@cython.final
cdef class Levels(TextViews):
    """The table has the levels, and the views have the words of those that are several words."""

    def __cinit__(self, *_):
        cdef TokenLikelihood view, reader
        self.words = TextViews(self.context)
        for reader in [self.words, *self.words.views]:
            view = TokenLikelihood(self.context)
            view.bag = reader.bag
            self.views.append(view)
        self.bound()

    def bound(self):
        """The levels and each view get a quarter of `max_vocabulary`."""
        cdef TokenLikelihood view
        cdef Py_ssize_t limit = self.context.max_vocabulary
        for view in self.views:
            view.table.bound(limit // 4, self.context.clock.scale)
        self.table.bound(limit - len(self.views) * (limit // 4), self.context.clock.scale)

    cdef int read(self, object value) except -1:
        cdef bint is_open = self.inferred and isinstance(value, str)
        if self.inferred and not (is_open or is_boolean(value)):
            raise TypeError(
                f"expected a string or a bool as before, got {shown(value)} "
                f"({type(value).__name__}); name the kind 'categorical' to allow any level")
        cdef Py_ssize_t size = count_words(str(value)) if is_open else 0
        self.bag.clear()
        if size <= 2:  # A longer string is only its words, so that no text is kept whole.
            self.bag.add(value, 1)
        self.is_one_word = size < 2
        if size > 1 or is_open and (<TokenLikelihood>self.views[0]).table.vocabulary.size:
            self.words.text = None
            return self.words.read(value)
        self.keep_to_level()
        return 0

    cdef void keep_to_level(self) noexcept:
        """A single word is looked up among the words, but learned only as a level."""
        if self.is_one_word:
            for view in self.views:
                (<TokenLikelihood>view).bag.clear()

    cdef object size(self):
        return self.table.vocabulary.size
