"""Read the files that people really have as chunks of typed columns.

    with open_table(["sales.csv"], Options(target="won"), on_warning=print) as table:
        table.layout.kinds          # {column: "numeric" | "categorical" | "text" | "ignored"}
        for chunk in table.chunks():
            model._learn_columns(chunk.names, chunk.columns, chunk.labels, chunk.codes)
        table.skipped, table.unlabelled, table.warnings

Data flows one way, a block at a time:

    source      bytes -> blocks of whole lines
    sheets      lines -> grids of cells, by `dialect` and `delimited`, `json_lines` or `parquet`
    inference   the first rows -> a layout: the schema that a saved model keeps
    conversion  grids -> chunks, with the schema's rules for the unusual cells
    table       several files in a row; `problems` counts bad rows, `pitfalls` warns of lies
"""

from streamnb._schema.schema import Column
from streamnb._schema.schema import Schema as Layout

from .conversion import Chunk
from .options import Options
from .problems import ReadError
from .table import Table, open_table

__all__ = ["Chunk", "Column", "Layout", "Options", "ReadError", "Table", "open_table"]
