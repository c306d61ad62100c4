"""Stored data: one codec, the envelope, snapshots and atomic files. It knows of no model."""
