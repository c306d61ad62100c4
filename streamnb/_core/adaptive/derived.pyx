"""The features that the model makes of a column whose kind nobody has named.

A phrase is also its words, a code is also a level, and a row number is nothing. What was learned
decides, so this is done as each row is used: a batch then gives just what its rows would.
"""
cimport cython
from libc.stdint cimport int64_t

from ..likelihoods.encoded_text cimport EncodedText
from ..likelihoods.likelihood cimport Likelihood, NumberLikelihood
from ..likelihoods.phrase cimport COMMON, Phrase
from ..likelihoods.text_views cimport TextViews
from ..likelihoods.token_likelihood cimport TokenLikelihood
from ..support.values cimport shown
from ..tokens.bag cimport Bag
from ..tokens.keys cimport key_value
from ..tokens.postings cimport Posting, count_in, items_of, sum_of
from ..tokens.scanner cimport Scanner
from ..tokens.table cimport CountTable
from .constants cimport MISSING
from .sample cimport Sample

import numpy as np

from ..likelihoods.phrase import WORDS
from .whole_numbers import CODE, are_codes, count_up, is_id_name

cdef int64_t COUNTED_ROWS = 16      # in which a row number shows
cdef int64_t TRIAL_ROWS = 2000      # and in which it must not begin again
cdef int64_t FIRST_REVIEW = 256     # rows
cdef int64_t LONGEST_GAP = 16384    # between the reviews of a column
cdef Py_ssize_t FEW_LEVELS = 32
cdef Py_ssize_t MOST_LEVELS = 256   # whose words are learned in retrospect
UNNAMED = 0, "column_1", "", "Unnamed: 0"  # a first column, in arrays, files and frames


