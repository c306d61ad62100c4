"""Loops over many rows. Each row takes the same steps as in the `_one` methods."""
cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.mem cimport PyMem_Free
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from ..engine.classes cimport Classes
from ..engine.engine cimport Engine
from ..likelihoods.likelihood cimport Scores
from ..support.memory cimport resized
from ..engine.posterior cimport decided, likeliest, to_odds, to_shares
from .rows cimport Array, Rows, about_row
from .columnwise cimport Columnwise, Targets, find_columnwise
from ..support.values cimport check_weight

from array import array
from time import monotonic

cdef Py_ssize_t BREATH = 1023  # a mask: after this many rows, other threads may get a turn
cdef Py_ssize_t BLOCK = 2048   # scores computed at a time, to stay in the cache

cdef enum:
    RECENT = 64


cdef class Pacer:
    """Lets other threads run during a long batch. The model stays locked."""

    cdef double last

    def __cinit__(self):
        self.last = monotonic()

    cdef int breathe(self, bint interruptible) except -1:
        if interruptible:
            PyErr_CheckSignals()
        if monotonic() - self.last > 0.02:
            with nogil:
                pass
            self.last = monotonic()
        return 0


cdef class Labels:
    """A batch's labels, as codes into a list, and where the model has each of them."""

    cdef tuple labels
    cdef Py_ssize_t n_labels
    cdef Array codes
    cdef object indexes    # by code: the class index, or -1 if it must be looked up
    cdef int32_t* index_of

    def __cinit__(self, labels, codes, Py_ssize_t size):
        self.labels = tuple(labels)
        self.n_labels = len(self.labels)
        self.codes = Array(codes, "il", sizeof(int32_t))
        if self.codes.size != size:
            raise ValueError(f"there are {size} rows but {self.codes.size} labels")
        self.indexes = bytearray(b"\xff" * (sizeof(int32_t) * len(self.labels)))
        self.index_of = <int32_t*><char*>self.indexes

    cdef inline int32_t code(self, Py_ssize_t i) except -1:
        cdef int32_t code = (<int32_t*>self.codes.at(i))[0]
        if not 0 <= code < self.n_labels:
            raise ValueError("the label is missing")
        return code

    cdef inline int32_t index(self, Engine engine, int32_t code) except -2:
        """The class of a code, or -1. Ageing can move classes, so a remembered one is checked."""
        cdef int32_t c = self.index_of[code]
        if c < 0 or engine.context.clock.half_life and not (
                c < engine.context.n_classes and engine.classes.labels[c] is self.labels[code]):
            c = self.index_of[code] = engine.classes.find(self.labels[code])
        return c


def encode(list values not None, codes):
    """Return the distinct labels in the order first seen, and fill `codes` with their places."""
    cdef Array places = Array(codes, "il", sizeof(int32_t))
    cdef dict seen = {}
    cdef Py_ssize_t i = 0
    cdef size_t slot
    cdef list recent = [seen] * RECENT  # by address, as labels tend to be a few objects
    cdef int32_t[RECENT] recent_places
    try:
        for i, label in enumerate(values):
            if i == places.size:
                break
            slot = <size_t><void*>label // 16 % RECENT
            if recent[slot] is not label:
                recent[slot], recent_places[slot] = label, seen.setdefault(label, len(seen))
            (<int32_t*>places.at(i))[0] = recent_places[slot]
    except TypeError as error:
        raise TypeError(f"row {i}: the label is not hashable") from error
    return list(seen)


