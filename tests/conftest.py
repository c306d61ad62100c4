import os
import signal
from pathlib import Path

import pytest

DOWNLOADS = bool(os.environ.get("STREAMNB_DOWNLOAD"))
if not DOWNLOADS:
    os.environ["HF_HUB_OFFLINE"] = "1"


@pytest.fixture(scope="session", autouse=True)
def signals_reach_children():
    """Under nohup or in a background job, the commands that tests start would ignore these."""
    for number in (signal.SIGINT, signal.SIGHUP) if os.name == "posix" else ():
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(
                number, signal.default_int_handler if number == signal.SIGINT else signal.SIG_DFL
            )


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets, which is kept outside the project."""
    beside = Path(__file__).resolve().parents[2] / "shared" / "data"
    folder = Path(os.environ.get("STREAMNB_DATA", beside))
    if not folder.is_dir():
        pytest.skip("no public data: set STREAMNB_DATA to its folder")
    return folder


@pytest.fixture(scope="session")
def minilm():
    """The name of a real sentence encoder that is on this machine."""
    pytest.importorskip("huggingface_hub")
    from streamnb import AdaptiveNB

    name = "Xenova/all-MiniLM-L6-v2"
    try:
        AdaptiveNB(encoder=name)
    except ConnectionError:
        if DOWNLOADS:
            raise
        pytest.skip(f"{name} has not been downloaded: set STREAMNB_DOWNLOAD=1 to fetch its 90 MB")
    return name


@pytest.fixture
def flag_wording(monkeypatch):
    """Messages name flags, as they do under the command line."""
    from streamnb.replay._messages import FlagWording

    monkeypatch.setattr("streamnb._schema.wording._current", FlagWording())
