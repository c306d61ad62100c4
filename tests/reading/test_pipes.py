import os
import threading
import tracemalloc
import zlib

import pytest

from streamnb.replay.reading import Options, open_table

pytestmark = pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="needs /dev/fd")


@pytest.fixture
def pipe():
    """A path to read and a function to write. A reader that waits for the end gets it late."""
    out, into = os.pipe()
    with open(into, "wb", buffering=0) as writer:
        rescue = threading.Timer(20, writer.close)
        rescue.start()
        yield f"/dev/fd/{out}", writer.write
        rescue.cancel()
    os.close(out)


@pytest.mark.parametrize("form", ["csv", "json", "gzip"])
def test_rows_come_while_the_pipe_is_open(pipe, form):
    path, write = pipe
    first, second = b"t,y\n1,a\n", b"2,b\n"
    if form == "json":
        first, second = b'{"t": 1, "y": "a"}\n', b'{"t": 2, "y": "b"}\n'
    if form == "gzip":
        packer = zlib.compressobj(wbits=31)
        first, second = (
            packer.compress(each) + packer.flush(zlib.Z_SYNC_FLUSH) for each in (first, second)
        )
    write(first)
    with open_table([path], Options("y")) as table:
        chunks = table.batches()
        assert next(chunks).labels == ["a"]
        write(second)
        assert next(chunks).columns[0].tolist() == [2]
        assert table.total_bytes is None


def test_a_column_that_a_short_look_found_empty_is_decided_later(pipe):
    path, write = pipe
    write(b"t,y\n,a\n")
    with open_table([path], Options("y")) as table:
        chunks = table.batches()
        assert next(chunks).names == []
        write(b"3,b\n")
        assert next(chunks).columns[0].tolist() == [3]
        assert table.schema.kinds == {"t": "numeric"}


def test_memory_does_not_follow_the_rows(tmp_path):
    def peak(rows):
        text = "".join(f"{n}.5,v{n // 3},{'ab'[n % 2]}\n" for n in range(rows))
        (tmp_path / "f").write_text("t,u,y\n" + text)
        tracemalloc.start()
        with open_table([tmp_path / "f"], Options("y")) as table:
            assert sum(map(len, table.batches())) == rows
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(200_000) < 1.5 * peak(40_000)
