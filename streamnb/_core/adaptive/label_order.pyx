"""Whether the labels so far justify taking the order of the rows as time.

They do if earlier labels have kept predicting later ones, over more runs than sorted files have.
They also do if they look shuffled, since the order then misleads nobody. They do not in between:
in a sorted file, or in and after a burst of one class that earlier runs did not foretell.

A run's surprise is the log of how much likelier it is as a burst than as shuffled rows. Unless the
stream is amply shown to be ordered, a surprising run survives a few strays of other classes, such
as a nearly sorted file has.
"""
cimport cython
from libc.math cimport exp2, log

from ..support.values cimport require
from .constants cimport (AMPLE_EVIDENCE, BURST_SURPRISE, CLASS_PRIOR, EVIDENCE_KEPT, HABIT,
                         LONGEST_RECOVERY, MOST_PATIENCE, PATIENCE_EARNED, PRECEDENT, RECOVERY,
                         RUN_EVIDENCE, SHARE_HALF_LIFE, STRAYS, TURNS)

cdef enum:
    ALL, FADING


@cython.final
cdef class LabelOrder:
    def __cinit__(self):
        self.counts = Grid(0, 2)
        self.running = -1

    cdef bint is_ordered(self) noexcept:
        return self.evidence > RUN_EVIDENCE * TURNS * self.counts.rows

    cdef bint is_trusted(self) noexcept:
        return self.doubt == 0 and self.has_turned()

    cdef bint has_turned(self) noexcept:
        """Whether there were more runs than sorted files have."""
        return self.runs > TURNS * self.counts.rows

    cdef bint in_burst(self) noexcept:
        if not self.is_ordered():
            return self.surprise > BURST_SURPRISE
        return self.long_runs < HABIT and self.surprise > BURST_SURPRISE + PRECEDENT * self.record

    cdef void observe(self, int32_t c) noexcept:
        cdef Py_ssize_t k, n = self.counts.rows
        cdef double everything = CLASS_PRIOR * n, fading = 1e-9, kept = exp2(-1 / SHARE_HALF_LIFE)
        for k in range(n):
            everything += self.counts.row(k)[ALL]
            fading += self.counts.row(k)[FADING]
        cdef double shuffled = (self.counts.row(c)[ALL] + CLASS_PRIOR) / everything
        cdef double recent = self.counts.row(c)[FADING] / fading
        cdef bint repeat = c == self.running, was_ordered = self.is_ordered()
        cdef double allowed = 0 if self.evidence > AMPLE_EVIDENCE else STRAYS
        if repeat:
            self.surprise += log(allowed + (1 - allowed) / shuffled)
            self.patience = min(self.patience + PATIENCE_EARNED, MOST_PATIENCE)
        elif allowed and self.patience >= 1 and self.surprise + log(allowed) > 0:
            self.surprise += log(allowed)
            self.patience -= 1
            self.strays += 1
        else:
            self.evidence = min(max(self.evidence + min(self.gain, RUN_EVIDENCE), 0),
                                RUN_EVIDENCE * TURNS * n + EVIDENCE_KEPT)
            if self.is_ordered() and not was_ordered:  # So the runs until now were no bursts.
                self.doubt = 0
            self.runs += 1
            self.long_runs += self.surprise > BURST_SURPRISE
            self.record = max(self.record, self.surprise if self.strays <= MOST_PATIENCE else 0)
            self.length = self.strays = self.surprise = self.patience = self.gain = 0
            self.running = c
        self.length += 1
        # A forecaster who half believes in order, against one who does not.
        self.gain += log((4 * shuffled + 3 * recent + repeat) / (8 * shuffled))
        if self.in_burst() or self.length > 1 and not self.has_turned():
            self.doubt = min(max(self.doubt + RECOVERY, RECOVERY * self.length), LONGEST_RECOVERY)
        else:
            self.doubt = max(self.doubt - 1, 0)
        for k in range(n):  # The small addition keeps a share from becoming a slow subnormal.
            self.counts.row(k)[FADING] = kept * self.counts.row(k)[FADING] + 1e-30
        self.counts.row(c)[ALL] += 1
        self.counts.row(c)[FADING] += 1

    cdef void assume_shuffled(self, const double* weights, double unit) noexcept:
        """For a model that learned these class weights with no record of their order."""
        cdef Py_ssize_t c
        for c in range(self.counts.rows):
            self.counts.row(c)[ALL] = min(weights[c] / unit, 1e80)
        self.runs = TURNS * self.counts.rows + 1

    cdef void drop_class(self, int32_t c) noexcept:
        self.counts.drop_row(c)
        self.running = -1 if self.running == c else self.running - (self.running > c)

    cdef void merge(self, LabelOrder other, const int32_t* classes) noexcept:
        """As if the other's labels came after ours."""
        cdef Py_ssize_t c
        cdef double rows = 0
        for c in range(other.counts.rows):
            rows += other.counts.row(c)[ALL]
        if rows == 0:
            return
        for c in range(self.counts.rows):
            self.counts.row(c)[FADING] *= exp2(-min(rows / SHARE_HALF_LIFE, 100))
        for c in range(other.counts.rows):
            self.counts.add_row(classes[c], other.counts.row(c), 1)
        self.runs += other.runs
        self.long_runs += other.long_runs
        self.record = max(self.record, other.record)
        self.evidence = max(self.evidence, other.evidence)
        self.doubt = max(self.doubt - rows, other.doubt)
        if _variation(self, other, classes, rows) > 0.25:  # The live ensemble now has their mix.
            self.evidence, self.doubt = 0, min(max(self.doubt, RECOVERY * rows), LONGEST_RECOVERY)
        self.running = classes[other.running] if other.running >= 0 else -1
        self.length, self.strays, self.gain = other.length, other.strays, other.gain
        self.surprise, self.patience = other.surprise, other.patience

    cdef dict dump(self):
        return {"counts": self.counts.dump(), "running": self.running, "runs": self.runs,
                "long_runs": self.long_runs, "record": self.record,
                "evidence": self.evidence, "doubt": self.doubt, "length": self.length,
                "strays": self.strays, "surprise": self.surprise, "patience": self.patience,
                "gain": self.gain}

    cdef int load(self, dict state) except -1:
        self.counts.load(state["counts"], self.counts.rows)
        self.counts.require_within(0, 1e90)
        self.running, self.gain = state["running"], state["gain"]
        amounts = [state[name] for name in ("runs", "long_runs", "record", "evidence", "doubt",
                                            "length", "strays", "surprise", "patience")]
        (self.runs, self.long_runs, self.record, self.evidence, self.doubt, self.length,
         self.strays, self.surprise, self.patience) = amounts
        return require(-1 <= self.running < self.counts.rows and abs(self.gain) < 1e90
                       and all([0 <= amount < 1e90 for amount in amounts]),
                       "the record of the labels' order is out of range")


cdef double _variation(LabelOrder merged, LabelOrder other, const int32_t* classes,
                       double their_rows) noexcept:
    """The total variation distance between the class shares of all rows and of the other's."""
    cdef Py_ssize_t c
    cdef double everything = 0, overlap = 0
    for c in range(merged.counts.rows):
        everything += merged.counts.row(c)[ALL]
    for c in range(other.counts.rows):
        overlap += min(merged.counts.row(classes[c])[ALL] / everything,
                       other.counts.row(c)[ALL] / their_rows)
    return 1 - overlap
