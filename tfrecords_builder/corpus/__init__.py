"""Loads, cleans, shuffles and augments a corpus."""
