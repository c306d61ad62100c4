"""The schema's rules for numbers, under the name that the formats import."""

from streamnb._schema.numerals import is_ambiguous, is_number, read_number

__all__ = ["is_ambiguous", "is_number", "read_number"]
