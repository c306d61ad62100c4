"""Tokens and levels: finding them in text, and storing their counts."""
