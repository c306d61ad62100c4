"""One module per file format. Each yields the same grids of cells."""
