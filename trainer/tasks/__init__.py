"""The implementations of `TrainingTask`."""
