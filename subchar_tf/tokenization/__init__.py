"""Vocabularies, the in-graph tokenizer, MPE tags and subword regularization."""
