"""All that the model keeps of numbers and categories, and the sample of rows; and their upkeep."""
cimport cython
from libc.math cimport exp2, sqrt
from libc.stdint cimport uint8_t
from libc.string cimport memcmp

from .boosting cimport plant
from .constants cimport CODES, MISSING

import numpy as np

from .arrays import Field, allocate, grow, rearrange

cdef extern from *:
    const int SAMPLE_ROWS "16384"
    const double SAMPLE_BYTES "24e6"  # roughly, at most
    const int LATEST_ROWS "1024"      # which get most of the bins, after a range has moved
    const int HELD_ROWS "8192"        # for about which a row stays held out
    const double FORGOTTEN "8.0"      # half-lives, after which a row leaves the sample
    const int REVIEW_BUDGET "60000"   # the sample's rows that one lesson may recode
    const double TREE_PACE "128.0"    # trees, while the rows grow by a factor of e
    const double SHORTEST_GAP "1.5"   # rows between trees
    const double LONGEST_GAP "1024.0"


@cython.final
cdef class Statistics:
    """Unlike the engine's, a class can be kept from ageing while only another one's rows come."""

    STATE = {
        "shares": Field(("class",)),
        "rested": Field(("class",), low=0, high=1e100, fill=1),
        "owed": Field(high=2),
    }

    def __init__(self, double half_life):
        self.half_life, self.sample_bytes = half_life, np.inf
        self.sizes = {"class": 2, "feature": 0, "column": 0, "bag": 0, "slot": 32}
        self.book, self.former, self.sample = Codebook(), Codebook(), Sample()
        for part in (self, self.book, self.sample):
            allocate(part, self.sizes)
        allocate(self.former, {"feature": 1})
        self.lasting = Counts(self.sizes, self.book, False)
        self.history, self.fading = History(self.book), []
        self.sample.derive()

    def parts(self):
        """By name. The sample comes before those that read it."""
        parts = {"statistics": self, "codebook": self.book, "sample": self.sample,
                 "lasting": self.lasting, "history": self.history, "forest": self.forest,
                 "neighbours": self.neighbours}
        parts |= {f"fading {i}": counts for i, counts in enumerate(self.fading)}
        return {name: part for name, part in parts.items() if part is not None}

    def derive(self):
        """After arrays have been replaced."""
        self.sample.derive()
        if self.forest is None and self.sizes["column"]:
            self.forest = Forest(self.sizes, self.sample, self.book)
            self.neighbours = Neighbours(self.sizes, self.sample, self.book)
        if self.forest is not None:
            self.forest.derive()
            self.neighbours.derive()

    def set_classes(self, Py_ssize_t n_classes):
        self.n_classes = n_classes

    def trim(self, Py_ssize_t n_columns=0):
        """Keep the sample within its bounds, with a vacant slot; also once it has `n_columns`."""
        cdef Sample sample = self.sample
        cdef Py_ssize_t capacity = _capacity(self, n_columns)
        if self.half_life:
            ages = np.take(sample.clocks, sample.classes) - sample.stamps
            sample.keep(np.flatnonzero(ages <= FORGOTTEN))
        if sample.count >= capacity:
            sample.keep(sample.ranked(capacity - capacity // 8))
        if sample.size > capacity + capacity // 4:
            slots = np.flatnonzero(np.asarray(sample.classes) >= 0).tolist()
            sample.remainders = [sample.remainders[slot] for slot in slots]
            for part in self.parts().values():
                rearrange(part, "slot", [*slots, -1], self.sizes["slot"])
            sample.size, self.sizes["slot"] = len(slots), len(slots) + 1
            sample.derive()
        if sample.size + 2 >= self.sizes["slot"]:
            self.sizes["slot"] = max(min(2 * sample.size, capacity), sample.size) + 3
            for part in self.parts().values():
                grow(part, "slot", self.sizes["slot"])
            sample.derive()
        shares = np.asarray(sample.offered) / max(sample.time, 1)
        np.asarray(sample.held_out)[(
            np.take(sample.offered - HELD_ROWS * shares, sample.classes) > sample.numbers)] = False
        if self.neighbours is not None:
            self.neighbours.choose(self.forest.gains)

    def review(self, Py_ssize_t place, bint afresh=False):
        """Lay a feature's codes out anew, for the values in the sample.

        Unless `afresh`, a number keeps its bins if values are few, and its spread if all agree.
        """
        cdef Codebook book = self.book, former = self.former
        cdef uint8_t[CODES] old_code, new_code
        cdef double[CODES] counts
        cdef Py_ssize_t c, code
        cdef bint is_sampled = place < self.sample.codes.shape[0]
        for code in range(CODES):
            former.edges[0, code], former.centres[0, code] = (
                book.edges[place, code], book.centres[place, code])
            counts[code] = 0
            for c in range(self.n_classes * is_sampled * book.is_level[place]):
                counts[code] += self.lasting.cells[place, code, c] / self.lasting.units[c]
        former.is_level[0], former.sizes[0] = book.is_level[place], book.sizes[place]
        values = _sampled_values(self, place) if is_sampled else _typical_values(self, place)
        if len(values):
            if afresh and not book.is_level[place]:
                book.sizes[place], book.scales[place] = 1, 0
            book.review(place, values, counts)
        if not is_sampled or not memcmp(
                &former.edges[0, 0], &book.edges[place, 0], CODES * sizeof(double)):
            return
        for code in range(MISSING):
            old_code[code] = former.code(0, book.centres[place, code])
            new_code[code] = book.code(place, former.centres[0, code])
        old_code[MISSING] = MISSING
        _recode(self, place, new_code)
        self.forest.recode(place, old_code)
        self.neighbours.recode(place)

    def encode_column(self, Py_ssize_t place):
        self.book.encode_column(place, self.sample)

    def adopt_codes(self, Py_ssize_t place, Codebook other):
        """Take another model's codes for a feature, so that the two can merge."""
        cdef uint8_t[CODES] new_code
        cdef Py_ssize_t code
        for code in range(MISSING):
            new_code[code] = other.code(place, self.book.centres[place, code])
        self.book.sizes[place], self.book.edges[place, :] = other.sizes[place], other.edges[place]
        if place < self.sample.codes.shape[0]:
            _recode(self, place, new_code)

    cdef int learn(self, Row row, object remainder, int32_t c, double w, bint all_age,
                   bint hold_out) except -1:
        """The row has its codes, and was the last that the forest scored."""
        cdef Sample sample = self.sample
        if self.half_life:
            _age(self, c, w, all_age)
        self.shares[c] += w
        self.lasting.learn(row, c, w)
        cdef Py_ssize_t slot = sample.add(row, remainder, c, w)
        if sample.copies[slot] == 1:
            sample.held_out[slot] = hold_out
        if self.forest is not None:
            self.forest.place_row(slot)
            self.neighbours.add(slot, w)
        return 0

    cdef int64_t unlearn(self, Row row, Py_ssize_t slot, int32_t c, double w) except? -1:
        """`w` has aged already. Return the time at which the row came, or 0 if it is not known."""
        cdef Sample sample = self.sample
        if slot >= 0:
            if self.half_life and sample.copies[slot] == 1:  # In a run it aged less than `w` has.
                w = max(w, sample.weight(slot))
            w = sample.withdraw(slot, w)
            if self.neighbours is not None:
                self.neighbours.withdraw(slot, w)
        self.shares[c] = max(self.shares[c] - w, 0)
        self.lasting.learn(row, c, -w)
        self.history.unlearn(row, c)
        return sample.times[slot] if slot >= 0 else 0

    cdef int tend(self, Row row) except -1:
        """After a lesson, review the codes and trim the sample as far as that is due."""
        cdef Sample sample = self.sample
        cdef Py_ssize_t i, place, budget = REVIEW_BUDGET
        for i in range(row.size):
            place = row.places[i]
            self.book.seen[place] += 1
            if budget > 0 and self.book.needs_review(place, row.values[place], sample,
                                                     &self.neighbours.slots[0],
                                                     self.neighbours.size):
                self.review(place)
                budget -= 1000 + sample.size
        if (sample.size + 2 >= sample.classes.shape[0] and sample.count + 2 >= sample.size
                or sample.count >= _capacity(self, 0)
                or self.half_life and sample.time % <int64_t>min(self.half_life + 8, 4096) == 0
                or self.neighbours is not None
                and self.neighbours.size + 2 >= self.neighbours.slots.shape[0]):
            self.trim()
        return 0

    cdef int grow_forest(self, double pace) except -1:
        """Fit a tree if one is due, which is ever more seldom; `pace` scales how often."""
        cdef double rows = self.sample.count if self.half_life else self.sample.time
        cdef double trees = TREE_PACE * (0.75 if self.n_classes == 2 else 1)
        if self.forest is not None and self.n_classes > 1:
            self.owed += min(pace / min(max(rows / trees, SHORTEST_GAP), LONGEST_GAP), 1)
            if self.owed >= 1:
                self.owed -= 1
                plant(self.forest, self.n_classes)
        return 0

    cdef LeftOut left_out(self, Py_ssize_t slot) noexcept nogil:
        """All copies of a row, unless labels that differ show copies to be rows of their own."""
        if slot < 0:
            return LeftOut(-1, 0)
        return LeftOut(self.sample.classes[slot], self.sample.weight(slot) / (
            max(self.sample.copies[slot], 1) if self.sample.has_disputes else 1))


cdef Py_ssize_t _capacity(Statistics self, Py_ssize_t n_columns) noexcept:
    """The rows that fit beside the trees, with what the forest and the neighbours keep of them."""
    n_columns = max(n_columns, self.sample.codes.shape[0])
    cdef double size = 100 + self.sample.remainder_bytes / (self.sample.count + 1.0) + (
        10 * n_columns + 4 * self.shares.shape[0] + 100 if n_columns else 0)
    cdef double left = self.sample_bytes - (4e5 + 4e4 * self.shares.shape[0] if n_columns else 0)
    return <Py_ssize_t>max(min(min(left, SAMPLE_BYTES) / size, SAMPLE_ROWS), 64)


cdef void _age(Statistics self, int32_t c, double w, bint all_age) noexcept:
    cdef Py_ssize_t k
    cdef double step = min(1 / self.half_life, 60), factor = exp2(step)
    cdef double kept = self.lasting.totals[c] / self.lasting.units[c] / factor
    for k in range(self.n_classes):
        if all_age or k == c:
            self.sample.clocks[k] += step
            self.lasting.age(k, factor)
        else:
            self.rested[k] = min(self.rested[k] * factor, 1e100)
        if all_age:
            self.shares[k] = self.shares[k] / factor if self.shares[k] > 1e-40 else 0
    self.rested[c] = (kept + w) / (kept / max(self.rested[c], 1) + w)


cdef object _sampled_values(Statistics self, Py_ssize_t place):
    """Sorted. If their range has moved of late, the earlier ones are thinned out."""
    cdef Sample sample = self.sample
    cdef Codebook book = self.book
    cdef const double* column = &sample.values[place, 0]
    cdef Py_ssize_t slot, stride = 1, n = 0
    if book.moved[place] and book.seen[place] - book.moved[place] < 4 * LATEST_ROWS:
        stride += 2 * (sample.size // LATEST_ROWS)
    elif 0 < sample.count <= 2048 and sample.time > sample.count:
        # Copies share a slot, and so few would get few codes.
        own = np.asarray(sample.values)[place]
        return np.sort(own[sample.repeated(np.flatnonzero(own == own))])
    values = np.empty(sample.size + 1)
    cdef double[::1] taken = values
    cdef int64_t earlier = sample.time - LATEST_ROWS
    for slot in range(sample.size):
        taken[n] = column[slot]
        n += column[slot] == column[slot] and (
            stride == 1 or sample.times[slot] > earlier or slot % stride == 0)
    values = values[:n]
    values.sort()
    return values


cdef object _typical_values(Statistics self, Py_ssize_t place):
    """For a feature that the sample has no column of: two values with its mean and spread."""
    masses = np.asarray(self.lasting.masses[:, place]) / self.lasting.units + 1e-300
    cdef double mean = np.average(self.lasting.means[:, place], weights=masses)
    cdef double spread = sqrt(np.average(np.subtract(self.lasting.means[:, place], mean) ** 2
                                         + self.lasting.variances[:, place], weights=masses))
    return np.clip([mean - spread, mean + spread], -1e100, 1e100)


cdef int _recode(Statistics self, Py_ssize_t place, const uint8_t* new_code) except -1:
    cdef bytes before = (<char*>&self.sample.codes[place, 0])[:self.sample.size]
    cdef Counts counts
    self.book.encode_column(place, self.sample)
    self.lasting.recode(place, new_code, before, self.sample)
    for counts in self.fading:
        counts.recode(place, new_code, b"", self.sample)
    return 0
