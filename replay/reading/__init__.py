"""Read the files that people really have as batches of typed columns.

    with open_table(["sales.csv"], Options(target="won"), on_warning=print) as table:
        prepare(model, table.schema, table.warn)
        fit(model, table.batches(), table.problems.refuse)

Data flows one way, a block at a time:

    source      bytes -> blocks of whole lines
    sheets      lines -> grids of cells, by one of the `formats`
    planning    the first rows -> the schema that a saved model keeps
    conversion  grids -> batches, by the schema's kinds
    table       several files in a row; `problems` counts bad rows, `pitfalls` warns of lies
"""

from .options import Options
from .problems import ReadError
from .table import Table, open_table

__all__ = ["Options", "ReadError", "Table", "open_table"]
