"""Unsupervised training on monolingual text, with `--model=unmt`."""
