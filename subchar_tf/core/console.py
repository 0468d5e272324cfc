"""Progress messages."""

import sys


def log_message(message: str) -> None:
    """Writes `message` to standard error, above any progress bar."""
    from tqdm import tqdm

    tqdm.write(message, file=sys.stderr)
