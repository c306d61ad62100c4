"""Naive Bayes for streams."""
