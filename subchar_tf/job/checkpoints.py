"""Checkpoints: a flat mapping from stable names to tensors, and a JSON file of training state.

The state file is written last and removed first, so a checkpoint that has one is complete.
"""

import contextlib
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from subchar_tf.core import files
from subchar_tf.core.backend import tf
from subchar_tf.core.errors import UserError

FORMAT_VERSION = 1
AVERAGE_SLOT = "average"
_STATE_FILE = "state.json"
_DECODING_FILE = "decoding.json"
_VARIABLES_PREFIX = "variables"

Weights = dict[str, np.ndarray]


@contextlib.contextmanager
def _open_variables(directory: str) -> Iterator[str]:
    """Yields the prefix under which TensorFlow can read the checkpoint in `directory`."""
    with files.wrap_io_errors("read", directory), files.avoid_glob_characters(directory) as path:
        try:
            yield files.join(path, _VARIABLES_PREFIX)
        except (tf.errors.DataLossError, tf.errors.OutOfRangeError):
            raise UserError(
                f"The weights in {directory} are damaged. Restore them from a backup, "
                "or move that checkpoint or version away to fall back on an earlier one."
            ) from None


def read_tensors(directory: str, keys: Mapping[str, str]) -> Weights:
    """Reads the checkpoint in `directory`. `keys` maps variable names to the keys in the file."""
    with _open_variables(directory) as prefix:
        tensors = tf.raw_ops.RestoreV2(
            prefix=prefix,
            tensor_names=list(keys.values()),
            shape_and_slices=[""] * len(keys),
            dtypes=[tf.float32] * len(keys),
        )
    return {name: tensor.numpy() for name, tensor in zip(keys, tensors)}


def assign_weights(variables: Mapping[str, tf.Variable], weights: Mapping[str, Any]) -> None:
    for name, variable in variables.items():
        variable.assign(weights[name])


class CheckpointStore:
    """The checkpoints of one job, by step."""

    def __init__(self, job_dir: str) -> None:
        self.directory = files.join(job_dir, "checkpoints")

    def _get_path(self, step: int, *names: str) -> str:
        return files.join(self.directory, f"step-{step:08d}", *names)

    def _list_all_steps(self) -> list[int]:
        names = files.list_directory(self.directory)
        matches = (re.fullmatch(r"step-(\d{8,})", name) for name in names)
        return sorted(int(match[1]) for match in matches if match)

    def list_steps(self) -> list[int]:
        """Returns the steps of the complete checkpoints, in ascending order."""
        steps = self._list_all_steps()
        return [step for step in steps if files.path_exists(self._get_path(step, _STATE_FILE))]

    def read_state(self, step: int) -> dict[str, Any]:
        return files.read_json(self._get_path(step, _STATE_FILE), FORMAT_VERSION)

    def read_decoding_defaults(self) -> dict[str, Any]:
        """Returns the decoding flags that were calibrated for the best checkpoint, if any."""
        path = self._get_path(self.select_steps("best")[0], _DECODING_FILE)
        return files.read_json(path, FORMAT_VERSION) if files.path_exists(path) else {}

    def write_decoding_defaults(self, flags: Mapping[str, Any]) -> None:
        path = self._get_path(self.select_steps("best")[0], _DECODING_FILE)
        files.write_json(path, FORMAT_VERSION, flags)

    def read_weights(self, step: int, names: Iterable[str]) -> Weights:
        return read_tensors(self._get_path(step), {name: name for name in names})

    def has_moving_average(self, step: int) -> bool:
        with _open_variables(self._get_path(step)) as prefix:
            entries = tf.train.list_variables(prefix)
        return any(name.startswith(f"{AVERAGE_SLOT}/") for name, _ in entries)

    def read_moving_averages(self, step: int, names: Iterable[str]) -> Weights:
        """Returns the moving averages of the weights `names`, or nothing if `step` has none."""
        keys = {name: f"{AVERAGE_SLOT}/{name}" for name in names}
        return read_tensors(self._get_path(step), keys) if self.has_moving_average(step) else {}

    def read_mean_weights(self, steps: list[int], names: Iterable[str]) -> Weights:
        sums = self.read_weights(steps[0], names)
        for step in steps[1:]:
            sums = {name: sums[name] + x for name, x in self.read_weights(step, sums).items()}
        return {name: x / len(steps) for name, x in sums.items()}

    def save(self, step: int, variables: Mapping[str, tf.Variable], state: dict[str, Any]) -> None:
        """Saves `step`. If it is saved already, only its `state` is rewritten."""
        with files.wrap_io_errors("save a checkpoint in", self.directory):
            if step not in self.list_steps():
                files.remove_path(self._get_path(step))
                files.gfile.makedirs(self._get_path(step))
                tf.raw_ops.SaveV2(
                    prefix=self._get_path(step, _VARIABLES_PREFIX),
                    tensor_names=list(variables),
                    shape_and_slices=[""] * len(variables),
                    tensors=[tf.convert_to_tensor(variable) for variable in variables.values()],
                )
            files.write_json(self._get_path(step, _STATE_FILE), FORMAT_VERSION, state)

    def prune(self, keep_count: int, best_step: int | None) -> None:
        """Removes incomplete checkpoints, and all but `best_step` and the last `keep_count`."""
        for step in set(self._list_all_steps()) - {*self.list_steps()[-keep_count:], best_step}:
            files.remove_path(self._get_path(step, _STATE_FILE))
            files.remove_path(self._get_path(step))

    def select_steps(self, selection: str) -> list[int]:
        """Returns the steps of `selection`: `best`, `latest` or `average`.

        The average is the latest step's moving average or, if it has none, over the steps kept.
        """
        if not (steps := self.list_steps()):
            raise UserError(f"There is no checkpoint in {self.directory} yet. Continue training.")
        state = self.read_state(steps[-1])
        if selection == "average" and not self.has_moving_average(steps[-1]):
            return steps[-state["keep_checkpoints"] :]
        best_step = state["best_step"]
        return [best_step if selection == "best" and best_step in steps else steps[-1]]
