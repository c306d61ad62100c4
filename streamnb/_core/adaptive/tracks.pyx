"""What one feature has looked like at each memory, in bounded space."""
cimport cython

from ..likelihoods.moments cimport (Moments, add_moments, add_value, clear_moments, remove_value,
                                    scale_moments, sound_moments)
from ..engine.removal cimport Removal
from ..support.values cimport require
from .terms cimport (COUNTED, DIRECT, FAST, FAST_BELL, MEMORIES, PRESENT, REPEAT, TERMS, aged,
                     bell_terms)


cdef class Track:
    """The track of a feature that needs none: tokens are kept at the lasting memory only.

    `weights` and `factors` have one entry per memory, and every class has been covered.
    """

    cdef double spread(self) noexcept:
        """The unit of distance between two values; 0 if there is none."""
        return 0

    cdef void write_terms(self, double x, const Setting* setting, double* block) noexcept:
        pass

    cdef int learn(self, double x, int32_t c, const double* weights) except -1:
        return 0

    cdef void unlearn(self, double x, int32_t c, const double* weights) noexcept:
        pass

    cdef int cover(self, Py_ssize_t n_classes) except -1:
        return 0

    cdef void drop_class(self, int32_t c) noexcept:
        pass

    cdef void rescale(self, int memory, double factor) noexcept:
        pass

    cdef int merge(self, Track other, const int32_t* classes, const double* factors) except -1:
        return 0

    cdef dict dump(self):
        return {}

    cdef int load(self, dict state) except -1:
        return 0


@cython.final
cdef class LevelTrack(Track):
    """A category. Its values are the fingerprints of its levels, which are whole numbers."""

    def __cinit__(self):
        self.levels = Levels(MEMORIES)

    cdef double spread(self) noexcept:
        return 1

    cdef void write_terms(self, double x, const Setting* setting, double* block) noexcept:
        self.levels.write_presence(setting, block + PRESENT)
        self.levels.lean(self.levels.find(x), setting, block + COUNTED)

    cdef int learn(self, double x, int32_t c, const double* weights) except -1:
        return self.levels.learn(x, c, weights)

    cdef void unlearn(self, double x, int32_t c, const double* weights) noexcept:
        self.levels.remove(self.levels.find(x), c, weights)

    cdef int cover(self, Py_ssize_t n_classes) except -1:
        return self.levels.cover(n_classes)

    cdef void drop_class(self, int32_t c) noexcept:
        self.levels.drop_class(c)

    cdef void rescale(self, int memory, double factor) noexcept:
        self.levels.rescale(memory, factor)

    cdef int merge(self, Track other, const int32_t* classes, const double* factors) except -1:
        return self.levels.merge((<LevelTrack?>other).levels, classes, factors)

    cdef dict dump(self):
        return self.levels.dump()

    cdef int load(self, dict state) except -1:
        return self.levels.load(state)


@cython.final
cdef class NumberTrack(Track):
    """A number. Its lasting moments are those of the engine's Gaussian, so they are not here."""

    def __cinit__(self):
        self.bins = Bins(MEMORIES)
        self.repeats = Levels(1)
        self.moments = Grid(0, sizeof(Moments) // sizeof(double))

    cdef double spread(self) noexcept:
        return self.bins.spread

    cdef void write_terms(self, double x, const Setting* setting, double* block) noexcept:
        self.bins.write_presence(setting, block + PRESENT)
        if self.bins.spread == 0:  # A number that has been constant says nothing more.
            return
        self.bins.lean(self.bins.find(x), setting, block + COUNTED)
        self.repeats.lean(self.repeats.find(x), setting, block + REPEAT)
        bell_terms(_moments(self, 0), setting.n_classes, x, setting.unit[FAST], block + FAST_BELL)
        cdef double standard = min(max((x - self.bins.centre) / self.bins.spread, -4), 4)
        cdef Py_ssize_t c
        for c in range(setting.n_classes):
            block[c * TERMS + DIRECT] = standard

    cdef int learn(self, double x, int32_t c, const double* weights) except -1:
        add_value(_moments(self, c), x, weights[FAST])
        self.repeats.learn(x, c, weights)
        return self.bins.learn(x, c, weights)

    cdef void unlearn(self, double x, int32_t c, const double* weights) noexcept:
        cdef Moments* moments = _moments(self, c)
        cdef Removal removal = Removal(
            weight=weights[FAST], fresh=0, precision=1e-13, age=0, strict=False)
        self.bins.remove(self.bins.find(x), c, weights)
        self.repeats.remove(self.repeats.find(x), c, weights)
        # With a wrong age the row may not fit. This memory soon fills again.
        if removal.weight and not (remove_value(moments, x, &removal) and sound_moments(moments)):
            clear_moments(moments)

    cdef int cover(self, Py_ssize_t n_classes) except -1:
        self.moments.set_rows(n_classes)
        self.repeats.cover(n_classes)
        return self.bins.cover(n_classes)

    cdef void drop_class(self, int32_t c) noexcept:
        self.moments.drop_row(c)
        self.repeats.drop_class(c)
        self.bins.drop_class(c)

    cdef void rescale(self, int memory, double factor) noexcept:
        cdef Py_ssize_t c
        self.bins.rescale(memory, factor)
        self.repeats.rescale(memory, factor)
        for c in range(self.moments.rows if memory == FAST else 0):
            if aged(_moments(self, c).weight.high, factor):
                scale_moments(_moments(self, c), factor)
            else:
                clear_moments(_moments(self, c))

    cdef int merge(self, Track other, const int32_t* classes, const double* factors) except -1:
        cdef NumberTrack source = <NumberTrack?>other
        cdef Py_ssize_t c
        cdef Moments theirs
        for c in range(source.moments.rows):
            theirs = _moments(source, c)[0]
            scale_moments(&theirs, factors[FAST])
            add_moments(_moments(self, classes[c]), &theirs)
        self.repeats.merge(source.repeats, classes, factors)
        return self.bins.merge(source.bins, classes, factors)

    cdef dict dump(self):
        return {"bins": self.bins.dump(), "repeats": self.repeats.dump(),
                "moments": self.moments.dump()}

    cdef int load(self, dict state) except -1:
        cdef Py_ssize_t c
        self.bins.load(state["bins"])
        self.repeats.load(state["repeats"])
        self.moments.load(state["moments"], self.moments.rows)
        for c in range(self.moments.rows):
            require(sound_moments(_moments(self, c)), "a mean or variance is out of range")
        return 0


cdef inline Moments* _moments(NumberTrack track, Py_ssize_t c) noexcept:
    return <Moments*>track.moments.row(c)
