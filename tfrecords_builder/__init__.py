"""Turns a parallel corpus into a vocabulary and shuffled TFRecord shards."""
