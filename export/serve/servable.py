"""One version of an export, run as in TF Serving: in a session, through its signatures."""

import os
import queue
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError

from subchar_tf.core import files
from subchar_tf.core.backend import tf
from subchar_tf.core.errors import UserError
from subchar_tf.job.loading import load_model_config, resolve_export_path

Columns = dict[str, list[Any]]  # The rows of each input or output of a signature, by name.


def _convert_to_list(array: np.ndarray) -> list[Any]:
    return (np.frompyfunc(bytes.decode, 1, 1)(array) if array.dtype == object else array).tolist()


class Servable:
    """The latest version in `model_dir`, or `model_dir` itself if it is one. Thread-safe."""

    def __init__(self, model_dir: str, thread_count: int = 1) -> None:
        """At most `thread_count` predictions run at a time, each on one thread."""
        self.path = resolve_export_path(model_dir)
        directory_name = os.path.basename(os.path.abspath(self.path))
        self.version = int(directory_name) if directory_name.isdecimal() else 1
        self.model_config = load_model_config(self.path)
        # A session ignores timeouts on the calling thread, and a shared pool is about 12% slower,
        # so each prediction gets a pool of one thread.
        config = tf.compat.v1.ConfigProto()
        self._free_pool_indices: queue.LifoQueue[int] = queue.LifoQueue()
        for pool_index in range(thread_count):
            config.session_inter_op_thread_pool.add(num_threads=1)
            self._free_pool_indices.put(pool_index)
        self._session = tf.compat.v1.Session(graph=tf.Graph(), config=config)
        try:
            with files.avoid_glob_characters(self.path) as literal_path:
                graph = tf.compat.v1.saved_model.load(self._session, ["serve"], literal_path)
        except (OSError, ValueError, RuntimeError, DecodeError, tf.errors.OpError):
            raise UserError(f"{self.path} is corrupt or incomplete. Export it again.") from None
        # The initialization op is stored as a signature without inputs.
        self.signatures = {name: spec for name, spec in graph.signature_def.items() if spec.inputs}

    def predict(
        self, signature_name: str, inputs: Mapping[str, Sequence[bytes]], timeout_seconds: int = 0
    ) -> Columns:
        """Cancels the run and raises `TimeoutError` after `timeout_seconds`, unless that is 0."""
        signature = self.signatures[signature_name]
        fetches = {name: info.name for name, info in sorted(signature.outputs.items())}
        # NumPy's fixed-width string dtype would drop trailing NUL bytes.
        feeds = {info.name: np.array(inputs[key], object) for key, info in signature.inputs.items()}
        options = tf.compat.v1.RunOptions(
            timeout_in_ms=1000 * timeout_seconds, inter_op_thread_pool=self._free_pool_indices.get()
        )
        try:
            outputs = self._session.run(fetches, feeds, options)
        except tf.errors.DeadlineExceededError:
            raise TimeoutError from None
        finally:
            self._free_pool_indices.put(options.inter_op_thread_pool)
        return {name: _convert_to_list(array) for name, array in outputs.items()}

    def warm_up(self) -> None:
        """Runs each signature once, so that no request waits for graph optimization."""
        rows = [sample.encode() for sample in self.model_config.samples[:2]]
        for name, signature in self.signatures.items():
            self.predict(name, dict.fromkeys(signature.inputs, rows))