@cython.final
cdef class Derived:
    def __cinit__(self, Features features not None, dict columns not None):
        self.features, self.columns = features, columns
        self.sources, self.codes, self.row_numbers = {}, {}, {}

    cdef int link(self) except -1:
        """After features have been loaded or merged."""
        cdef Likelihood feature, other
        self.sources, self.codes = {}, {}
        for feature in self.features.known:
            other = self.features.by_name.get(f"{feature.name}{CODE if feature.numeric else WORDS}")
            if feature.numeric and type(other) is Phrase:
                self.codes[feature.name], self.sources[other] = other, feature
            elif type(feature) is Phrase and isinstance(other, TextViews):
                (<Phrase>feature).words, (<Phrase>feature).has_learned = other, True
                self.sources[other] = feature
        return 0

    cdef int prune(self) except -1:
        """After features may have been dropped."""
        cdef Likelihood feature, source
        if all([feature.known and source.known for feature, source in self.sources.items()]):
            return 0
        return self.link()

    cdef int welcome(self, list newcomers) except -1:
        """A number that had faded finds its codes again, as it would after loading."""
        cdef Likelihood feature
        for feature in newcomers:
            if feature.numeric and f"{feature.name}{CODE}" in self.features.by_name:
                return self.link()
        return 0

    cdef list admit_words(self):
        """Before a lesson. Return the features that its first phrases add, or None."""
        cdef Py_ssize_t i
        cdef Phrase phrase
        if not _has_words(self.features):
            return None
        cdef list new = []
        for i in range(self.features.row_size):
            if type(<object>self.features.row[i]) is not Phrase:
                continue
            phrase = <Phrase>self.features.row[i]
            if phrase.text is not None and not phrase.has_learned and _has_room(
                    self.features, phrase.words.name):
                _learn_levels(phrase)
                phrase.has_learned, self.sources[phrase.words] = True, phrase
                self.features.add(phrase.words)
                new.append(phrase.words.name)
            elif phrase.only_words and phrase.table.vocabulary.size and phrase.is_text():
                phrase.table.rescale(0, 1)  # Its first short texts were no levels after all.
        return [self.features.by_name[name] for name in sorted(new)]

    cdef int hold(self, Use use, int32_t c, const Removal* removal) except -1:
        """Make the row held what the model uses. Doing so again changes nothing."""
        cdef Features features = self.features
        cdef Py_ssize_t i
        cdef Likelihood feature
        for i in range(features.row_size if removal != NULL and use != TRAIN else 0):
            if type(<object>features.row[i]) is Phrase:
                (<Phrase>features.row[i]).recall_words()
        if not (self.codes or self.row_numbers or _has_words(features)):
            return 0
        cdef list read = []
        for i in range(features.row_size):
            feature = <Likelihood>features.row[i]
            if not feature.numeric:
                feature = self.sources.get(feature, feature)
            if not read or read[len(read) - 1] is not feature:
                read.append(feature)
        features.row_size = 0
        for feature in read:
            if type(feature) is Phrase and (<Phrase>feature).text is not None:
                _hold_phrase(self, <Phrase>feature, use, c, removal)
            elif not (self.row_numbers and feature.name in self.row_numbers):
                features.hold(feature)
                if feature.numeric and (code := self.codes.get(feature.name)) is not None:
                    _read_code(code, (<NumberLikelihood>feature).x)
                    if _has_learned(code, c, removal):
                        features.hold(code)
        return 0

    cdef object review(self, Statistics statistics, list dense):
        """After a lesson, look at a column whose turn it is. Return a feature that this adds."""
        cdef Sample sample = statistics.sample
        cdef int64_t gap = FIRST_REVIEW
        cdef Py_ssize_t slot, place, columns = min(len(dense), sample.codes.shape[0])
        for place in range(columns if sample.time == COUNTED_ROWS else 0):
            _check_row_numbers(self, dense[place], sample, place)
        for name, last in list(self.row_numbers.items()) if sample.time < TRIAL_ROWS else ():
            feature = self.features.by_name.get(name)
            if sample.time > COUNTED_ROWS and isinstance(feature, NumberLikelihood) and (
                    (<NumberLikelihood>feature).x < last):  # Ids that come in turn, and recur.
                del self.row_numbers[name]
        while gap < LONGEST_GAP and 2 * gap <= sample.time:
            gap *= 2
        place = sample.time % gap
        if sample.time < FIRST_REVIEW or place >= columns or statistics.book.sizes[place] < 16:
            return None
        cdef Likelihood number = dense[place]
        name = f"{number.name}{CODE}"
        if not _is_open_number(self, number) or not _has_room(self.features, name):
            return None
        slots = _slots(sample, place)
        rows = sample.repeated(slots)
        if not len(rows) or not are_codes(
                np.asarray(sample.values)[place, rows], np.asarray(sample.codes)[place, rows],
                np.asarray(sample.classes)[rows], is_id_name(number.name)):
            return None
        cdef TokenLikelihood code = self.features.make(name, "categorical")
        for slot in slots.tolist():
            _read_code(code, sample.values[place, slot])
            code.learn(sample.classes[slot], sample.weight(slot) * code.context.clock.scale)
        self.features.add(code)
        self.codes[number.name], self.sources[code] = code, number
        return code

    cdef list exact_features(self):
        """Those that have learned every row that had a value for them."""
        cdef Likelihood feature
        return [feature for feature in self.features.known
                if feature not in self.sources and feature.name not in self.row_numbers]

    cdef dict names(self):
        cdef Likelihood feature, source
        return {feature.name: source.name for feature, source in self.sources.items()
                if feature.known and source.known}

    cdef set unsteady(self, dict row):
        """Those of its features that a row may have been learned without."""
        names = self.names()
        return {name for name, value in row.items()
                if name in names or name in UNNAMED or type(name) is str and (
                    f"{name}{WORDS}" in names or type(value) is float and is_id_name(name))}

    cdef dict with_derived(self, x):
        return {**x, **{name: x[source] for name, source in self.names().items() if source in x}}


cdef bint _has_words(Features features) noexcept:
    cdef Py_ssize_t i
    for i in range(features.row_size):
        if type(<object>features.row[i]) is Phrase and (<Phrase>features.row[i]).text is not None:
            return True
    return False


cdef int _hold_phrase(Derived self, Phrase phrase, Use use, int32_t c,
                      const Removal* removal) except -1:
    cdef Features features = self.features
    if not phrase.has_learned:
        return features.hold(phrase)
    if phrase.only_words or not _has_learned(phrase, c, removal):
        return _check_words(phrase, c) if use == CHECK else features.hold(phrase.words)
    features.hold(phrase)
    cdef Py_ssize_t levels = phrase.table.vocabulary.size
    cdef double rare = COMMON if use >= COUNT else min(COMMON, levels / 8.0)
    if use < COUNT and levels < FEW_LEVELS:
        # A known level's words would only repeat it, and so few new ones cannot train a weight.
        rare = 0.5 if use == ANSWER else -1
    if phrase.rows - (removal != NULL) < rare or (
            removal != NULL and use == COUNT and _words_would_stay(phrase, c, removal)):
        if _has_learned(phrase.words, c, removal):
            features.hold(phrase.words)
    return 0


