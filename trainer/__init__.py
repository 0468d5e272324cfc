"""Training, and the commands that translate and evaluate with the result."""
