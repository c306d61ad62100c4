"""Every known token as present or absent, with p = (n_tc + alpha) / (n_c + 2 alpha)."""
from cpython.mem cimport PyMem_Free
from libc.math cimport INFINITY, M_LN2, log, log1p
from libc.stdint cimport int32_t
from libc.string cimport memset

from .absence cimport Absence, clear_absence, follow_rows, log_absence, rows_without, tally
from ..tokens.bag cimport Token
from ..engine.context cimport Context
from ..tokens.keys cimport key_value
from .likelihood cimport Likelihood, Scores
from ..support.memory cimport extended
from ..tokens.postings cimport Posting, Postings, count_in, items_of
from ..engine.removal cimport Removal, clearly_above, left_after
from ..tokens.table cimport CountTable
from .token_likelihood cimport Smoothing, TokenLikelihood
from ..support.values cimport array_bytes, check_number, require, stored_weights

ABSENT = "(absent tokens)"


cdef struct ClassRows:
    double rows  # n_c
    Absence absence
    # The last result of log_absence, valid for this alpha; a negative alpha marks none.
    double alpha
    double log_absent
    double certain


cdef class PresenceTable(CountTable):
    """A count table that keeps each class's rows and absence sums in step with its counts."""

    cdef ClassRows* classes

    def __dealloc__(self):
        cdef Py_ssize_t c
        for c in range(self.n_classes):
            PyMem_Free(self.classes[c].absence.bins)
        PyMem_Free(self.classes)

    cdef int cover(self, Py_ssize_t n_classes) except -1:
        if n_classes > self.n_classes:
            self.classes = <ClassRows*>extended(
                self.classes, self.n_classes, n_classes, sizeof(ClassRows))
        return CountTable.cover(self, n_classes)

    cdef int set_rows(self, int32_t c, double rows) except -1:
        self.classes[c].rows = rows
        self.classes[c].alpha = -1
        if not follow_rows(&self.classes[c].absence, rows):
            self.recount()
        return 0

    cdef int count_changed(self, int32_t c, double old, double new) except -1:
        self.classes[c].alpha = -1
        tally(&self.classes[c].absence, old, -1)
        return tally(&self.classes[c].absence, new, 1)

    cdef int recount(self) except -1:
        cdef int32_t c, i, id
        cdef Posting* items
        for c in range(self.n_classes):
            clear_absence(&self.classes[c].absence, self.classes[c].rows)
            self.classes[c].alpha = -1
        for id in range(self.vocabulary.size):
            items = items_of(&self.postings[id])
            for i in range(self.postings[id].size):
                tally(&self.classes[items[i].c].absence, items[i].count, 1)
        return CountTable.recount(self)


