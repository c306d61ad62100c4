"""A bounded random sample of each class's rows, with as equal shares as the classes allow.

Each row draws an exponential key, divided by its weight, and a class keeps its smallest keys
(Efraimidis and Spirakis). So two samples merge by keeping the smallest of both. The draws are a
hash of the row's number in its class: runs and restarts are the same.
"""
cimport cython
from cpython.object cimport PyObject
from cpython.sequence cimport PySequence_Fast_ITEMS
from libc.math cimport M_LN2, log
from libc.string cimport memcmp

from ..support.values cimport require
from .constants cimport FEWEST_KEPT, RESERVOIR_BYTES, RESERVOIR_ROWS
from .fingerprint cimport stir, uniform_of
from .sources cimport PLACE, VALUE, place_in, stored_row, value_in

from heapq import heappop, heappush

cdef enum:
    SLOT, CLASS, LINES, WEIGHT, BORN, KEY, FACTS  # what is stored of an example beside its row


@cython.final
@cython.no_gc
cdef class Example:
    pass


cdef Example new_example(Grid row, tuple kept, int32_t c, double weight, double born, double key):
    cdef Example example = Example.__new__(Example)
    example.row, example.kept, example.c = row, kept, c
    example.weight, example.born, example.key = weight, born, key
    example.size = 16 * row.rows + _bytes_in(kept)
    return example


cdef Py_ssize_t _bytes_in(object kept) except -1:
    cdef Py_ssize_t size = 0
    if isinstance(kept, tuple):
        for value in <tuple>kept:
            size += _bytes_in(value)
        return size
    if isinstance(kept, (str, bytes)):
        return len(kept)
    return 64 * len(kept) if isinstance(kept, dict) else 0


