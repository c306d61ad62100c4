"""One adapter for each source and output of events."""
