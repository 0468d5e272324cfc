"""Reads and writes `.npz` files whose `header` array is JSON with the format version."""

import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from subchar_tf.core import files
from subchar_tf.core.errors import UserError


def encode_json_array(content: Mapping[str, Any]) -> np.ndarray:
    return np.frombuffer(json.dumps(content).encode(), np.uint8)


def write_npz(path: str, arrays: Mapping[str, np.ndarray], *, compress: bool) -> None:
    buffer = io.BytesIO()
    (np.savez_compressed if compress else np.savez)(buffer, allow_pickle=False, **arrays)
    files.write_file(path, buffer.getvalue())


def read_npz(path: str, version: int) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Returns the header and the arrays of `path`. Rejects a format version above `version`."""
    try:
        arrays = dict(np.load(io.BytesIO(files.read_bytes(path))))
        return files.parse_json(arrays["header"].tobytes(), version, path), arrays
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error):
        raise UserError(f"{path} is damaged. Restore it from a backup.") from None
