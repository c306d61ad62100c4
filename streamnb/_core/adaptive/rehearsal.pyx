"""What keeps the order of the rows out of the base's weights.

A row that comes among other classes trains them as it arrives. A row in a run of one class does
not. When runs are all that comes, random rows of the sample train them, each with itself left out.
"""
cimport cython
from libc.math cimport log
from libc.stdint cimport uint64_t

from .familiarity cimport RING
from .fingerprint cimport uniform

from .arrays import Field, allocate, counter

cdef extern from *:
    const double RUN_SURPRISE "4.0"   # nats, beyond which a class's rows are a run
    const double LONG_SURPRISE "9.0"  # and up to which they still train, where runs are rare
    const double MOST_SURPRISE "12.0"
    const double STRAYS "6.0"         # other classes are this many times rarer within a run
    const double MIXED_WORTH "2.0"    # rows in runs that one mixed row makes up for
    const double MOST_BALANCE "256.0"
    const double FEW_ROWS "400.0"     # in the sample, at which a rehearsal counts half


@cython.final
cdef class Rehearsal:
    STATE = {
        "surprises": Field(("class",)),
        "balance": Field(low=-MOST_BALANCE, high=MOST_BALANCE),
        "turn": counter(),
        "masses": Field(("class",), private=True),
        "counts": Field(("class",), private=True),
        "counted": counter(private=True),
    }

    def __init__(self, Base base not None, Familiarity familiarity not None):
        self.base, self.familiarity, self.sample = base, familiarity, base.statistics.sample
        allocate(self, base.statistics.sizes)
        self.derive()

    def derive(self):
        self.row = Row(self.base.statistics.sizes["feature"])

    cdef bint observe(self, int32_t c) noexcept:
        """Whether a row of this class comes mixed. Each class has a CUSUM test for a run."""
        cdef Py_ssize_t k
        cdef double share = (self.sample.offered[c] + 0.5) / (self.sample.time + 1)
        cdef double surprise = self.surprises[c]
        cdef bint mixed = surprise < RUN_SURPRISE and self.sample.offered[c] < self.sample.time
        for k in range(self.base.statistics.n_classes):
            self.surprises[k] = max(self.surprises[k] - log(STRAYS), 0)
        self.surprises[c] = min(surprise + log((1 - (1 - share) / STRAYS) / share), MOST_SURPRISE)
        if self.sample.offered[c] == 0:  # A class that begins with a run has not come mixed.
            self.surprises[c], mixed = RUN_SURPRISE + 1, False
        self.balance = min(max(self.balance + (MIXED_WORTH if mixed else -1), -MOST_BALANCE / 4),
                           MOST_BALANCE)
        return mixed or self.balance > 0 and surprise < LONG_SURPRISE

    def calibrate(self):
        """Measure familiarity anew, on a random part of the sample."""
        cdef Py_ssize_t slot
        _count(self)
        if _is_fair(self):
            self.familiarity.first = self.familiarity.count
            for slot in range(self.sample.size):
                if uniform(8, slot) * self.sample.count < RING and _recall(self, slot):
                    self.base.score(self.row, slot, False)
                    self.familiarity.note(self.row, slot)

    cdef int rehearse(self, Py_ssize_t turns) except -1:
        """This overwrites the values that the engine's features hold."""
        cdef Py_ssize_t slot
        cdef Sample sample = self.sample
        if turns > 64 or not 0 <= sample.time - self.counted <= min(sample.count // 32, 512):
            _count(self)
        for _ in range(turns if _is_fair(self) else 0):
            self.turn += 1
            # Multiples of the golden ratio visit all slots evenly, and no two neighbours in turn.
            slot = (<uint64_t>self.turn * 0x9E3779B97F4A7C15ULL >> 32) * sample.size >> 32
            _rehearse(self, slot, False)
            if self.turn % 4 == 0 and self.base.statistics.forest is not None:
                for _ in range(256):
                    self.base.steps += 1
                    slot = <Py_ssize_t>(uniform(4, self.base.steps) * sample.size)
                    if sample.held_out[slot]:
                        _rehearse(self, slot, True)
                        break
        return 0


cdef void _count(Rehearsal self) noexcept:
    cdef Py_ssize_t slot, disputed = 0, stride = max(self.sample.size // 1024, 4)
    self.masses[:], self.counts[:], self.counted = 0, 0, self.sample.time
    for slot in range(self.sample.size):
        if self.sample.complete[slot] and self.sample.classes[slot] >= 0:
            self.masses[self.sample.classes[slot]] += self.sample.weight(slot)
            self.counts[self.sample.classes[slot]] += 1
    for slot in range(self.sample.size // stride):
        disputed += self.sample.complete[slot * stride] and self.sample.is_disputed(slot * stride)
    self.sample.has_disputes = 50 * stride * disputed > self.sample.count


cdef bint _is_fair(Rehearsal self) noexcept:
    """Whether the rows stand for nearly all classes. Those from a file may have lost their text."""
    cdef Py_ssize_t c, n = self.base.statistics.n_classes
    cdef double covered = 0, everything = 0
    for c in range(n):
        everything += self.base.statistics.shares[c]
        if self.counts[c] >= min(self.sample.offered[c] // 4, 16):
            covered += self.base.statistics.shares[c]
    return n > 1 and covered >= 0.9 * everything


cdef bint _recall(Rehearsal self, Py_ssize_t slot) except -1:
    """Hold a slot's row again, unless it cannot be rehearsed."""
    cdef Sample sample = self.sample
    cdef Py_ssize_t c = sample.classes[slot]
    if c < 0 or not sample.complete[slot] or self.counts[c] < 2 or self.masses[c] <= 0:
        return False
    sample.read(slot, self.row)
    try:
        self.base.places.restore(self.row, sample.remainders[slot] or [])
    except (TypeError, ValueError):  # A merged model may have had looser limits.
        sample.complete[slot] = False
        return False
    self.row.close()
    return True


cdef int _rehearse(Rehearsal self, Py_ssize_t slot, bint held_out) except -1:
    """A row's weight in the loss makes up for its class's share of the sample."""
    cdef Sample sample = self.sample
    cdef Base base = self.base
    cdef Py_ssize_t k, c = sample.classes[slot]
    cdef double everything = 1e-300, count = 0
    if not _recall(self, slot):
        return 0
    for k in range(base.statistics.n_classes):
        everything += base.statistics.shares[k]
        count += self.counts[k]
    base.score(self.row, slot, held_out)
    if not held_out:
        self.familiarity.offer(self.row, slot)
    # Among few rows, leaving one out makes its own class look worse than any other.
    return base.train(c, sample.weight(slot) / self.masses[c] * base.statistics.shares[c] * count
                      / everything * (1 - 1 / self.counts[c]) * count / (count + FEW_ROWS),
                      not held_out, held_out)
