"""The engine under every model: its classes, features, clock and lock, and its state as a whole."""