cdef bint _words_would_stay(Phrase phrase, int32_t c, const Removal* removal) except -1:
    """Whether each word has been counted in more of the class's rows than the level will keep."""
    cdef Bag bag = phrase.words.bag
    cdef Py_ssize_t i
    if phrase.table.look_up(phrase.bag) or phrase.words.table.look_up(bag):
        return False
    cdef double left = count_in(&phrase.table.postings[phrase.bag.tokens[0].id], c) - removal.weight
    for i in range(bag.size):
        if count_in(&phrase.words.table.postings[bag.tokens[i].id], c) <= left * (1 + 1e-9):
            return False
    return left < COMMON * phrase.context.clock.scale


cdef bint _has_learned(Likelihood feature, int32_t c, const Removal* removal) except -1:
    """A row that is unlearned may have come before this feature did, or while it rested."""
    if removal != NULL:
        try:
            feature.check_unlearn(c, removal)
        except ValueError:
            return False
    return True


cdef int _check_words(Phrase phrase, int32_t c) except -1:
    """Only most of a text's words must be there: a common level was not counted in all its rows."""
    cdef CountTable table = phrase.words.table
    cdef Bag bag = phrase.words.bag
    cdef Py_ssize_t i, absent = 0
    table.look_up(bag)
    for i in range(0 if table.limit else bag.size):
        absent += bag.tokens[i].id < 0 or count_in(&table.postings[bag.tokens[i].id], c) == 0
    if 2 * absent > bag.size + 2 * phrase.is_text():
        raise ValueError(f"cannot unlearn: feature {shown(phrase.name)} has not had "
                         f"{shown(phrase.text)} in this class")
    return 0


cdef int _learn_levels(Phrase phrase) except -1:
    """The single words that came before the first phrase. No code of the user's may run here."""
    cdef Py_ssize_t id, i
    cdef const Posting* items
    cdef double share, most = COMMON * phrase.context.clock.scale
    if isinstance(phrase.words, EncodedText) or not isinstance(phrase.context.tokenizer, Scanner):
        return 0
    for id in range(min(phrase.table.vocabulary.size, MOST_LEVELS)):
        try:
            phrase.words.read(key_value(phrase.table.vocabulary.keys[id]))
        except (TypeError, ValueError):  # A level that is no string.
            continue
        items = items_of(&phrase.table.postings[id])
        share = min(most / sum_of(&phrase.table.postings[id]), 1)
        for i in range(phrase.table.postings[id].size):
            phrase.words.learn(items[i].c, items[i].count * share)
    return phrase.words.read(phrase.text)


cdef int _read_code(TokenLikelihood code, double x) except -1:
    code.bag.clear()
    return code.bag.add(<int64_t>x if abs(x) < 1e18 and x == <int64_t>x else <object>x, 1)


cdef int _check_row_numbers(Derived self, Likelihood feature, Sample sample,
                            Py_ssize_t place) except -1:
    """So few rows do not tell a row number from a time, so its name must."""
    name = feature.name
    if (_is_open_number(self, feature) and name not in self.columns and len(self.features.known) > 1
            and (type(name) is str and is_id_name(name) or name in UNNAMED)):
        slots = _slots(sample, place)
        values = np.take(sample.values[place], slots).tolist()
        if len(values) == COUNTED_ROWS and count_up(values):
            self.row_numbers[name] = max(values)
    return 0


cdef bint _is_open_number(Derived self, Likelihood feature) except -1:
    return feature.numeric and feature.inferred and not (
        self.columns.get(feature.name) or feature.name in self.row_numbers)


cdef bint _has_room(Features features, str name) except -1:
    return len(features.known) < features.context.max_features and not (
        name in features.by_name or name in features.kinds)


cdef object _slots(Sample sample, Py_ssize_t place):
    """Those whose exact value is kept, which it is not for the rows of a model's file."""
    slots = np.empty(sample.size + 1, np.intp)
    cdef Py_ssize_t[::1] found = slots
    cdef Py_ssize_t slot, n = 0
    for slot in range(sample.size):
        found[n] = slot
        n += sample.fingerprints[slot] != 0 and sample.codes[place, slot] != MISSING
    return slots[:n]
