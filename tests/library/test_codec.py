"""One codec writes, and what the two of format 2 wrote is still read."""

import tracemalloc

import pytest

from streamnb._storage import codec
from streamnb._storage.envelope import Envelope

ROW = {"s": {"a"}, "t": (1, (), [2]), "n": -(2**70)}
DATA = [(1, ()), -(2**70)]


def test_rows_and_plain_data_are_written_alike():
    assert codec.row_packer()(DATA) == codec.pack(DATA)
    assert codec.unpack(codec.pack(DATA)) == codec.unpack_row(codec.pack(DATA)) == DATA
    assert codec.unpack_row(codec.row_packer()(ROW)) == ROW


def test_extension_2_keeps_both_of_its_former_meanings():
    row = "83a173c7030291a161a174c707019301d401909102a16ec715032d3078" + "34" + "30" * 17
    assert codec.unpack_row(bytes.fromhex(row)) == ROW
    assert codec.unpack(bytes.fromhex("9293c700010191c70001c709020000000000000000c0")) == DATA


def test_an_envelope_is_read_from_a_file_without_all_its_bytes_in_memory(tmp_path):
    envelope, path = Envelope("test", b"TESTTEST", 1), tmp_path / "file"
    content = {"blobs": [bytes([number]) * 2**19 for number in range(40)], "pair": (1, 2**70)}
    path.write_bytes(data := envelope.seal(content) + envelope.seal("next"))
    with open(path, "rb") as file:
        tracemalloc.start()
        try:
            assert envelope.open(file) == (1, content)
            assert tracemalloc.get_traced_memory()[1] < 1.3 * len(data)
        finally:
            tracemalloc.stop()
        assert envelope.open(file) == (1, "next")
    for damaged, cause in [(data[:-99], "truncated"), (data[:99] + b"x" + data[100:], "corrupt")]:
        path.write_bytes(damaged)
        with open(path, "rb") as file, pytest.raises(ValueError, match=cause):
            envelope.open(file)
