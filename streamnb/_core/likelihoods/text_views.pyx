"""Text seen three ways: as words, as pairs of words, and as pieces of words.

Pieces carry languages whose words bend or run together, and typing mistakes in any. Using all
three everywhere, and letting the weights choose, does better than choosing by script.
"""
from cpython.unicode cimport PyUnicode_FindChar
from libc.stdint cimport int32_t, uint32_t

from ..tokens.bag cimport Bag
from ..tokens.invisible cimport visible
from ..tokens.keys cimport LONG, Key, key_value, tag_of
from .likelihood cimport Likelihood
from ..engine.removal cimport Removal
from ..tokens.scanner cimport Scanner
from ..tokens.vocabulary cimport Vocabulary
from .token_likelihood cimport TokenLikelihood
from ..support.memory cimport prefetch
from ..support.values cimport require
from ..support.words cimport is_clause

from ..tokens.markup import hosts_in, is_html, rendered
from ..tokens.pieces import SmallPieces


cdef class ViewScanner(Scanner):
    """The default tokeniser. It scans for words, and brings a scanner for each further view."""

    cdef tuple others

    def __init__(self, Scanner pieces=None):
        Scanner.__init__(self, True, (1, 1), None)
        self.others = (Scanner(True, (2, 2), None, punctuation=True),
                       pieces or SmallPieces())

    cdef tuple as_seen(self, str text):
        """The text without HTML's markup, and the hosts of its links."""
        links = ()
        if self.verbatim or _is_bare(text):
            return text, links
        if "<" in text and is_html(text):
            text, links = rendered(text)
        if links or "://" in text or "ww." in text or "WW." in text:
            links = hosts_in(visible(" ".join([text, *links])))
        return text, links


cdef bint _is_bare(str text) noexcept:
    """A first sieve: it has no tag and no link."""
    return not (PyUnicode_FindChar(text, ord("<"), 0, len(text), 1) >= 0
                or _follows(text, ord("/"), ord(":")) or _follows(text, ord("."), ord("w")))


cdef inline bint _follows(str text, Py_UCS4 second, unsigned int first) noexcept:
    """In either case."""
    cdef Py_ssize_t at = 0
    while (at := PyUnicode_FindChar(text, second, at + 1, len(text), 1)) > 0:
        if ord(text[at - 1]) | 32 == first:
            return True
    return False


