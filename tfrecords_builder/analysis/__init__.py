"""Corpus statistics per granularity: lengths, piece frequencies and shared pieces."""
