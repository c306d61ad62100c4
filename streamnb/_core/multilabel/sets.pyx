"""A row's labels, in any of the forms that `learn_one` takes."""
from ..support.values cimport is_boolean, is_missing, is_number, shown

from collections.abc import Iterable, Mapping, Set


def label_set(y):
    """The distinct labels, as a tuple in an order that is the same in every process."""
    if type(y) is list or type(y) is tuple:
        labels = y
    elif isinstance(y, Set):
        labels = sorted(y, key=repr)
    elif isinstance(y, Mapping) or _is_row_of_flags(y):
        labels = [label for label, flag in y.items() if _applies(label, flag)]
    elif is_missing(y):
        raise ValueError(f"the labels are missing ({y!r}); an empty list says that none applies")
    elif isinstance(y, (str, bytes)) or not isinstance(y, Iterable):
        raise TypeError(f"expected a list or set of labels, got {shown(y)}: write [{shown(y)}]")
    else:
        labels = y.tolist() if hasattr(y, "tolist") else list(y)
    for label in labels:
        if is_missing(label):
            raise ValueError(f"one of the labels {shown(labels)} is missing")
        if isinstance(label, (list, dict, set)) or type(label) is tuple and not label:
            raise TypeError(f"{shown(label)} cannot be a label")
    distinct = tuple(dict.fromkeys(labels))
    if len(distinct) < len(labels) and all([label in (0, 1) for label in distinct]):
        raise ValueError(f"{shown(labels)} looks like flags: list the labels that apply instead")
    return distinct


cdef bint _is_row_of_flags(object y) except -1:
    """A row of a pandas frame that has a column a label."""
    return hasattr(y, "iloc") and (y.dtype == bool or y.index.dtype.kind not in "iu")


cdef bint _applies(object label, object flag) except -1:
    if not (is_boolean(flag) or is_number(flag) and flag in (0, 1)):
        raise ValueError(f"the label {shown(label)} must be true or false, got {shown(flag)}")
    return flag
