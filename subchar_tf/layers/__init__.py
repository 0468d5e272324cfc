"""Keras 3 layers. Activations are two-dimensional, [tokens, hidden], which is fastest on CPUs."""
