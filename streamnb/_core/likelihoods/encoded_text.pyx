"""A text that is also a vector, by a sentence encoder."""
cimport cython
from libc.stdint cimport int32_t

from ..engine.removal cimport Removal
from ..support.values cimport require, shown
from .likelihood cimport Likelihood, Scores

cdef double SAME = 0.01  # the squared distance of two encodings of a text, over their squares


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

    def check_encoder(self):
        """Raise ValueError unless the encoder gives about what it gave for the latest text."""
        cdef Py_ssize_t j
        cdef double apart = 0, size = 0
        cdef Vector vector = self.vector
        if self.sample is None:
            return
        cdef Scores then = Scores(vector.length)
        vector.unpack(self.sample[1])
        for j in range(vector.length):
            then.values[j] = vector.x[j]
        self.encode(self.sample[0])
        for j in range(vector.length):
            apart += (vector.x[j] - then.values[j]) ** 2
            size += vector.x[j] ** 2 + then.values[j] ** 2
        require(apart <= SAME * size, f"it gives another vector for {shown(self.sample[0])}")

    def encode(self, str text):
        vector = self.embeddings.of(text)
        try:
            self.vector.read(vector)
        except ValueError as error:
            raise ValueError(f"the encoder's vector for {shown(text)}: {error}") from None

    cdef int read(self, object value) except -1:
        TextViews.read(self, value)
        self.held = str(value)
        self.encode(self.held)
        return 0

    cdef int learn(self, int32_t c, double w) except -1:
        self.vector.learn(c, w)
        self.sample = self.held, self.vector.packed()
        return TextViews.learn(self, c, w)

    cdef int unlearn(self, int32_t c, const Removal* removal) except -1:
        self.vector.unlearn(c, removal)
        if self.sample is not None and self.sample[0] == self.held:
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
        return {**TextViews.dump(self), "vector": self.vector.dump(), "sample": self.sample}

    cdef int load(self, dict state) except -1:
        self.vector.load({**state["vector"]})
        self.sample = state["sample"]
        require(self.sample is None or tuple(map(type, self.sample)) == (str, bytes),
                "the sample of a text is malformed")
        return TextViews.load(self, state)
