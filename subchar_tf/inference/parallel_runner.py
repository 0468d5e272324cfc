"""Runs a pipeline task from Python, on all CPU cores."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from subchar_tf.core.backend import graph_function, tf
from subchar_tf.inference.pipeline import Outputs

CHUNK_SIZE = 64  # rows per graph call; fixed, so that results do not depend on the core count
_GPU_THREAD_COUNT = 4  # Each thread uses GPU memory that a concurrent training job may need.

Row = dict[str, Any]


def _get_thread_count() -> int:
    if tf.config.get_visible_devices("GPU"):
        return _GPU_THREAD_COUNT
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class ParallelRunner:
    """Calls `task(*columns, seed)` concurrently on chunks of rows of similar length.

    One graph call runs its batches sequentially, since their loops have side effects.
    `seed` is int32 [2], and differs between chunks.
    """

    def __init__(
        self, task: Callable[..., Outputs], column_count: int = 1, chunk_size: int = CHUNK_SIZE
    ) -> None:
        text_spec, seed_spec = tf.TensorSpec([None], tf.string), tf.TensorSpec([2], tf.int32)
        self._chunk_size = chunk_size
        self._task = graph_function(task, *[text_spec] * column_count, seed_spec)

    def __call__(self, *columns: Sequence[str], seed: int = 0) -> list[Row]:
        """Returns the outputs of the task for each row of `columns`, in input order."""
        if any(isinstance(column, str) for column in columns):
            raise TypeError("Pass a list of strings, not one string.")
        rows = [[text.encode(errors="surrogatepass") for text in row] for row in zip(*columns)]
        order = sorted(range(len(rows)), key=lambda index: -max(map(len, rows[index])))
        chunks = [
            order[start : start + self._chunk_size]
            for start in range(0, len(order), self._chunk_size)
        ]
        results: dict[int, Row] = {}

        def run_chunk(chunk_index: int, indices: list[int]) -> None:
            inputs = [tf.constant(column) for column in zip(*(rows[index] for index in indices))]
            outputs = self._task(*inputs, tf.constant([seed, chunk_index]))
            for index, *values in zip(indices, *(x.numpy().tolist() for x in outputs.values())):
                results[index] = dict(zip(outputs, values))

        if len(chunks) == 1:
            run_chunk(0, order)
        else:
            with ThreadPoolExecutor(_get_thread_count()) as pool:
                list(pool.map(run_chunk, range(len(chunks)), chunks))  # re-raises any exception
        return [results[index] for index in range(len(rows))]
