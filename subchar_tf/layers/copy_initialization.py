"""The matrices with which an untrained Transformer can already copy its source.

From random weights it takes thousands of updates to learn copying, which names, numbers and shared
characters all need. Here the first encoder layer marks each piece with its predecessor, and
cross-attention looks up the last generated piece among those marks and returns its successor.
"""

from collections.abc import Sequence

import numpy as np

from subchar_tf.core.backend import keras, tf
from subchar_tf.layers.embedding import encode_positions

_POSITION_MARGIN = 6.75  # by which a head's score for its position exceeds the adjacent ones
_MATCH_SCALE = 1.3


class CopyInitializer:
    """Reserves the first `band_size` features for the position encodings."""

    def __init__(self, hidden_size: int, head_count: int, seed: int) -> None:
        self._hidden_size, self._head_count = hidden_size, head_count
        self.band_size = min(hidden_size // head_count, hidden_size // 4) // 2 * 2
        self._rng = np.random.default_rng(seed)
        self.mark_rotation = self._draw_rotation()

    def _draw_rotation(self) -> np.ndarray:
        return np.linalg.qr(self._rng.normal(size=[self._hidden_size] * 2)).Q

    def clear_position_band(self, weight: keras.Variable) -> None:
        """Zeroes the reserved columns of the embedding `weight`, and keeps its variance."""
        scale = (self._hidden_size / (self._hidden_size - self.band_size)) ** 0.5
        weight.assign(weight.numpy() * (np.arange(self._hidden_size) >= self.band_size) * scale)

    def build_shift_kernel(self, shifts: Sequence[int]) -> np.ndarray:
        """Returns a [query | key] kernel whose heads in turn attend `shifts` positions back."""
        head_size, evens = self._hidden_size // self._head_count, np.arange(0, self.band_size, 2)
        distances = tf.constant([1, *np.resize(shifts, self._head_count)])
        encodings = encode_positions(distances, self._hidden_size).numpy()
        sines, cosines = encodings[:, evens], encodings[:, evens + 1]
        kernel = np.zeros([self._hidden_size, 2, self._head_count, head_size])
        for head, (sin, cos) in enumerate(zip(sines[1:], cosines[1:])):
            queries, keys = kernel[:, 0, head], kernel[:, 1, head]
            queries[evens, evens] = queries[evens + 1, evens + 1] = cos
            queries[evens, evens + 1], queries[evens + 1, evens] = sin, -sin
            keys[: self.band_size, : self.band_size] = np.eye(self.band_size)
        scale = (_POSITION_MARGIN * head_size**0.5 / sum(1 - cosines[0])) ** 0.5
        return kernel.reshape(self._hidden_size, -1) * scale

    def draw_lookup_kernels(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Returns the query, [key | value] and output kernels of a cross-attention layer."""
        query, value = self._draw_rotation() * _MATCH_SCALE, self._draw_rotation()
        return query, np.hstack([self.mark_rotation.T @ query, value]), value.T
