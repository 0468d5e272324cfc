"""The directory layout of an export, shared by the code that writes and loads it."""

from collections.abc import Iterable
from typing import Any

from subchar_tf.core import files
from subchar_tf.job.checkpoints import Weights, read_tensors

FORMAT_VERSION = 1
ASSETS_EXTRA = "assets.extra"
GRAPH_FILE = "saved_model.pb"
"""Published last, so a version that has it is complete."""
_METADATA_PATH = files.join(ASSETS_EXTRA, "metadata.json")
_CHECKPOINT_KEY = "weights/{}/.ATTRIBUTES/VARIABLE_VALUE"


def _list_all_versions(directory: str) -> list[int]:
    return sorted(int(name) for name in files.list_directory(directory) if name.isdecimal())


def list_versions(directory: str) -> list[int]:
    """Returns the complete SavedModel versions in the export `directory`, in ascending order."""
    versions = _list_all_versions(directory)
    return [x for x in versions if files.path_exists(files.join(directory, str(x), GRAPH_FILE))]


def find_next_version(directory: str) -> int:
    """Returns a version above every numbered entry of `directory`, complete or not."""
    return max(_list_all_versions(directory), default=0) + 1


def find_export(path: str) -> str | None:
    """Returns the newest SavedModel in a job or export directory, or `path` if it is one."""
    if files.path_exists(files.join(path, GRAPH_FILE)):
        return path
    for directory in (files.join(path, "export"), path):
        if versions := list_versions(directory):
            return files.join(directory, str(versions[-1]))
    return None


def write_metadata(export_path: str, metadata: dict[str, Any]) -> None:
    files.write_json(files.join(export_path, _METADATA_PATH), FORMAT_VERSION, metadata)


def read_metadata(export_path: str) -> dict[str, Any]:
    return files.read_json(files.join(export_path, _METADATA_PATH), FORMAT_VERSION)


def get_attribute_name(variable_name: str) -> str:
    """Returns the key of `variable_name` in the SavedModel's `weights` mapping."""
    return variable_name.replace("/", "__")


def read_weights(export_path: str, names: Iterable[str]) -> Weights:
    keys = {name: _CHECKPOINT_KEY.format(get_attribute_name(name)) for name in names}
    return read_tensors(files.join(export_path, "variables"), keys)
