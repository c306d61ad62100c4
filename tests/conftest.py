import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets, which is kept outside the project."""
    beside = Path(__file__).resolve().parents[2] / "shared" / "data"
    folder = Path(os.environ.get("STREAMNB_DATA", beside))
    if not folder.is_dir():
        pytest.skip("no public data: set STREAMNB_DATA to its folder")
    return folder
