"""Prevents two processes from writing to the same job, data or export directory."""

import contextlib
import hashlib
import os
import tempfile
from collections.abc import Iterator

import filelock

from subchar_tf.core import files
from subchar_tf.core.directories import roll_back_writes
from subchar_tf.core.errors import UserError

_LOCK_FILE = f"{files.RESERVED_PREFIX}lock"


@contextlib.contextmanager
def lock_directory(directory: str) -> Iterator[None]:
    """Locks `directory` until the process exits at most, and removes a killed writer's leftovers.

    Object stores have no locks, so a remote directory is locked on the local host only. A local
    directory that was created for the lock is removed if it is still empty on exit.
    """
    is_new = "://" not in directory and not files.path_exists(directory)
    lock_path = os.path.join(directory, _LOCK_FILE)
    if "://" in directory:
        digest = hashlib.sha256(directory.rstrip("/").encode()).hexdigest()[:16]
        lock_path = os.path.join(tempfile.gettempdir(), f"subchar-tf-{digest}.lock")
    try:
        lock = filelock.FileLock(lock_path).acquire(blocking=False)
    except filelock.Timeout:
        hint = "Wait until it ends, or choose another directory."
        raise UserError(f"Another trainer, build or export is using {directory}. {hint}") from None
    except OSError as error:
        hint = "Choose a writable directory."
        raise UserError(f"Cannot write to {directory}: {error.strerror}. {hint}") from None
    with lock:
        try:
            roll_back_writes(directory)
            yield
        finally:
            if is_new and os.listdir(directory) == [_LOCK_FILE]:
                os.remove(lock_path)
                os.rmdir(directory)
