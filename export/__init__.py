"""Exports a job as a SavedModel for TF Serving, and serves one locally."""
