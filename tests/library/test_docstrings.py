import doctest
import sys

import pytest

import streamnb


@pytest.mark.parametrize("name", [name for name in streamnb.__all__ if name[0].isupper()])
def test_the_example_of_each_public_class_runs(name):
    result = doctest.testmod(sys.modules[getattr(streamnb, name).__module__])
    assert result.attempted and not result.failed
