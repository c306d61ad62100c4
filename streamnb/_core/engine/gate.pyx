"""The quick part of applying a schema: values known to be clean pass without a Python call.

A subclass in `streamnb._schema` decides what every other value means, and makes the rules.
"""
cimport cython
from cpython.dict cimport PyDict_Next
from cpython.list cimport PyList_GET_ITEM, PyList_GET_SIZE
from cpython.object cimport PyObject

from ..likelihoods.likelihood cimport Likelihood
from ..likelihoods.phrase cimport Phrase
from ..likelihoods.token_likelihood cimport TokenLikelihood
from ..tokens.bag cimport Bag

cdef extern from "Python.h":
    Py_UCS4 PyUnicode_READ_CHAR(object text, Py_ssize_t index)

cdef Py_ssize_t MOST_RULES = 100_000
cdef object UNREAD = object()
cdef Rule NO_RULE = Rule()
cdef Bag SOUGHT = Bag()


@cython.final
cdef class Rule:
    """Which values of one column need no reading. It saves time, and never changes a result."""


cpdef bint may_be_time(str text) noexcept:
    """A first sieve for dates and durations, which nearly all levels and texts fail."""
    cdef Py_ssize_t digits = 0, marks = 0, size = len(text)
    cdef Py_UCS4 character
    if not 2 <= size < 60:
        return False
    for character in text:
        digits += <unsigned int>character - 48u < 10u  # With no branch to mispredict.
        marks += (character == " ") + (character == "-") + (character == "/")
    character = PyUnicode_READ_CHAR(text, 0)
    return 0 < digits < size and (
        "0" <= character <= "9" or character in "-P" or (digits >= 3 and marks >= 2))


cdef inline bint _is_plain_text(Rule rule, str text) noexcept:
    cdef Py_ssize_t size = len(text)
    return 0 < rule.text <= size and not (PyUnicode_READ_CHAR(text, 0).isspace()
                                          or PyUnicode_READ_CHAR(text, size - 1).isspace())


cdef bint _is_plain_number(str text) noexcept:
    """As -12.5, with no leading zero and few enough digits."""
    cdef Py_ssize_t i, size = len(text), point = -1
    cdef Py_ssize_t first = size > 0 and PyUnicode_READ_CHAR(text, 0) == "-"
    cdef Py_UCS4 character
    for i in range(first, min(size, 32)):
        character = PyUnicode_READ_CHAR(text, i)
        if character == "." and point < 0 and i > first:
            point = i
        elif not "0" <= character <= "9":
            return False
    cdef Py_ssize_t whole = (size if point < 0 else point) - first
    return size <= 32 and 0 < whole <= 15 and (
        whole == 1 or PyUnicode_READ_CHAR(text, first) != "0")


cdef bint _is_word(str text) noexcept:
    """A first sieve: it is neither a number, as USD 5 is, nor missing, as NA and null are."""
    cdef Py_ssize_t i, size = len(text)
    if not size or not PyUnicode_READ_CHAR(text, 0).isalpha():
        return False
    for i in range(min(size, 8)):
        if PyUnicode_READ_CHAR(text, i).isdigit():
            return False
    return size > 4 or PyUnicode_READ_CHAR(text, 0) not in "nN"


cdef bint _stays(Gate gate, Rule rule, str value) except -1:
    """Whether a string is a level that the model knows, or plain text among levels no longer."""
    feature = gate.features.by_name.get(rule.name)
    if not isinstance(feature, TokenLikelihood) or may_be_time(value):
        return False
    if type(feature) is Phrase and (<Phrase>feature).is_text():
        return _is_plain_text(rule, value)
    SOUGHT.clear()
    SOUGHT.add(value, 1)
    return (<TokenLikelihood>feature).table.vocabulary.find(&SOUGHT.tokens[0]) >= 0


cdef inline object _quickly(Gate gate, Rule rule, object value):
    """What the model takes for this value, or UNREAD."""
    if rule.levels is not None and (
            type(value) is str or type(value) is int or type(value) is bool):
        level = rule.levels.get((value,) if type(value) is bool else value, UNREAD)  # True == 1
        if level is not UNREAD:
            return value if level is None else level
        if not rule.anything:
            return value if type(value) is str and _stays(gate, rule, value) else UNREAD
        return UNREAD if type(value) is str and may_be_time(value) else value
    if type(value) is float or type(value) is int:
        if rule.numbers and (rule.codes is None or value not in rule.codes):
            return value
    elif type(value) is str and rule.numbers and rule.text:  # Numbers in quotes.
        return float(value) if rule.codes is None and _is_plain_number(value) else UNREAD
    elif type(value) is str:
        return value if _is_plain_text(rule, value) else UNREAD
    if rule.levels is not None and rule.anything and not _is_no_date(value):
        return UNREAD
    return value if rule.anything or (value is None and not rule.ignored) else UNREAD


cdef inline bint _is_clean(Gate gate, PyObject* key, PyObject* item, Py_ssize_t place) except -1:
    cdef PyObject* last
    if type(<object>item) is float and place < PyList_GET_SIZE(gate.recent):  # The usual value.
        last = PyList_GET_ITEM(gate.recent, place)
        if <PyObject*>(<Rule>last).name == key and (<Rule>last).numbers and (
                <Rule>last).codes is None:
            return True
    name, value = <object>key, <object>item
    return _quickly(gate, gate.rule(name, place), value) is value


