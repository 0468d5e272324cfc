"""File access through `tf.io.gfile`, so that any path may be remote."""

import bz2
import contextlib
import gzip
import hashlib
import io
import json
import lzma
import os
import re
import tempfile
import uuid
import zlib
from collections.abc import Iterator, Mapping
from typing import IO, Any

from subchar_tf.core.backend import tf
from subchar_tf.core.errors import UserError

gfile = tf.io.gfile
join = os.path.join

DECOMPRESSORS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
RESERVED_PREFIX = ".subchar-tf-"
"""Starts the names of locks, journals and temporary files, which no user's file shares."""
_TEMPORARY_PREFIX = f"{RESERVED_PREFIX}partial-"
_ACCESS_HINT = "Check the permissions and the credentials."
_HINTS = {
    tf.errors.PERMISSION_DENIED: _ACCESS_HINT,
    tf.errors.UNAUTHENTICATED: _ACCESS_HINT,
    tf.errors.UNIMPLEMENTED: "Use a local path, or a scheme that TensorFlow supports: gs://.",
    tf.errors.UNAVAILABLE: "Check the connection, and run the command again.",
}


class _RawFile(io.RawIOBase):
    """Adapts a `GFile` to the raw stream interface of `io`."""

    def __init__(self, path: str) -> None:
        self._file = gfile.GFile(path, "rb")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


@contextlib.contextmanager
def wrap_io_errors(action: str, path: str) -> Iterator[None]:
    """Converts a file system error during `action` on `path` into a one-line `UserError`."""
    try:
        yield
    except tf.errors.OpError as error:
        cause = error.message.rpartition("}} ")[2].partition(" [Op:")[0]
        hint = _HINTS.get(error.error_code, "")
        message = f"Cannot {action} {path}: {cause.strip().rstrip('.')}. {hint}"
        raise UserError(" ".join(message.splitlines()).rstrip()) from None


def _read_status(path: str) -> Any:
    """Returns None only for NotFound. `gfile.exists` and `gfile.isdir` hide other errors too."""
    with wrap_io_errors("access", path), contextlib.suppress(tf.errors.NotFoundError):
        return gfile.stat(path)
    return None


def path_exists(path: str) -> bool:
    return _read_status(path) is not None


def is_directory(path: str) -> bool:
    return (status := _read_status(path)) is not None and status.is_directory


@contextlib.contextmanager
def open_binary(path: str) -> Iterator[IO[bytes]]:
    """Opens `path` for reading, and decompresses it if its extension is in `DECOMPRESSORS`."""
    with wrap_io_errors("read", path):
        if (status := _read_status(path)) is None or status.is_directory:
            raise UserError(f"There is no file {path}. Check the path.")
        stream = io.BufferedReader(_RawFile(path), 1 << 20)
        if (decompress := DECOMPRESSORS.get(os.path.splitext(path)[1].lower())) is None:
            yield stream
            return
        try:
            yield decompress(stream)
        except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
            hint = "Check that the file is complete and that its extension matches its format."
            raise UserError(f"Cannot decompress {path}: {error}. {hint}") from None


def read_bytes(path: str) -> bytes:
    with open_binary(path) as stream:
        return stream.read()


def compute_digest(path: str) -> str:
    """Returns the SHA-256 digest of the decompressed content of `path`."""
    with open_binary(path) as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]


def remove_path(path: str) -> None:
    if (status := _read_status(path)) is not None:
        with wrap_io_errors("remove", path):
            (gfile.rmtree if status.is_directory else gfile.remove)(path)


def _list_entries(path: str) -> list[str]:
    if (status := _read_status(path)) is None:
        return []
    if not status.is_directory:
        raise UserError(f"{path} is a file, not a directory. Check the path.")
    with wrap_io_errors("list", path):
        return sorted(name.rstrip("/") for name in gfile.listdir(path))


def list_directory(path: str) -> list[str]:
    """Returns the sorted entries of `path`, which need not exist.

    Omits hidden entries, and the `lost+found` that an otherwise empty volume has.
    """
    return [name for name in _list_entries(path) if name[:1] != "." and name != "lost+found"]


def create_temporary_path(directory: str) -> str:
    """Returns an unused path in `directory` that `remove_temporary_files` recognizes."""
    return join(directory, _TEMPORARY_PREFIX + uuid.uuid4().hex[:8])


def remove_temporary_files(directory: str) -> None:
    """Removes files left by interrupted writes. No other process may write to `directory`."""
    for name in _list_entries(directory):
        if name.startswith(_TEMPORARY_PREFIX):
            remove_path(join(directory, name))


def _copy_directory(source: str, destination: str) -> None:
    gfile.makedirs(destination)
    for name in list_directory(source):
        copy = _copy_directory if is_directory(join(source, name)) else gfile.copy
        copy(join(source, name), join(destination, name))


@contextlib.contextmanager
def avoid_glob_characters(directory: str) -> Iterator[str]:
    """Yields `directory`, or a temporary copy of it if its path has a glob character.

    TensorFlow's checkpoint readers use one path both as a glob and as a file name, so they can
    open such a path neither with nor without escapes.
    """
    if not re.search(r"[*?[\\]", directory):
        yield directory
        return
    with tempfile.TemporaryDirectory() as temporary_directory:
        with wrap_io_errors("copy", directory):
            _copy_directory(directory, temporary_directory)
        yield temporary_directory


def write_file(path: str, content: str | bytes) -> None:
    """Writes `content` to `path` atomically."""
    temporary_path = create_temporary_path(directory := os.path.dirname(path))
    with wrap_io_errors("write", path):
        if directory:
            gfile.makedirs(directory)
        try:
            with gfile.GFile(temporary_path, "wb") as file:
                file.write(content)
            gfile.rename(temporary_path, path, overwrite=True)
        finally:
            remove_path(temporary_path)


def write_json(path: str, version: int, content: Mapping[str, Any]) -> None:
    document = {"format_version": version, **content}
    write_file(path, json.dumps(document, ensure_ascii=False, indent=2) + "\n")


def parse_json(text: bytes, version: int, name: str) -> dict[str, Any]:
    """Parses `text` from the file `name`. Rejects a `format_version` above `version`."""
    try:
        document: dict[str, Any] = json.loads(text)
        saved_version = int(document.pop("format_version"))
    except (ValueError, KeyError, TypeError, AttributeError):
        raise UserError(f"{name} is damaged, or was not written by subchar-tf.") from None
    if saved_version > version:
        hint = f"Upgrade subchar-tf: this release reads up to version {version}."
        raise UserError(f"{name} has format version {saved_version}. {hint}")
    return document


def read_json(path: str, version: int) -> dict[str, Any]:
    return parse_json(read_bytes(path), version, path)
