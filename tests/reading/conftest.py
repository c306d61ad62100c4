import itertools
from types import SimpleNamespace

import pytest

from streamnb.replay.reading import Options, open_table


def collect(table):
    """Everything that a table yields, with rows as dicts that lack their missing values."""
    rows, labels, lines = [], [], []
    for chunk in table.batches():
        columns = [each if isinstance(each, list) else each.tolist() for each in chunk.columns]
        for values in zip(*columns, strict=True):
            pairs = zip(chunk.names, values, strict=True)
            rows.append({name: v for name, v in pairs if v is not None and v == v})
        labels += [chunk.labels[code] for code in chunk.codes] if chunk.labels else []
        lines += chunk.lines.tolist()
    return SimpleNamespace(
        rows=rows,
        labels=labels,
        lines=lines,
        schema=table.schema,
        kinds=table.schema.kinds,
        skipped=table.problems.skipped,
        unlabelled=table.problems.unlabelled,
        said="\n".join(table.problems.warnings),
    )


@pytest.fixture
def read(tmp_path, flag_wording):
    """Read one file for each text, bytes or path given. The target is y unless named."""
    numbers = itertools.count()

    def as_path(content):
        if not isinstance(content, str | bytes):
            return content
        path = tmp_path / f"file{next(numbers)}.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def read(*contents, target="y", schema=None, labelled=True, **options):
        paths = [as_path(content) for content in contents]
        with open_table(paths, Options(target, **options), schema, labelled=labelled) as table:
            return collect(table)

    return read


@pytest.fixture(params=[7, 1 << 18], ids=["tiny blocks", "one block"])
def any_block_size(request, monkeypatch):
    """Where the blocks end must never matter."""
    monkeypatch.setattr("streamnb.replay.reading.source.BLOCK", request.param)
