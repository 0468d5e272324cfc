"""Errors, settings, the command line, the TensorFlow import, file I/O and languages."""