@cython.final
cdef class Reservoir:
    def __cinit__(self, double half_life):
        self.half_life = half_life
        self.capacity = RESERVOIR_ROWS
        if half_life:  # It must not hold rows that are to be forgotten.
            self.capacity = <Py_ssize_t>min(max(3 * half_life, 2), RESERVOIR_ROWS)
        self.slots, self.vacant, self.heaps = [], [], []
        self.offered = Grid(0, 1)

    cdef double next_key(self, int32_t c, double w, double now) noexcept:
        """As a log, since ageing makes later rows ever heavier."""
        self.offered.values[c] += 1
        cdef int64_t number = <int64_t>self.offered.values[c]
        return log(-log(uniform_of(stir(stir(stir(1, number), c), 1))) / w) - _ageing(self, now)

    cdef bint takes(self, int32_t c, double key) except -1:
        """False if such a row would be the first to leave."""
        cdef list own = self.heaps[c]
        if not (own and _is_over(self, 1, self.size // max(self.count, 1))):
            return True
        return _fullest(self, c, 1) != c or key < (<Example>own[0]).key

    cdef int add(self, Example example) except -1:
        if self.vacant:
            example.slot = heappop(self.vacant)
            self.slots[example.slot] = example
        else:
            example.slot = len(self.slots)
            self.slots.append(example)
        cdef list heap = self.heaps[example.c]
        heap.append(example)
        _sift(heap, len(heap) - 1)
        self.count += 1
        self.size += example.size
        return 0

    cdef Example surplus(self, int32_t c):
        """The example that must leave, if any. Class c has just grown."""
        if not _is_over(self, 0, 0):
            return None
        return (<list>self.heaps[_fullest(self, c, 0)])[0]

    cdef Example find(self, Grid row, tuple kept, int32_t c):
        cdef Example example
        for example in self.slots:
            if (example is not None and example.c == c and example.row.rows == row.rows
                    and memcmp(example.row.values, row.values, 2 * row.rows * sizeof(double)) == 0
                    and example.kept == kept):
                return example
        return None

    cdef int remove(self, Example example) except -1:
        cdef list heap = self.heaps[example.c]
        cdef Py_ssize_t i = 0 if heap[0] is example else heap.index(example)
        last = heap.pop()
        if last is not example:
            heap[i] = last
            _sift(heap, i)
        self.slots[example.slot] = None
        heappush(self.vacant, example.slot)
        self.count -= 1
        self.size -= example.size
        return 0

    cdef list examples(self):
        return [example for example in self.slots if example is not None]

    cdef int cover(self, Py_ssize_t n_classes) except -1:
        self.heaps += [[] for _ in range(len(self.heaps), n_classes)]
        return self.offered.set_rows(n_classes)

    cdef int drop_class(self, int32_t c) except -1:
        cdef Example example
        while self.heaps[c]:
            self.remove(self.heaps[c][0])
        for example in self.examples():
            example.c -= example.c > c
        del self.heaps[c]
        self.offered.drop_row(c)
        return 0

    cdef int drop_features(self, list places) except -1:
        """The later features move down."""
        cdef Example example, twin
        cdef Py_ssize_t i
        cdef list moved = []
        for i, place in enumerate(places):
            moved += [*range(len(moved) - i, place - i), None]
        for example in self.examples():
            old = [place_in(example.row, i) for i in range(example.row.rows)]
            new = [moved[at] if at < len(moved) else at - len(places) for at in old]
            twin = _moved(example, new)
            self.size += twin.size - example.size
            example.row, example.kept, example.size = twin.row, twin.kept, twin.size
        return 0

    cdef int merge(self, Reservoir other, Grid places, const int32_t* classes,
                   double earlier) except -1:
        """`earlier` rows came before the other's first."""
        cdef Example example, twin
        cdef Py_ssize_t i
        for i in range(other.offered.rows):
            self.offered.values[classes[i]] += other.offered.values[i]
        for example in other.examples():
            twin = _moved(example, [<Py_ssize_t>places.values[place_in(example.row, i)]
                                    for i in range(example.row.rows)])
            twin.c = classes[example.c]
            twin.born += earlier
            twin.key -= _ageing(self, earlier)
            self.add(twin)
            while (example := self.surplus(twin.c)) is not None:
                self.remove(example)
        return 0

    cdef dict dump(self):
        """As a few long arrays, which are quick to copy."""
        cdef Example example
        cdef list examples = self.examples()
        cdef Grid facts = Grid(len(examples), FACTS)
        cdef Py_ssize_t i
        cdef double* line
        for i, example in enumerate(examples):
            line = facts.row(i)
            line[SLOT], line[CLASS], line[LINES] = example.slot, example.c, example.row.rows
            line[WEIGHT], line[BORN], line[KEY] = example.weight, example.born, example.key
        return {"offered": self.offered.dump(), "slots": len(self.slots), "facts": facts.dump(),
                "rows": b"".join([example.row.dump() for example in examples]),
                "kept": [list(example.kept) for example in examples]}

    cdef int load(self, dict state, Py_ssize_t n_features) except -1:
        cdef Grid row, facts = Grid(0, FACTS)
        cdef Py_ssize_t i, start, stop = 0
        cdef const double* line
        self.offered.load(state["offered"], len(self.heaps))
        self.offered.require_within(0, 2.0**61)
        facts.load(state["facts"], len(state["kept"]))
        require(facts.rows <= self.capacity and state["slots"] <= self.capacity + 1,
                "the reservoir has the wrong size")
        for i, kept in enumerate(state["kept"]):
            line = facts.row(i)
            require(len(self.slots) <= line[SLOT] < state["slots"]
                    and 0 <= line[LINES] <= n_features and 0 <= line[CLASS] < len(self.heaps)
                    and 0 < line[WEIGHT] <= 1e31 and 0 <= line[BORN] < 2.0**62
                    and line[KEY] > -1e90, "a kept row is malformed")
            start, stop = stop, stop + <Py_ssize_t>line[LINES] * 2 * sizeof(double)
            row = stored_row(state["rows"][start:stop], n_features)
            require(row.rows == line[LINES] and len(kept) in (0, row.rows), "a kept row is cut")
            self.slots += [None] * (<Py_ssize_t>line[SLOT] - len(self.slots))
            self.add(new_example(
                row, tuple(kept), <int32_t>line[CLASS], line[WEIGHT], line[BORN], line[KEY]))
        self.slots += [None] * (state["slots"] - len(self.slots))
        self.vacant = [slot for slot, example in enumerate(self.slots) if example is None]
        return 0


cdef inline bint _leaves_before(PyObject* a, PyObject* b) noexcept:
    return (<Example>a).key > (<Example>b).key or (
        (<Example>a).key == (<Example>b).key and (<Example>a).slot < (<Example>b).slot)


cdef void _sift(list heap, Py_ssize_t i) noexcept:
    """Move the item at i up or down to its place. `heapq` would compare through Python."""
    cdef PyObject** items = PySequence_Fast_ITEMS(heap)
    cdef PyObject* item = items[i]
    cdef Py_ssize_t child, size = len(heap)
    while i and _leaves_before(item, items[(i - 1) // 2]):
        items[i], i = items[(i - 1) // 2], (i - 1) // 2
    while 2 * i + 1 < size:
        child = 2 * i + 1
        child += child + 1 < size and _leaves_before(items[child + 1], items[child])
        if not _leaves_before(items[child], item):
            break
        items[i], i = items[child], child
    items[i] = item


cdef inline double _ageing(Reservoir reservoir, double rows) noexcept:
    return rows * M_LN2 / reservoir.half_life if reservoir.half_life else 0


cdef inline bint _is_over(Reservoir reservoir, Py_ssize_t more, Py_ssize_t size) noexcept:
    return reservoir.count + more > reservoir.capacity or (
        reservoir.size + size > RESERVOIR_BYTES and reservoir.count + more > FEWEST_KEPT)


cdef Py_ssize_t _fullest(Reservoir reservoir, Py_ssize_t c, Py_ssize_t more) except -1:
    """The class with most examples once c has `more`; c itself on a tie."""
    cdef Py_ssize_t k, most = len(<list>reservoir.heaps[c]) + more
    for k in range(len(reservoir.heaps)):
        if len(<list>reservoir.heaps[k]) > most:
            c, most = k, len(<list>reservoir.heaps[k])
    return c


cdef Example _moved(Example example, list places):
    """A copy with each line at a new place, or without it if that is None."""
    cdef Py_ssize_t i, line
    cdef list lines = sorted([(place, i) for i, place in enumerate(places) if place is not None])
    cdef Grid row = Grid(len(lines), 2)
    for i, (place, line) in enumerate(lines):
        row.row(i)[PLACE], row.row(i)[VALUE] = place, value_in(example.row, line)
    kept = tuple([example.kept[line] for _, line in lines]) if example.kept else ()
    return new_example(row, kept, example.c, example.weight, example.born, example.key)
