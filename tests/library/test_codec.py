"""One codec writes, and what the two of format 2 wrote is still read."""

from streamnb._storage import codec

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
