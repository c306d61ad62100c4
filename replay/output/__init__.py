"""Results as people get them: on a terminal, in CSV files and in an HTML report."""
