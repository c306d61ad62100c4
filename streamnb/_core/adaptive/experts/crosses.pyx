"""Combinations of levels, counted as one level. A term for each cross that has earned its place."""
cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy, memset

from ...support.values cimport require
from ..constants cimport (CROSS_CELLS, CROSS_PRIOR, CROSS_WEIGHT, CROSS_WINDOW, LEAST_CROSS_WEIGHT,
                          LONGEST_SEARCH_GAP, MAX_ARITY, MAX_AXES, MAX_CROSSES,
                          REHEARSED_SEARCH_GAP, RESERVOIR_ROWS, SEARCH_GROWTH)
from ..expert cimport LASTING, Coordinate, Expert, Translation
from ..fingerprint cimport fingerprint_of_bits, stir
from ..grid cimport Grid
from ..mixer cimport Weights
from ..tally cimport KeyedTally
from .cross_search cimport ERRORS, LABEL, LEVELS, MAX_CATEGORIES, N_ERRORS, find_crosses

cdef enum:
    FIRST_GAP = 16


@cython.final
cdef class Crosses(Expert):
    """A new cross is counted over the window at once, so that it speaks from its first row."""

    lagged = False

    cdef dict categories  # a feature's place: its category, which numbers them as they came
    cdef Grid window      # the latest rows, as a ring; or the reservoir's, by slot
    cdef list crosses     # tuples of categories
    cdef list tallies
    cdef int64_t seen, trained, searches
    cdef double gap, due  # in rows trained

    # The same, laid out for speed.
    cdef char category_at[MAX_AXES]                # 1 + the category; 0 for none
    cdef char members[MAX_CROSSES][MAX_ARITY + 1]  # likewise
    cdef double levels[MAX_CATEGORIES]             # of the row in hand

    def __cinit__(self, *_):
        self.forget()

    cdef int forget(self) except -1:
        self.categories, self.window = {}, Grid(0, LEVELS)
        self.crosses, self.tallies = [], []
        self.seen = self.trained = 0
        self.gap = self.due = FIRST_GAP
        return self.lay_out()

    cdef int lay_out(self) except -1:
        cdef Py_ssize_t i, t
        memset(self.category_at, 0, sizeof(self.category_at))
        memset(self.members, 0, sizeof(self.members))
        for i, category in self.categories.items():
            self.category_at[i] = 1 + category
        for t, cross in enumerate(self.crosses):
            for i, category in enumerate(cross):
                self.members[t][i] = 1 + category
        self.n_terms = len(self.crosses)
        return self.window.widen(LEVELS + len(self.categories))

    cdef bint read(self, bint learning) except -1:
        """Take the row's levels. False if there are too few to cross."""
        cdef const Coordinate* point = self.setting.point
        cdef Py_ssize_t i, found = 0
        memset(self.levels, 0, (self.window.width - LEVELS) * sizeof(double))
        for i in range(self.setting.point_size):
            if not point[i].is_level:
                continue
            if learning and not self.category_at[point[i].axis] and (
                    len(self.categories) < MAX_CATEGORIES):
                self.categories[point[i].axis] = len(self.categories)
                self.lay_out()
            if self.category_at[point[i].axis]:
                self.levels[self.category_at[point[i].axis] - 1] = point[i].value
                found += 1
        return found > 1

    cdef inline double key(self, Py_ssize_t t, const double* levels) noexcept:
        """The fingerprint of a cross's levels; 0 if one is missing."""
        cdef uint64_t state = 0
        cdef const char* member = self.members[t]
        while member[0]:
            if levels[member[0] - 1] == 0:
                return 0
            state = stir(state, <int64_t>levels[member[0] - 1])
            member += 1
        return fingerprint_of_bits(state)

    cdef double* window_row(self) except NULL:
        cdef Py_ssize_t i = self.setting.slot
        if i < 0:
            i = self.seen % CROSS_WINDOW
        if i >= self.window.rows:
            self.window.set_rows(i + 1)
        return self.window.row(i)

    cdef int write_terms(self, double x, double* terms, Py_ssize_t stride) except -1:
        cdef Py_ssize_t t
        cdef KeyedTally tally
        for t in range(self.n_terms if self.read(False) else 0):
            tally = <KeyedTally>self.tallies[t]
            tally.write_terms(tally.find(self.key(t, self.levels)), terms + t, stride)
        return 0

    cdef list explain(self, const double* terms, Py_ssize_t stride, Weights weights,
                      Py_ssize_t first, dict row):
        cdef Py_ssize_t t
        cdef list parts = [], places = list(self.categories)
        for t in range(self.n_terms if self.read(False) else 0):
            if self.key(t, self.levels):
                names, values = zip(*[row[places[category]] for category in self.crosses[t]])
                parts.append((" & ".join(map(str, names)), " & ".join(map(str, values)),
                              weights.scores_of(terms + t, stride, first + t, 1)))
        return parts

    cdef int train(self, int32_t c, double w, const double* chances) except -1:
        cdef Py_ssize_t k
        if not self.read(False):
            return 0
        self.trained += 1
        if self.trained >= self.due:
            self.search()
        cdef double* errors = self.window_row() + ERRORS
        memset(errors, 0, N_ERRORS * sizeof(double))
        for k in range(self.setting.n_classes):
            errors[k % N_ERRORS] += (k == c) - chances[k]
        return 0

    cdef int search(self) except -1:
        """Drop the crosses that have lost their weight. New ones replace the weakest if need be."""
        cdef Py_ssize_t t
        for t in reversed(range(self.n_terms)):
            if self.weights.weight(-1, self.first + t) < LEAST_CROSS_WEIGHT:
                self.weights.move(self.first + self.n_terms - 1, self.first + t)
                for items in (self.crosses, self.tallies):
                    items[t] = items[self.n_terms - 1]
                    items.pop()
                self.lay_out()
        cdef list found = find_crosses(self.window, self.crosses, self.searches)
        cdef list weakest = [
            term for _, term in sorted(
                [(self.weights.weight(-1, self.first + t), t) for t in range(self.n_terms)])]
        for cross in found:
            t = weakest.pop(0) if self.n_terms == MAX_CROSSES else self.n_terms
            self.crosses[t:t + 1], self.tallies[t:t + 1] = [cross], [self.new_tally()]
            self.lay_out()
            self.count_window(t)
            self.weights.reset(self.first + t, CROSS_WEIGHT)
        self.gap = min(self.gap * (1 + SEARCH_GROWTH),
                       LONGEST_SEARCH_GAP if self.setting.slot < 0 else REHEARSED_SEARCH_GAP)
        self.due = self.trained + self.gap
        self.searches += 1
        return 0

    cdef KeyedTally new_tally(self):
        cdef KeyedTally tally = KeyedTally(self.setting, LASTING, 1, CROSS_CELLS)
        tally.prior = CROSS_PRIOR
        tally.cover(self.setting.n_classes)
        return tally

    cdef int count_window(self, Py_ssize_t t) except -1:
        cdef Py_ssize_t i
        cdef double own = self.setting.weights[LASTING]
        self.setting.weights[LASTING] = self.setting.unit[LASTING]
        for i in range(self.window.rows):
            if self.window.row(i)[LABEL]:
                self.count(t, self.window.row(i) + LEVELS, <int32_t>self.window.row(i)[LABEL] - 1)
        self.setting.weights[LASTING] = own
        return 0

    cdef inline int count(self, Py_ssize_t t, const double* levels, int32_t c) except -1:
        cdef double key = self.key(t, levels)
        cdef KeyedTally tally = <KeyedTally>self.tallies[t]
        if key:
            tally.add(tally.cell_for(key), c)
        return 0

    cdef int learn(self, double x, int32_t c) except -1:
        cdef Py_ssize_t t
        if not self.read(True):
            return 0
        cdef double* row = self.window_row()
        row[LABEL] = 1 + c
        memcpy(row + LEVELS, self.levels, (self.window.width - LEVELS) * sizeof(double))
        self.seen += 1
        for t in range(self.n_terms):
            self.count(t, self.levels, c)
        return 0

    cdef int unlearn(self, double x, int32_t c) except -1:
        cdef Py_ssize_t t
        cdef KeyedTally tally
        if not self.read(False):
            return 0
        for t, tally in enumerate(self.tallies):
            if self.key(t, self.levels):
                tally.remove(tally.find(self.key(t, self.levels)), c)
        if self.setting.slot >= 0:
            memset(self.window_row(), 0, LEVELS * sizeof(double))
        return 0

    cdef int restart(self, Grid values) except -1:
        cdef Py_ssize_t i
        self.tallies = [self.new_tally() for _ in self.crosses]
        for i in range(self.window.rows):
            self.window.row(i)[LABEL] = 0
        return 0

    cdef int cover(self, Py_ssize_t n_classes) except -1:
        for tally in self.tallies:
            (<KeyedTally>tally).cover(n_classes)
        return 0

    cdef int drop_class(self, int32_t c) except -1:
        cdef Py_ssize_t i
        cdef double* label
        for tally in self.tallies:
            (<KeyedTally>tally).drop_class(c)
        for i in range(self.window.rows):
            label = self.window.row(i) + LABEL
            label[0] = 0 if label[0] == 1 + c else label[0] - (label[0] > 1 + c)
        return 0

    cdef int drop_feature(self, Py_ssize_t place) except -1:
        if place in self.categories:
            return self.forget()
        self.categories = {at - (at > place): category for at, category in self.categories.items()}
        return self.lay_out()

    cdef void rescale(self, int memory, double factor) noexcept:
        for tally in self.tallies:
            (<KeyedTally>tally).rescale(memory, factor)

    cdef int merge(self, Expert expert, const Translation* theirs) except -1:
        """The crosses are those of the side that was trained on more rows."""
        cdef Crosses other = <Crosses?>expert
        cdef Py_ssize_t i
        cdef list places = [<Py_ssize_t>theirs.places[i] for i in other.categories]
        cdef dict ours = self.by_places(list(self.categories)), later = other.by_places(places)
        if other.trained > self.trained and max(places, default=0) < MAX_AXES:
            self.categories = {place: category for category, place in enumerate(places)}
            self.crosses, self.window = list(other.crosses), other.window.copy()
            self.tallies = [ours.get(key) or self.new_tally() for key in later]
            self.seen, self.trained, self.searches = other.seen, other.trained, other.searches
            self.gap, self.due = other.gap, other.due
            self.lay_out()
            self.weights.copy(other.weights, theirs.classes)
            for i in range(self.window.rows):
                if self.window.row(i)[LABEL]:
                    self.window.row(i)[LABEL] = 1 + theirs.classes[
                        <Py_ssize_t>self.window.row(i)[LABEL] - 1]
        for key, tally in self.by_places(list(self.categories)).items():
            if key in later:
                (<KeyedTally>tally).merge(later[key], theirs)
        return 0

    cdef dict by_places(self, list places):
        return {tuple([places[category] for category in cross]): tally
                for cross, tally in zip(self.crosses, self.tallies)}

    cdef object dump(self):
        return {"categories": list(self.categories), "window": self.window.dump(),
                "crosses": [[list(cross), (<KeyedTally>tally).dump()]
                            for cross, tally in zip(self.crosses, self.tallies)],
                "counters": [self.seen, self.trained, self.searches, self.gap, self.due]}

    cdef int load(self, object state, Py_ssize_t n_features) except -1:
        cdef Py_ssize_t i
        cdef KeyedTally tally
        for place in state["categories"]:
            require(type(place) is int and 0 <= place < min(n_features, MAX_AXES)
                    and place not in self.categories and len(self.categories) < MAX_CATEGORIES,
                    "a crossed feature is unknown")
            self.categories[place] = len(self.categories)
        for members, stored in state["crosses"]:
            cross, tally = tuple(members), self.new_tally()
            require(1 < len(cross) <= MAX_ARITY and len(self.crosses) < MAX_CROSSES
                    and cross not in self.crosses
                    and all([type(j) is int and 0 <= j < len(self.categories) for j in cross]),
                    "a cross is malformed")
            tally.load(stored)
            self.crosses.append(cross)
            self.tallies.append(tally)
        self.lay_out()
        self.window.load_rows(state["window"], RESERVOIR_ROWS + 1)
        self.window.require_within(-2, 2.0**52)
        for i in range(self.window.rows):
            require(self.window.row(i)[LABEL] in range(self.setting.n_classes + 1),
                    "a remembered row has a wrong class")
        require(all([0 <= count < 2**50 for count in state["counters"]]), "a count is out of range")
        self.seen, self.trained, self.searches, self.gap, self.due = state["counters"]
        return 0
