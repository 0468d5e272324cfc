"""Hardware-tuned functions. Each is tested against a plain implementation."""
