"""A text that is also a vector, by a sentence encoder."""
cimport cython
from libc.stdint cimport int32_t

from ..engine.removal cimport Removal
from ..support.values cimport require, shown
from .likelihood cimport Likelihood


@cython.final
cdef class EncodedText(TextViews):
    """`embeddings.of(text)` gives a vector."""

    def __cinit__(self, context, embeddings):
        self.vector, self.embeddings = Vector(context), embeddings

    def dense_bytes(self, n_classes):
        return self.vector.dense_bytes(n_classes)

    def check_merge(self, EncodedText other not None):
        self.vector.name = self.name
        self.vector.check_merge(other.vector)

    cdef int read(self, object value) except -1:
        TextViews.read(self, value)
        text = str(value)
        self.held = text, self.embeddings.of(text)
        try:
            return self.vector.read(self.held[1])
        except ValueError as error:
            raise ValueError(f"the encoder's vector for {shown(text)}: {error}") from None

    cdef int learn(self, int32_t c, double w) except -1:
        self.vector.learn(c, w)
        self.sample = self.held
        return TextViews.learn(self, c, w)

    cdef int unlearn(self, int32_t c, const Removal* removal) except -1:
        self.vector.unlearn(c, removal)
        if self.sample is not None and self.sample[0] == self.held[0]:
            self.sample = None
        return TextViews.unlearn(self, c, removal)

    cdef bint is_empty(self) noexcept:
        return self.vector.is_empty() and TextViews.is_empty(self)

    cdef int rescale(self, double factor, double faded) except -1:
        self.vector.rescale(factor, faded)
        return TextViews.rescale(self, factor, faded)

    cdef int drop_class(self, int32_t c) except -1:
        self.vector.drop_class(c)
        return TextViews.drop_class(self, c)

    cdef int merge(self, Likelihood other, const int32_t* classes, double factor) except -1:
        self.vector.merge((<EncodedText?>other).vector, classes, factor)
        self.sample = (<EncodedText>other).sample or self.sample
        return TextViews.merge(self, other, classes, factor)

    cdef dict dump(self):
        sample = self.sample and (self.sample[0], [float(x) for x in self.sample[1]])
        return {**TextViews.dump(self), "vector": self.vector.dump(), "sample": sample}

    cdef int load(self, dict state) except -1:
        self.vector.load({**state["vector"]})
        self.sample = state["sample"]
        require(self.sample is None or tuple(map(type, self.sample)) == (str, list)
                and [*map(type, self.sample[1])] == [float] * self.vector.length,
                "the sample of a text is malformed")
        return TextViews.load(self, state)