cdef inline bint _is_no_date(object value) noexcept:
    kind = type(value)
    if kind is str:
        return not may_be_time(value)
    return (kind is float or kind is int or value is None or kind is bool
            or kind is dict or kind is list or kind is set)


cdef inline bint _passes(Gate gate, object name, object value, Py_ssize_t place) except -1:
    """Without a rule. A string does not if its feature is numeric, or may yet be."""
    if not (gate.only_dates and _is_no_date(value)):
        return False
    if type(value) is not str and type(value) is not bool:
        return True
    cdef PyObject* usual
    if place < PyList_GET_SIZE(gate.features.known):
        usual = PyList_GET_ITEM(gate.features.known, place)
        if (<Likelihood>usual).name is name:
            return not (<Likelihood>usual).numeric
    if (feature := gate.features.by_name.get(name)) is not None:
        return not (<Likelihood>feature).numeric
    if (kind := gate.features.kinds.get(name)) is not None:
        return kind != "gaussian" and kind != "kernel"
    return gate._decided is None and (type(value) is bool or _is_word(value))


cdef class Gate:
    def __cinit__(self):
        self.rules = {}
        self.recent = []

    def __init__(self, bint partial):
        self.partial = partial

    cpdef object row(self, object x):
        """The row as the model takes it. A clean one is returned itself."""
        if self.features.whole is not None:
            return x if type(x) is str else self._read_bag(x)
        if type(x) is dict:
            return self.values(<dict>x)
        return self.values(dict(x.items())) if hasattr(x, "items") else x

    cpdef object label(self, object y):
        """The model's own label for `y`; None if it is missing."""
        if self.partial or ((type(y) is str or type(y) is int) and y in self.classes.indexes):
            return y
        return self._read_label(y)

    cpdef dict values(self, dict x):
        cdef PyObject* key
        cdef PyObject* item
        cdef Py_ssize_t position = 0, place = 0
        cdef Rule rule
        self.check_rules()
        while PyDict_Next(x, &position, &key, &item):
            if not (_passes(self, <object>key, <object>item, place)
                    or _is_clean(self, key, item, place)):
                break
            place += 1
        else:
            return x
        cdef dict row = {}
        for place, (name, value) in enumerate(x.items()):
            rule = self.rule(name, place)
            if not rule.ignored:
                clean = value if _passes(self, name, value, place) else _quickly(self, rule, value)
                if clean is UNREAD:
                    self._read_value(row, name, value)
                else:
                    row[name] = clean
        return row

    def column(self, name, list values not None, lines):
        """A column of a batch as the columns that the model takes, by name.

        The model stays as it is meanwhile, so a string or an integer is read only once.
        """
        cdef dict columns = {}, read = {}, row
        cdef list own = [None] * len(values)
        cdef Py_ssize_t i = 0
        cdef bint used = False, recurs
        cdef size_t slot
        cdef list clean_ones = [UNREAD] * 64  # by address, as levels tend to be a few objects
        self.check_rules()
        try:
            for i, value in enumerate(values):
                slot = <size_t><void*>value // 16 % 64
                if clean_ones[slot] is value:
                    own[i] = value
                    continue
                if type(value) is float and value != value:
                    value = None
                if _passes(self, name, value, 0):
                    clean = value
                else:
                    clean = _quickly(self, self.rule(name, 0), value)
                if clean is not UNREAD:
                    own[i], used = clean, True
                    if clean is value:
                        clean_ones[slot] = value
                    continue
                recurs = type(value) is str or type(value) is int or value is None
                row = read.get(value) if recurs else None
                if row is None:
                    row = {}
                    self._read_value(row, name, value)
                    if recurs and len(read) < MOST_RULES:
                        read[value] = row
                for key, item in row.items():
                    if key not in columns:
                        columns[key] = own if key == name else [None] * len(own)
                    columns[key][i] = item
        except (TypeError, ValueError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"row {lines[i]}: {error}") from None
        return {name: own, **columns} if used else columns

    def _is_text(self, name):
        """Whether a feature's strings have turned out to be text, and are no longer levels."""
        feature = self.features.by_name.get(name)
        return type(feature) is Phrase and (<Phrase>feature).is_text()

    def _remember(self, name, Rule rule not None):
        if len(self.rules) < MOST_RULES:
            self.rules[name] = rule

    def _drop_rules(self):
        self.rules, self.recent = {}, []
        self._forget()

    cdef int check_rules(self) except -1:
        """Forget the rules if a feature may have been dropped, and so may get another kind."""
        if self.generation != self.features.generation:
            self.generation = self.features.generation
            self._drop_rules()
        return 0

    cdef Rule rule(self, object name, Py_ssize_t place):
        # Rows tend to repeat the same key objects in the same order.
        if place < len(self.recent) and (<Rule>self.recent[place]).name is name:
            return <Rule>self.recent[place]
        found = self.rules.get(name)
        if found is None:
            return NO_RULE
        (<Rule>found).name = name
        if place < len(self.recent):
            self.recent[place] = found
        elif place < MOST_RULES:
            self.recent.extend([found] * (place + 1 - len(self.recent)))
        return <Rule>found
