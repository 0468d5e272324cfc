"""Builds batches and copies them to their devices in the background."""

import collections
import itertools
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from subchar_tf.core.backend import tf

T = TypeVar("T")
U = TypeVar("U")

_ALIGNMENT = 64  # elements; an aligned slice shares the memory of its tensor


def map_in_background(
    function: Callable[[T], U], items: Iterator[T], thread_count: int, lookahead: int
) -> Iterator[U]:
    """Yields `function(item)` for endless `items` in order, `lookahead` results in advance."""
    pool = ThreadPoolExecutor(thread_count)
    try:
        futures = collections.deque(
            pool.submit(function, x) for x in itertools.islice(items, lookahead)
        )
        for item in items:
            result = futures.popleft().result()
            futures.append(pool.submit(function, item))
            yield result
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def upload_arrays(arrays: Sequence[np.ndarray], device: str) -> list[tf.Tensor]:
    """Copies flat float32 `arrays` to `device`, each with zeros appended.

    They travel together, because a copy to a GPU first waits for all work that is queued there.
    """
    arrays = [np.pad(array, (0, -len(array) % _ALIGNMENT)) for array in arrays]
    with tf.device(device):
        return tf.split(tf.constant(np.concatenate(arrays)), list(map(len, arrays)))