def learn(Engine engine not None, Rows rows not None, labels, codes, weights=None):
    """Check every row, then learn them all."""
    cdef Labels targets = Labels(labels, codes, rows.size)
    cdef Array w = None if weights is None else Array(weights, "d", sizeof(double))
    cdef Pacer pacer = Pacer()
    cdef Py_ssize_t i, new_classes = 0
    cdef int32_t code
    cdef Columnwise bulk
    engine.begin_lesson()
    if w is not None and w.size != rows.size:
        raise ValueError(f"there are {rows.size} rows but {w.size} weights")
    _expected = engine._expect(rows)
    with engine.lock:
        engine.features.begin()
        if _check_targets(engine, targets, w, &new_classes):
            bulk = find_columnwise(
                engine.features, rows, engine.context.n_classes + len(targets.labels), True)
            if bulk is not None and _learn_at_once(engine, bulk, targets, w):
                return
        _check_rows(engine, rows, new_classes, pacer)
        engine.features.begin()
        rows.restart()
        for i in range(rows.size):
            if i & BREATH == BREATH:
                pacer.breathe(False)
            code = targets.code(i)
            rows.read(engine.features, i, True)
            engine.learn_held(targets.labels[code], targets.index(engine, code), _weight(w, i))


cdef inline double _weight(Array w, Py_ssize_t i) except -1:
    if w is None:
        return 1
    check_weight((<double*>w.at(i))[0])
    return (<double*>w.at(i))[0]


cdef bint _check_targets(Engine engine, Labels targets, Array w, Py_ssize_t* new) except -1:
    """Refuse a bad label or weight, and count the new classes. True if no weight is zero."""
    cdef Py_ssize_t i = 0, zeros = 0
    cdef int32_t code
    cdef bytearray flags = bytearray(len(targets.labels))
    cdef char* checked = flags
    try:
        for i in range(targets.codes.size):
            zeros += _weight(w, i) == 0
            code = targets.code(i)
            if not checked[code]:
                checked[code] = True
                if targets.index(engine, code) < 0:
                    engine.classes.check_new(targets.labels[code], new[0])
                    new[0] += 1
    except (TypeError, ValueError) as error:
        raise about_row(i, error) from error.__cause__
    return zeros == 0


cdef int _check_rows(Engine engine, Rows rows, Py_ssize_t new_classes, Pacer pacer) except -1:
    cdef Py_ssize_t i = 0
    rows.restart()
    try:
        for i in range(rows.size):
            if i & BREATH == BREATH:
                pacer.breathe(True)
            rows.read(engine.features, i, True)
            engine.check_growth(new_classes)
    except (TypeError, ValueError) as error:
        raise about_row(i, error) from error.__cause__
    return 0


cdef bint _learn_at_once(Engine engine, Columnwise bulk, Labels labels, Array w) except -1:
    """False, with nothing learned, if the batch has a value that needs a closer look."""
    cdef Py_ssize_t i, size = labels.codes.size
    cdef int32_t c
    cdef Classes classes = engine.classes
    cdef int32_t* codes = <int32_t*>resized(NULL, size, sizeof(int32_t))
    cdef Targets targets = Targets(codes, labels.n_labels, labels.index_of)
    try:
        for i in range(size):
            codes[i] = labels.code(i)
        if not bulk.summarise(&targets, w):
            return False
        for i in range(size):
            c = labels.index_of[codes[i]]
            if c < 0:
                if labels.index(engine, codes[i]) < 0:
                    labels.index_of[codes[i]] = classes.add(labels.labels[codes[i]])
                c = labels.index_of[codes[i]]
            classes.weights[c] += _weight(w, i)
        bulk.learn(&targets, w)
    finally:
        PyMem_Free(codes)
    return True


