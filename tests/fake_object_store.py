"""Gives the local file system the failure modes of an object store."""

import itertools
import shutil
from pathlib import Path

from subchar_tf.core.backend import tf


def fail_once(monkeypatch, operation, call_index=0, error_type=tf.errors.UnavailableError):
    """Fails one call of `operation`, below `gfile`, whose own error handling thus stays in play."""
    from tensorflow.python.lib.io import _pywrap_file_io as file_system

    function, call_indices = getattr(file_system, operation), itertools.count()

    def call_or_fail(*arguments):
        if next(call_indices) == call_index:
            raise error_type(None, None, "request failed")
        return function(*arguments)

    monkeypatch.setattr(file_system, operation, call_or_fail)


def rename_by_object(monkeypatch, after_copy):
    """Makes a rename copy one file at a time, in name order, and call `after_copy()` for each."""

    def rename(source, destination, overwrite=False):
        paths = [Path(source), *sorted(Path(source).rglob("*"))]
        for path in filter(Path.is_file, paths):
            target_path = Path(destination) / path.relative_to(source)
            assert overwrite or not target_path.exists()
            target_path.parent.mkdir(parents=True, exist_ok=True)
            path.replace(target_path)
            after_copy()
        shutil.rmtree(source, ignore_errors=True)

    monkeypatch.setattr(tf.io.gfile, "rename", rename)