cdef class TextViews(Text):
    """Counts in how many rows a token was present, however often it occurred in each."""

    def __cinit__(self, *_):
        self.views = []
        self.bound()

    def bound(self):
        """Words get half of `max_vocabulary`, and each further view a quarter."""
        cdef TokenLikelihood view
        cdef Py_ssize_t limit = self.context.max_vocabulary
        scanner = self.context.tokenizer
        if not isinstance(scanner, ViewScanner) or self.is_fixed() or 0 < limit < 4:
            self.views = []
        elif not self.views:
            self.views = [TokenLikelihood(self.context) for _ in (<ViewScanner>scanner).others]
        for view in self.views:
            view.table.bound(limit // 4, self.context.clock.scale)
        self.table.bound(limit - len(self.views) * (limit // 4), self.context.clock.scale)
        self.text = None

    cdef int read(self, object value) except -1:
        cdef Py_ssize_t i
        cdef TokenLikelihood view
        cdef Scanner splitter = None
        # A row is usually predicted and then learned, and once is enough to scan it.
        if value is self.text and value is not None:
            return 0
        scanner, text, hosts = self.context.tokenizer, value, ()
        if isinstance(scanner, ViewScanner) and isinstance(value, str):
            text, hosts = (<ViewScanner>scanner).as_seen(str(value))
        if self.views and isinstance(text, str):  # All the views take their tokens from one split.
            splitter = (<ViewScanner>scanner).others[0]
            splitter.verbatim = (<Scanner>scanner).verbatim
            self.begin()
            splitter.split(str(text))
            (<Scanner>scanner).take(splitter, self.bag)
        else:
            Text.read(self, text)
        if hosts:
            for host in hosts:
                if len(host.encode()) <= self.bag.max_length:
                    self.bag.add(host, 1)
            self.finish()
        _count_once(self)
        for i in range(len(self.views)):
            view = <TokenLikelihood>self.views[i]
            view.bag.clear()
            (<Scanner>(<ViewScanner>scanner).others[i]).take(splitter, view.bag)
            _count_once(view)
        if self.views and not (splitter.verbatim or splitter.is_ascii):
            _drop_clauses(self.bag)
            _drop_clauses((<TokenLikelihood>self.views[0]).bag)
        for view in self.views:  # Their counts then reach the cache before they are needed.
            view.table.look_up(view.bag)
        self.table.look_up(self.bag)
        self.text = value if isinstance(scanner, Scanner) else None
        return 0

    cdef void begin(self) noexcept:
        self.text = None
        self.changed = True
        Text.begin(self)

    cdef int learn(self, int32_t c, double w) except -1:
        for view in self.views:
            (<Likelihood>view).learn(c, w)
        return Text.learn(self, c, w)

    cdef int unlearn(self, int32_t c, const Removal* removal) except -1:
        for view in self.views:
            (<Likelihood>view).unlearn(c, removal)
        return Text.unlearn(self, c, removal)

    cdef bint is_empty(self) noexcept:
        for view in self.views:
            if not (<Likelihood>view).is_empty():
                return False
        return Text.is_empty(self)

    cdef object size(self):
        return Text.size(self) + sum([(<Likelihood>view).size() for view in self.views])

    cdef int rescale(self, double factor, double faded) except -1:
        for view in self.views:
            (<Likelihood>view).rescale(factor, faded)
        return Text.rescale(self, factor, faded)

    cdef int drop_class(self, int32_t c) except -1:
        for view in self.views:
            (<Likelihood>view).drop_class(c)
        return Text.drop_class(self, c)

    cdef int merge(self, Likelihood other, const int32_t* classes, double factor) except -1:
        for ours, theirs in zip(self.views, (<TextViews?>other).views):
            (<Likelihood>ours).merge(theirs, classes, factor)
        return Text.merge(self, other, classes, factor)

    cdef dict dump(self):
        return {**Text.dump(self), "views": [(<Likelihood>view).dump() for view in self.views]}

    cdef int load(self, dict state) except -1:
        for view, stored in zip(self.views, state["views"], strict=True):
            require(type(stored) is dict, "a view of a text is not a map")
            (<Likelihood>view).load(stored)
        return Text.load(self, state)


cdef int _drop_clauses(Bag bag) except -1:
    """Where a script has no spaces, a "word" may be a whole text. Its pieces stand for it."""
    cdef Py_ssize_t i
    for i in range(bag.size if bag.owning else 0):
        if _may_be_clause(bag.tokens[i].key) and is_clause(key_value(bag.tokens[i].key)):
            bag.tokens[i].count = 0
    bag.drop_zeros()
    return 0


cdef inline bint _may_be_clause(Key key) noexcept:
    """A first sieve: in UTF-8, the characters of those scripts begin with E0 to E9."""
    cdef unsigned char byte
    cdef bint found = False
    if tag_of(key) == LONG:
        for byte in (<const unsigned char*>key.low)[:<uint32_t>key.high]:
            found |= <unsigned char>(byte - 0xE0) <= 9
    return found


cdef int _count_once(TokenLikelihood view) except -1:
    """Its places in the vocabulary are fetched while the next view is scanned."""
    cdef Py_ssize_t i
    cdef Bag bag = view.bag
    cdef Vocabulary known = view.table.vocabulary
    bag.fold()
    for i in range(bag.size):
        bag.tokens[i].count = 1
        prefetch(&known.slots[bag.tokens[i].hash & known.mask])
    return 0