def predict(Engine engine not None, Rows rows not None, allocate, bint probabilities,
            bint normalised):
    """Return the labels, the probabilities row after row, and each row's predicted class.

    `allocate(count, type)` makes a contiguous array of zeros. Unless `normalised`, the scores
    stand in for the probabilities, and the class is the likeliest.
    """
    cdef Py_ssize_t i, start, stop, n, block_rows
    cdef Array chances, best
    cdef Scores block, priors, totals
    cdef double[:, ::1] whole
    cdef Columnwise bulk
    cdef Pacer pacer = Pacer()
    _expected = engine._expect(rows)
    with engine.lock:
        n = engine.context.n_classes
        results = allocate(rows.size * n * probabilities, "d"), allocate(rows.size, "i")
        chances = Array(results[0], "d", sizeof(double))
        best = Array(results[1], "il", sizeof(int32_t))
        engine.features.begin()
        rows.restart()
        whole = engine._score_batch(rows)
        bulk = find_columnwise(engine.features, rows, n, False) if n else None
        block_rows = min(rows.size, BLOCK // (n + 1)) + 1
        block, totals = Scores(block_rows * n), Scores(block_rows)
        priors = Scores(0 if bulk is None else block.size)
        if bulk is not None:
            engine.classes.log_priors(priors.values)
            for i in range(n, priors.size):
                priors.values[i] = priors.values[i - n]
        start = 0
        while start < rows.size:
            stop = min(start + block_rows, rows.size)
            memcpy(block.values, priors.values, priors.size * sizeof(double))
            if whole is not None:
                memcpy(block.values, &whole[start, 0], (stop - start) * n * sizeof(double))
            elif bulk is None or not bulk.score(start, stop, block.values):
                _score_rows(engine, rows, start, stop, block.values)
            _decide(engine.classes, block.values, stop - start, <int32_t*>best.at(start), totals,
                    normalised and (probabilities or engine.classes.positive is not None))
            if probabilities and n:
                memcpy(chances.at(start * n), block.values, (stop - start) * n * sizeof(double))
            pacer.breathe(True)
            start = stop
        return list(engine.classes.labels), *results


cdef int _decide(Classes classes, double* scores, Py_ssize_t size, int32_t* best, Scores totals,
                 bint normalised) except -1:
    """Each step is taken for all the rows, so that it never waits for the step before."""
    cdef Py_ssize_t i, n = classes.context.n_classes
    for i in range(size):
        best[i] = likeliest(classes, scores + i * n) if n else -1
    if n and normalised:
        for i in range(size):
            totals.values[i] = to_odds(scores + i * n, n)
        for i in range(size):
            to_shares(scores + i * n, n, totals.values[i])
        for i in range(size if classes.positive is not None else 0):
            best[i] = decided(classes, scores + i * n, best[i])
    return 0


cdef int _score_rows(Engine engine, Rows rows, Py_ssize_t start, Py_ssize_t stop,
                     double* scores) except -1:
    cdef Py_ssize_t i = start, n = engine.context.n_classes
    try:
        for i in range(start, stop):
            rows.read(engine.features, i, False)
            if n:
                engine.score_row(scores + (i - start) * n)
    except (TypeError, ValueError) as error:
        raise about_row(i, error) from error.__cause__
    return 0


@cython.final
cdef class Lessons:
    """Labelled rows that are learned one at a time, so that a bad one costs only itself."""

    cdef Rows rows
    cdef Labels targets
    cdef Array weights
    cdef int32_t code, c  # of the row held

    def __cinit__(self, Rows rows not None, labels, codes, weights):
        self.rows, self.targets = rows, Labels(labels, codes, rows.size)
        self.weights = None if weights is None else Array(weights, "d", sizeof(double))
        if weights is not None and self.weights.size != rows.size:
            raise ValueError(f"there are {rows.size} rows but {self.weights.size} weights")
        rows.restart()

    cdef int read(self, Engine engine, Py_ssize_t i) except -1:
        _weight(self.weights, i)
        self.code = self.targets.code(i)
        self.c = self.targets.index(engine, self.code)
        if self.c < 0:
            engine.classes.check_new(self.targets.labels[self.code], 0)
        engine.features.begin()
        self.rows.read(engine.features, i, True)
        return engine.check_growth(self.c < 0)

    cdef bint learn(self, Engine engine, Py_ssize_t i) except -1:
        """After `read`. True if the classes may have changed places."""
        engine.learn_held(self.targets.labels[self.code], self.c, _weight(self.weights, i))
        return self.c < 0 or engine.context.clock.half_life and (
            self.targets.index(engine, self.code) != self.c)


@cython.final
cdef class Late:
    """Labels in the order of their arrival: each is of the row `rows[k]` in `parts[which[k]]`.

    `ends[i]` of them arrive before row i of the batch, which is the last part. `errors` collects
    the refusals.
    """

    cdef list parts
    cdef const int64_t[::1] which, rows, ends
    cdef Py_ssize_t done
    cdef set left_out  # of the batch's rows
    cdef readonly list errors

    def __cinit__(self, list parts not None, which, rows, ends):
        self.parts, self.which, self.rows, self.ends = parts, which, rows, ends
        self.left_out, self.errors = set(), []

    cdef bint learn_before(self, Engine engine, Py_ssize_t position) except -1:
        """As `Lessons.learn`. Past the last position, all that are left."""
        cdef Lessons part
        cdef Py_ssize_t i, end = min(len(self.which), len(self.rows))
        cdef bint moved = False
        while self.done < (min(self.ends[position], end) if position < len(self.ends) else end):
            if not 0 <= self.which[self.done] < len(self.parts):
                raise IndexError("a late label is of no batch")
            part, i = <Lessons?>self.parts[self.which[self.done]], self.rows[self.done]
            self.done += 1
            if not 0 <= i < part.rows.size:
                raise IndexError("a late label is of no row")
            if self.left_out and part is self.parts[len(self.parts) - 1] and i in self.left_out:
                continue
            try:
                part.read(engine, i)
            except (TypeError, ValueError) as error:
                self.errors.append(error)
            else:
                moved |= part.learn(engine, i)
        return moved


def prequential(Engine engine not None, Rows rows not None, labels, codes, allocate,
                weights=None, Late late=None):
    """Predict each row, then learn it, or else the `late` labels that precede the next.

    Classes are given by their place in `labels`. Return the probabilities row after row, the
    predictions, and the refused rows with their errors.
    """
    cdef Lessons lessons = Lessons(rows, labels, codes, weights)
    cdef Py_ssize_t i, width = lessons.targets.n_labels
    cdef int32_t top
    cdef bint stale = True
    cdef list refused = []
    cdef dict code_by_label = {label: code for code, label in enumerate(lessons.targets.labels)}
    results = allocate(rows.size * width, "d"), allocate(rows.size, "i")
    cdef Array chances = Array(results[0], "d", sizeof(double))
    cdef Array best = Array(results[1], "il", sizeof(int32_t))
    cdef Array code_of = None
    engine.begin_lesson()
    _expected = engine._expect(rows)
    with engine.lock:
        for i in range(rows.size):
            (<int32_t*>best.at(i))[0] = -1
            if late is not None:
                stale |= late.learn_before(engine, i)
            if stale or code_of.size != engine.context.n_classes:
                places = array("i", [code_by_label[label] for label in engine.classes.labels])
                stale, code_of = False, Array(places, "il", sizeof(int32_t))
            try:
                if late is None:
                    lessons.read(engine, i)
                else:
                    engine.features.begin()
                    rows.read(engine.features, i, False)
            except (TypeError, ValueError) as error:
                refused.append((i, error))
                if late is not None:
                    late.left_out.add(i)
                continue
            top = engine.predict_new_row()
            if top >= 0:
                engine.normalise()
                top = decided(engine.classes, engine.scores.values, top)
                (<int32_t*>best.at(i))[0] = (<int32_t*>code_of.at(top))[0]
                for top in range(code_of.size):
                    (<double*>chances.at(i * width + (<int32_t*>code_of.at(top))[0]))[0] = (
                        engine.scores.values[top])
            if late is None:
                stale = lessons.learn(engine, i)
        if late is not None:
            late.learn_before(engine, rows.size)
    return *results, refused
