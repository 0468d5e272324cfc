"""The training loop and its parts. Imports no model class."""
