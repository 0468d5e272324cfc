"""Maps out-of-vocabulary (OOV) characters to variants that the training text contains."""
