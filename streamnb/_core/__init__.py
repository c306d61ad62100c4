"""The compiled per-event loops. Nothing here is public, and nothing here does I/O."""
