"""How the lessons come, and so whether the correction may answer.

The base answers unless the correction has earned its place, which it can only while each answer is
followed by a label. The count of queries is the one trace that predicting leaves, and it acts only
at the next lesson.
"""
cimport cython

from .arrays import Field, allocate, counter

cdef extern from *:
    const double RENT "0.002"         # nats that each row costs the correction
    const double RUN_CREDIT "3.0"     # the most that one run of a label earns
    const int SHORT_RUN "12"          # rows
    const int LONG_RUN "12"           # rows of excess
    const double RULED_OUT "2.0"      # nats
    const double ENOUGH_CREDIT "10.0"
    const double AMPLE_CREDIT "40.0"
    const double MOST_CREDIT "60.0"
    const double RESERVE "16.0"       # nats that it may lose, before it rests
    const int REST "4096"             # for this many lessons, unless the base is surprised
    const double TRIAL_RESERVE "3.0"  # that it may lose in each later trial


@cython.final
cdef class Selector:
    STATE = {
        "queries": counter(private=True),
        "last_query": Field((), "<u8", private=True),
        "query_rate": Field(),
        "paired": Field((), "?", 0, 1),
        "last_lesson": Field((), "<u8", private=True),
        "last_weight": Field(),
        "lessons": counter(),
        "grace": counter(2 * REST),
        "credit": Field(high=MOST_CREDIT),
        "losses": Field(high=RESERVE),
        "run_class": Field((), "<i4", -1, "class"),
        "run_length": counter(),
        "run_excess": counter(),
        "short_runs": Field(("class",)),
        "contrary_class": Field((), "<i4", -1, "class"),
        "contrary": counter(),
        "run_gain": Field(low=-1e6),
        "rest": counter(REST),
        "recent_loss": Field(low=-1),
        "lasting_loss": Field(low=-1),
        "mistakes": Field(),
    }

    def __init__(self, dict sizes):
        allocate(self, sizes)

    cdef void count_query(self, uint64_t fingerprint) noexcept:
        """Asking twice about a row, as for its label and its probabilities, is one query."""
        self.queries += not self.queries or fingerprint != self.last_query
        self.last_query = fingerprint

    cdef void await_label(self, Py_ssize_t delay) noexcept:
        """A consumer knows outright when labels have stopped, and need not wait for a lesson."""
        self.paired &= self.queries <= 16 + delay

    cdef void count_lesson(self, uint64_t fingerprint, int32_t c, double w, double loss,
                           bint mistaken, Py_ssize_t delay) noexcept:
        """Late labels come unevenly, and are averaged for longer.

        A row that comes again at once with another weight is a further part of one soft label.
        """
        self.lessons += 1
        _approach(&self.query_rate, min(self.queries, 16), 6 + min(delay, 58))
        _approach(&self.mistakes, mistaken, 12)
        _approach(&self.recent_loss, min(loss, 4), min(self.lessons, 32))
        _approach(&self.lasting_loss, min(loss, 4), min(self.lessons, 1024))
        self.contrary = (1 + self.contrary * (c == self.contrary_class)) * (loss > RULED_OUT)
        self.contrary_class = c
        self.paired = (delay > 0 or 1 <= self.queries <= 2) and (
            fingerprint != self.last_lesson or w == self.last_weight)
        self.queries, self.last_query, self.last_lesson, self.last_weight = 0, 0, fingerprint, w
        self.rest = 0 if self.is_surprised() else max(self.rest - 1, 0)

    cdef void account(self, int32_t c, double gain, bint mixed) noexcept:
        """With the correction's gain in log loss. A run pays only when it has ended."""
        if c != self.run_class:
            _end_run(self)
            self.run_class, self.run_length, self.run_excess, self.run_gain = c, 0, 0, 0
        self.run_length += 1
        self.run_excess += not mixed
        self.run_gain = max(self.run_gain + gain - RENT, -1e6)
        self.grace = 2 * REST if self.credit > ENOUGH_CREDIT else max(self.grace - 1, 0)
        if self.losses >= RESERVE:
            self.losses = RESERVE - TRIAL_RESERVE
            self.rest = REST * (self.credit == 0 == self.grace)

    cdef bint is_in_step(self) noexcept:
        """Whether there is about one lesson to an answer."""
        return self.paired and 0.5 <= self.query_rate <= 2

    cdef bint is_on_trial(self) noexcept:
        return self.rest == 0 and self.is_in_step()

    cdef bint has_earned(self) noexcept:
        """A run that its class has no precedent for may be a burst, and needs ample credit."""
        cdef bint is_burst = self.run_excess > 0 and not _has_precedent(self)
        return self.credit > (AMPLE_CREDIT if is_burst else ENOUGH_CREDIT) and self.is_in_step()

    cdef bint is_surprised(self) noexcept:
        return self.recent_loss > 1.25 * self.lasting_loss + 0.25

    cdef double calm(self) noexcept:
        """Below 1 while the loss is higher than usual: a few bad labels must not turn the base."""
        return min((1.25 * self.lasting_loss + 0.05) / max(self.recent_loss, 0.01), 1)

    cdef bint gets_only_mistakes(self) noexcept:
        """Whether few answers are labelled, and nearly all of those were wrong."""
        return self.query_rate > 2 and self.mistakes > 0.8


cdef inline bint _has_precedent(Selector self) noexcept:
    """Natural runs are of all lengths. In shuffled rows all are short, and in sorted files none."""
    return self.run_class >= 0 and 0.1 < self.short_runs[self.run_class] < 0.9


cdef void _end_run(Selector self) noexcept:
    cdef double pay = min(self.run_gain, RUN_CREDIT)
    if self.run_class < 0:
        return
    if self.run_excess > LONG_RUN and not _has_precedent(self):
        pay, self.short_runs[self.run_class] = -2 * RUN_CREDIT, 0
    _approach(&self.short_runs[self.run_class], self.run_length <= SHORT_RUN, 4)
    self.credit = min(max(self.credit + pay, 0), MOST_CREDIT)
    self.losses = min(max(self.losses - pay, 0), RESERVE)


cdef inline void _approach(double* mean, double value, double rows) noexcept:
    mean[0] += (value - mean[0]) / rows
    mean[0] *= mean[0] > 1e-30
