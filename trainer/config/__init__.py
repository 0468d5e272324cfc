"""Resolves flags, saved jobs and recipes into one typed `JobConfig`."""
