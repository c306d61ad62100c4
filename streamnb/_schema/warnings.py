"""How the library tells of a likely mistake in the data."""

from __future__ import annotations

import os
import sys
import warnings

_LIBRARY = os.path.dirname(os.path.dirname(__file__)) + os.sep


class DataWarning(UserWarning):
    """A likely slip in the data or in how it is described. Given once per model and cause.

    >>> import warnings
    >>> from streamnb import MixedNB
    >>> with warnings.catch_warnings(record=True, action="always") as given:
    ...     MixedNB().learn_one({"body": "please send me a refund for my order"}, "billing")
    >>> given[0].category.__name__, str(given[0].message)[:30]
    ('DataWarning', "feature 'body' reads like text")
    """

    __module__ = "streamnb"


def warn(message: str) -> None:
    """Give a DataWarning that points at the caller of the library."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_code.co_filename.startswith(_LIBRARY):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, DataWarning, stacklevel=level)
