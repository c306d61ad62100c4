"""A model's features by name, and the reading of a row into them."""
cimport cython
from cpython.dict cimport PyDict_Next
from cpython.float cimport PyFloat_AS_DOUBLE, PyFloat_CheckExact
from cpython.list cimport PyList_GET_ITEM
from cpython.mem cimport PyMem_Free

from ..likelihoods.likelihood cimport NumberLikelihood
from ..support.memory cimport resized
from ..support.values cimport MAX_NUMBER, infer_kind, is_missing, shown


cdef object about_feature(object name, object error):
    """The same refusal, saying which feature it is about."""
    kind = TypeError if isinstance(error, TypeError) else ValueError
    return kind(f"feature {shown(name)}: {error}")


@cython.final
cdef class Features:
    def __cinit__(self, Context context not None, dict makers not None, dict kinds not None,
                  default=None, bint whole=False):
        self.context = context
        self.makers = makers
        self.kinds = kinds
        self.default = default
        self.known = []
        self.by_name = {}
        self.arrivals = {}
        if whole:
            self.whole = self.make(None, default)
            self.add(self.whole)

    def __dealloc__(self):
        PyMem_Free(self.row)

    cdef int begin(self) except -1:
        """Start a row or a batch, forgetting the new features of one that was not learned."""
        self.row_size = 0
        if self.arrivals:
            self.arrivals.clear()
            self.generation += 1
        return 0

    cdef int read(self, object x, bint learning) except -1:
        """Check a row and hold its values. New features are checked, but held only to learn."""
        self.row_size = 0
        if self.whole is not None:
            if not is_missing(x):
                self.whole.read(x)
                self.hold(self.whole)
            return 0
        cdef Likelihood feature
        cdef Py_ssize_t place = 0
        name = None
        cdef dict values = <dict>x if isinstance(x, dict) else _as_dict(x)
        if _read_plain_numbers(self, values):
            return 0
        try:
            for name, value in values.items():
                # Rows tend to repeat the same key objects in the same order.
                if place < len(self.known) and (<Likelihood>self.known[place]).name is name:
                    feature = <Likelihood>self.known[place]
                else:
                    feature = None
                place += 1
                if is_missing(value):
                    continue
                if feature is None:
                    feature = self.find(name, value, learning)
                    if feature is None:
                        continue
                if PyFloat_CheckExact(value):
                    feature.read_number(PyFloat_AS_DOUBLE(value))
                else:
                    feature.read(value)
                if learning or feature.known:
                    self.hold(feature)
        except (TypeError, ValueError) as error:
            raise about_feature(name, error) from error.__cause__
        return 0

    cdef Likelihood find(self, object name, object value, bint learning):
        """The likelihood that should read this value, or None for an ignored feature."""
        feature = self.by_name.get(name)
        if feature is not None:
            return <Likelihood>feature
        kind = self.kinds.get(name, self.default)
        if kind == "ignore":
            return None
        feature = self.arrivals.get(name)
        if feature is not None:
            return <Likelihood>feature
        cdef Likelihood new = self.make(name, kind or infer_kind(value))
        if not learning:
            return new
        if len(self.known) + len(self.arrivals) >= self.context.max_features:
            raise ValueError(f"it would be one more than max_features={self.context.max_features}"
                             "; is an id or a token used as a feature name?")
        self.arrivals[name] = new
        return new

    cdef int hold(self, Likelihood feature) except -1:
        if self.row_size == self.row_capacity:
            self.row = <PyObject**>resized(self.row, 2 * self.row_size + 8, sizeof(PyObject*))
            self.row_capacity = 2 * self.row_size + 8
        self.row[self.row_size] = <PyObject*>feature
        self.row_size += 1
        return 0

    cdef int accept_row(self) except -1:
        """Make the new features of the current row known."""
        cdef Py_ssize_t i
        cdef Likelihood feature
        if self.arrivals:
            for i in range(self.row_size):
                feature = <Likelihood>self.row[i]
                if not feature.known:
                    self.add(feature)
                    self.arrivals.pop(feature.name, None)
        return 0

    cdef Likelihood make(self, object name, str kind):
        cdef Likelihood feature = <Likelihood?>self.makers[kind](self.context)
        feature.name = name
        feature.kind = kind
        feature.inferred = self.default is None and name not in self.kinds
        return feature

    cdef int add(self, Likelihood feature) except -1:
        self.known.append(feature)
        feature.known = True
        self.by_name[feature.name] = feature
        return 0

    cdef int drop_empty(self) except -1:
        """Forget the features that hold no statistics. No row may be held across this."""
        cdef Likelihood feature
        self.row_size = 0
        if self.whole is None:
            for feature in self.known:
                feature.known = not feature.is_empty()
            kept = [feature for feature in self.known if feature.known]
            if len(kept) < len(self.known):
                self.by_name = {feature.name: feature for feature in kept}
                self.known = kept
                self.generation += 1
        return 0


cdef inline bint _read_plain_numbers(Features features, dict values) except -1:
    """The usual row, quickly: valid floats under the first known names. False for any other."""
    cdef PyObject* name
    cdef PyObject* value
    cdef PyObject* feature
    cdef Py_ssize_t i, position = 0, size = len(values)
    cdef double x
    if size > min(len(features.known), features.row_capacity):
        return False
    for i in range(size):
        PyDict_Next(values, &position, &name, &value)
        feature = PyList_GET_ITEM(features.known, i)
        if not (PyFloat_CheckExact(<object>value) and (<Likelihood>feature).numeric
                and <PyObject*>(<Likelihood>feature).name == name):
            return False
        x = PyFloat_AS_DOUBLE(<object>value)
        if not -MAX_NUMBER <= x <= MAX_NUMBER:
            return False
        (<NumberLikelihood>feature).x = x
        features.row[i] = feature
    features.row_size = size
    return True


cdef dict _as_dict(object x):
    if not hasattr(x, "items"):
        raise TypeError(f"a row must be a mapping of features to values, got {shown(x)} "
                        f"({type(x).__name__})")
    return dict(x.items())
