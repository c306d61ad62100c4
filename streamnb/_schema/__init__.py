"""What a value means, decided once for files, events, dicts and frames. See docs/schema.md."""
