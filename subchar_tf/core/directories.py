"""Adds several files to a directory as one transaction, also on an object store."""

import contextlib
import json
from collections.abc import Collection, Iterator

from subchar_tf.core import files
from subchar_tf.core.errors import UserError

_JOURNAL_FILE = f"{files.RESERVED_PREFIX}journal"


def validate_empty(directory: str, flag: str) -> None:
    if files.list_directory(directory):
        raise UserError(f"{directory} is not empty. Choose a new or empty {flag}.")


def validate_names_unused(directory: str, names: Collection[str], hint: str) -> None:
    """Raises `UserError` if one of `names` is a file or a non-empty directory in `directory`."""
    for name in files.list_directory(directory):
        path = files.join(directory, name)
        if name in names and (not files.is_directory(path) or files.list_directory(path)):
            raise UserError(f"{path} exists already and would be overwritten. {hint}")


def roll_back_writes(directory: str) -> None:
    """Removes what interrupted writes left in `directory`. The caller must hold its lock."""
    if files.path_exists(journal_path := files.join(directory, _JOURNAL_FILE)):
        marker, *names = json.loads(files.read_bytes(journal_path))
        if not files.path_exists(files.join(directory, marker)):
            for name in names:
                files.remove_path(files.join(directory, name))
        files.remove_path(journal_path)
    files.remove_temporary_files(directory)


@contextlib.contextmanager
def stage_files(directory: str, marker: str) -> Iterator[str]:
    """Yields a staging directory, and moves its entries into `directory` on success.

    The file at the relative path `marker` moves last, so its presence implies that of all others.
    A journal lists the entries for `roll_back_writes`. The caller must hold `directory`'s lock.
    """
    staging_directory, staged_marker = (files.create_temporary_path(directory) for _ in range(2))
    with files.wrap_io_errors("write", directory):
        try:
            files.gfile.makedirs(staging_directory)
            yield staging_directory
            names = files.list_directory(staging_directory)
            validate_names_unused(directory, names, "Move it, or choose another directory.")
            files.gfile.rename(files.join(staging_directory, marker), staged_marker)
            files.write_file(files.join(directory, _JOURNAL_FILE), json.dumps([marker, *names]))
            for name in (name for name in names if name != marker):
                files.gfile.rename(files.join(staging_directory, name), files.join(directory, name))
            files.gfile.rename(staged_marker, files.join(directory, marker))
        finally:
            roll_back_writes(directory)