cdef class Bernoulli(TokenLikelihood):
    cdef PresenceTable presence  # the same object as `table`

    def __cinit__(self, Context context):
        self.table = self.presence = PresenceTable(context.max_vocabulary)

    cdef bint admits(self, double count) except -1:
        if count == count:
            check_number(count)
        return count < 0 or count > 0

    cdef int finish(self) except -1:
        cdef Py_ssize_t i
        self.bag.fold()
        for i in range(self.bag.size):
            self.bag.tokens[i].count = self.bag.tokens[i].count > self.context.threshold
        self.bag.drop_zeros()
        return TokenLikelihood.finish(self)

    cdef int prepare(self, Smoothing* smoothing) except -1:
        TokenLikelihood.prepare(self, smoothing)
        smoothing.size = self.table.vocabulary.size
        smoothing.score_unseen = self.is_fixed()
        if self.is_fixed():
            smoothing.size = self.context.fixed.size
        return 0

    cdef int score_tokens(self, const Token* tokens, Py_ssize_t n, const Smoothing* smoothing,
                          double* scores) except -1:
        """Start from all V tokens absent, then turn each present token's 1 - p into p."""
        cdef Py_ssize_t i, j, c, n_classes = self.context.n_classes
        cdef Postings* postings
        cdef Posting* items
        cdef ClassRows* state
        cdef double without, present = 0, alpha = smoothing.alpha
        cdef double* matched = self.scratch.values
        cdef double* certain_present = matched + n_classes
        memset(matched, 0, 2 * n_classes * sizeof(double))
        for i in range(n):
            present += tokens[i].id >= 0 or smoothing.score_unseen
            if tokens[i].id < 0:
                continue
            postings = &self.table.postings[tokens[i].id]
            items = items_of(postings)
            for j in range(postings.size):
                c = items[j].c
                matched[c] += 1
                without = rows_without(self.presence.classes[c].rows, items[j].count) + alpha
                if without:
                    scores[c] += log(items[j].count + alpha) - log(without)
                else:
                    certain_present[c] += 1
        for c in range(n_classes):
            state = &self.presence.classes[c]
            if state.rows == 0:  # p is 1/2, however small alpha gets
                scores[c] -= smoothing.size * M_LN2
                continue
            if state.alpha != alpha:
                state.log_absent = log_absence(&state.absence, state.rows, alpha, &state.certain)
                state.alpha = alpha
            scores[c] += state.log_absent + smoothing.size * log1p(
                -alpha / (state.rows + 2 * alpha))
            if matched[c] < present:
                scores[c] += (present - matched[c]) * (log(alpha) - log(state.rows + alpha))
            if certain_present[c] < state.certain:
                scores[c] = -INFINITY
        return 0

    cdef list explain(self, object value):
        """One part per token held, and one for all the absent ones."""
        cdef Smoothing smoothing
        cdef Py_ssize_t i, c, id, n_classes = self.context.n_classes
        cdef Scores scores, absent = Scores(n_classes)
        cdef list parts = []
        cdef set present = set()
        self.prepare(&smoothing)
        cdef double never_counted = smoothing.size - self.table.vocabulary.size
        for i in range(self.bag.size):
            id = self.bag.tokens[i].id
            scores = Scores(n_classes)
            if id >= 0 or smoothing.score_unseen:
                self.add_chances(id, True, 1, smoothing.alpha, scores.values)
                never_counted -= id < 0
                present.add(id)
            parts.append((key_value(self.bag.tokens[i].key), scores.to_list()))
        self.score_tokens(self.bag.tokens, self.bag.size, &smoothing, absent.values)
        if smoothing.alpha > 0:  # The rest is finite, so it is a difference.
            for c in range(n_classes):
                absent.values[c] -= sum([part[1][c] for part in parts])
        else:
            absent = Scores(n_classes)
            for id in range(self.table.vocabulary.size):
                if id not in present:
                    self.add_chances(id, False, 1, 0, absent.values)
            self.add_chances(-1, False, never_counted, 0, absent.values)
        return [*parts, (ABSENT, absent.to_list())]

    cdef void add_chances(self, int32_t id, bint present, double times, double alpha,
                          double* scores) noexcept:
        cdef int32_t c
        cdef double rows, count
        for c in range(self.context.n_classes):
            rows = self.presence.classes[c].rows
            count = count_in(&self.table.postings[id], c) if id >= 0 else 0
            if not present:
                count = rows_without(rows, count)
            scores[c] += times * (log(count + alpha) - log(rows + 2 * alpha) if rows else -M_LN2)

    cdef int learn(self, int32_t c, double w) except -1:
        self.table.cover(c + 1)
        self.presence.set_rows(c, self.mass(c) + w)
        return self.table.learn(self.bag, c, w)

    cdef int check_unlearn(self, int32_t c, const Removal* removal) except -1:
        if clearly_above(removal, removal.weight, self.mass(c)):
            raise ValueError("it was not learned that often in this class")
        self.table.check_unlearn(self.bag, c, removal)
        if not self.table.limit and self.mass(c):
            self.check_absences(c, removal)
        return 0

    cdef int check_absences(self, int32_t c, const Removal* removal) except -1:
        """Refuse a row that lacks a token which every row of the class had."""
        cdef Absence* absence = &self.presence.classes[c].absence
        cdef double count, too_common = 0, rows = self.mass(c)
        cdef Py_ssize_t i
        for i in range(absence.n_bins):
            if clearly_above(removal, removal.weight, rows - absence.bins[i].count):
                too_common += absence.bins[i].tokens
        for i in range(self.bag.size):
            if self.bag.tokens[i].id >= 0:
                count = count_in(&self.table.postings[self.bag.tokens[i].id], c)
                too_common -= count > absence.limit and clearly_above(
                    removal, removal.weight, rows - count)
        if too_common > 0:
            raise ValueError("it lacks a token that the rows of this class had")
        return 0

    cdef int unlearn(self, int32_t c, const Removal* removal) except -1:
        self.table.unlearn(self.bag, c, removal)
        cdef double rows = left_after(removal, self.mass(c), removal.weight)
        if rows == 0 and self.table.sums[c].pairs:  # left over from an inexact removal
            self.clear_class(c)
        return self.presence.set_rows(c, rows)

    cdef int clear_class(self, int32_t c) except -1:
        cdef int32_t id
        for id in reversed(range(self.table.vocabulary.size)):
            self.table.set_count(id, c, 0)
            if self.table.postings[id].size == 0:
                self.table.discard(id)
        return 0

    cdef double held_mass(self) noexcept:
        return 1

    cdef double mass(self, int32_t c) noexcept:
        return self.presence.classes[c].rows if c < self.table.n_classes else 0

    cdef double outcomes(self) noexcept:
        return 2

    cdef int rescale(self, double factor, double faded) except -1:
        cdef int32_t c
        for c in range(self.table.n_classes):
            self.presence.classes[c].rows *= factor
        self.table.rescale(factor, faded)
        for c in range(self.table.n_classes):
            if self.mass(c) < faded and self.table.sums[c].pairs == 0:
                self.presence.set_rows(c, 0)
        return 0

    cdef int drop_class(self, int32_t c) except -1:
        cdef int32_t i
        self.table.drop_class(c)
        for i in range(c, self.table.n_classes):
            self.presence.classes[i].rows = self.mass(i + 1)
        if c < self.context.n_classes - 1:
            self.table.recount()
        return 0

    cdef int merge(self, Likelihood other, const int32_t* classes, double factor) except -1:
        cdef int32_t c
        self.table.cover(self.context.n_classes)
        for c in range(other.context.n_classes):
            self.presence.classes[classes[c]].rows += factor * other.mass(c)
        return TokenLikelihood.merge(self, other, classes, factor)

    cdef dict dump(self):
        cdef Py_ssize_t c
        cdef Scores rows = Scores(self.context.n_classes)
        for c in range(rows.size):
            rows.values[c] = self.mass(c)
        return {**self.table.dump(), "rows": array_bytes(rows.values, rows.size, sizeof(double))}

    cdef int load(self, dict state) except -1:
        cdef Py_ssize_t c, n_classes = self.context.n_classes
        self.table.cover(n_classes)
        cdef double* rows = stored_weights(state["rows"], n_classes)
        for c in range(n_classes):
            self.presence.classes[c].rows = rows[c]
        PyMem_Free(rows)
        self.table.load(state, n_classes, self.context.skims)
        for c in range(n_classes):
            require(self.mass(c) or not self.table.sums[c].pairs, "a class has counts but no rows")
        return 0
