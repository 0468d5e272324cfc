"""Beam search, greedy search and constraints over a step function. Imports no model."""
