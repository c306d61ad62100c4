"""Texts as vectors: finding a sentence encoder, running it, and remembering what it gave."""
