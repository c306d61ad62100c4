"""Arithmetic, memory and checks that know nothing of naive Bayes."""
