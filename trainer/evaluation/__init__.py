"""Scores models on dev and test sets."""
