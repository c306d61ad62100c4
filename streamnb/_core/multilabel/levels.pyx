"""MultiLabelNB's categories. Where nobody has named the kind, a string may turn out to be text."""
cimport cython
from libc.stdint cimport int32_t

from ..likelihoods.digests cimport hide_rare, hold_digest
from ..likelihoods.likelihood cimport Likelihood
from ..likelihoods.token_likelihood cimport TokenLikelihood
from ..support.values cimport is_boolean, shown
from ..support.words cimport ONE_WORD, PHRASE, SENTENCE, Form, form_of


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
        cdef TokenLikelihood view
        cdef bint is_open = self.inferred and isinstance(value, str)
        if self.inferred and not (is_open or is_boolean(value)):
            raise TypeError(
                f"expected a string or a bool as before, got {shown(value)} "
                f"({type(value).__name__}); name the kind 'categorical' to allow any level")
        cdef Form form = form_of(str(value)) if is_open else ONE_WORD
        self.bag.clear()
        try:
            if form != SENTENCE:
                self.bag.add(value, 1)
        except ValueError:  # Too long for a level.
            if form == ONE_WORD:
                raise
        if self.has_digests and is_open and self.table.look_up(self.bag):
            hold_digest(self, value)
        self.is_one_word = form == ONE_WORD
        if form != ONE_WORD or is_open and (<TokenLikelihood>self.views[0]).table.vocabulary.size:
            self.words.text = None
            self.words.read(value)
            for view in self.views if form == PHRASE else ():
                if view.bag.size == 1 and view.table.look_up(view.bag):
                    view.bag.clear()  # It would weigh in an answer, though in no lesson.
            return 0
        self.keep_to_level()
        return 0

    cdef void keep_to_level(self) noexcept:
        """A word or pair that is the whole value is looked up, but learned only as a level."""
        cdef TokenLikelihood view
        for view in self.views:
            if self.is_one_word or view.bag.size == 1 and self.bag.size:
                view.bag.clear()

    cdef int redact(self, dict state) except -1:
        """Of what `dump` gave."""
        return hide_rare(state, self.context.clock.scale, True) if self.inferred else 0

    cdef int merge(self, Likelihood other, const int32_t* classes, double factor) except -1:
        self.has_digests |= (<Levels?>other).has_digests
        return TextViews.merge(self, other, classes, factor)

    cdef dict dump(self):
        return TextViews.dump(self) | ({"has_digests": True} if self.has_digests else {})

    cdef int load(self, dict state) except -1:
        self.has_digests = state.get("has_digests", False)
        return TextViews.load(self, state)

    cdef object size(self):
        return self.table.vocabulary.size
