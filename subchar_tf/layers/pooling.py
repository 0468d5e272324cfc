"""Pooling of adjacent positions, which gives the encoder fewer positions than pieces."""

from typing import Any, NamedTuple

import numpy as np

from subchar_tf.core.backend import keras, tf
from subchar_tf.layers.base import Layer
from subchar_tf.layers.packing import compute_positions
from subchar_tf.ops.compilation import is_compiling
from subchar_tf.ops.lookup import look_up_rows
from subchar_tf.tokenization.mpe_tags import END, TAG_NAMES, Pieces, starts_character
from subchar_tf.tokenization.vocabulary import PAD


class PoolingSegments(NamedTuple):
    """Assigns the positions of a padded batch to segments of adjacent positions."""

    indices: tf.Tensor  # [batch, length]: each position's segment in its row; -1 for padding
    padding_mask: tf.Tensor  # [batch, segments]
    sentence_ids: tf.Tensor | None = None  # [batch, segments], if the rows are packed

    @classmethod
    def from_packed(
        cls, is_start: tf.Tensor, sentence_ids: tf.Tensor, length: int
    ) -> "PoolingSegments":
        """Returns `length` segments a row, each of which begins where `is_start` is true."""
        indices = tf.where(sentence_ids > 0, tf.cumsum(tf.cast(is_start, tf.int32), 1) - 1, -1)
        is_member = indices[:, None] == tf.range(length)[:, None]
        sentence_ids = tf.reduce_max(tf.where(is_member, sentence_ids[:, None], 0), 2)
        return cls(indices, sentence_ids > 0, sentence_ids)

    @classmethod
    def from_characters(cls, source: Pieces) -> "PoolingSegments":
        """One segment for the pieces of a character, or for a piece of whole characters."""
        padding_mask = source.ids != PAD
        counts = tf.cumsum(tf.cast(starts_character(*source) & padding_mask, tf.int32), 1)
        # XLA needs shapes that do not depend on the data, so there the length stays.
        length = tf.shape(counts)[1] if is_compiling() else tf.maximum(tf.reduce_max(counts), 1)
        return cls(tf.where(padding_mask, counts - 1, -1), tf.range(length) < counts[:, -1:])

    @classmethod
    def from_stride(cls, padding_mask: tf.Tensor, stride: int) -> "PoolingSegments":
        indices = tf.range(tf.shape(padding_mask)[1]) // stride
        return cls(tf.where(padding_mask, indices, -1), padding_mask[:, ::stride])

    def downsample(self, stride: int) -> "PoolingSegments":
        """Groups every `stride` of these segments. Packed rows keep their length."""
        if (sentence_ids := self.sentence_ids) is None:
            return self.from_stride(self.padding_mask, stride)
        is_start = compute_positions(sentence_ids) % stride == 0
        return self.from_packed(is_start, sentence_ids, sentence_ids.shape[1])

    def flatten(self) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns segment ids [batch * length] that run through the batch, and their count."""
        batch_size, segment_count = tf.unstack(tf.shape(self.padding_mask), 2)
        ids = self.indices + tf.range(batch_size)[:, None] * segment_count
        return tf.reshape(tf.where(self.indices < 0, -1, ids), [-1]), batch_size * segment_count

    def pool(self, x: tf.Tensor) -> tf.Tensor:
        """Maps [batch * length, hidden] to [batch * segments, hidden], at the same scale."""
        if is_compiling():  # on a GPU, a product is faster than a scatter
            members = tf.one_hot(self.indices, tf.shape(self.padding_mask)[1], axis=1)
            weights = members * tf.math.rsqrt(tf.maximum(tf.reduce_sum(members, 2, True), 1.0))
            rows = tf.reshape(x, [-1, tf.shape(self.indices)[1], x.shape[1]])
            return tf.reshape(tf.cast(weights, x.dtype) @ rows, [-1, x.shape[1]])
        segment_ids, count = self.flatten()
        sizes = tf.math.unsorted_segment_sum(tf.ones(tf.shape(segment_ids)), segment_ids, count)
        scales = tf.cast(tf.math.rsqrt(tf.maximum(sizes, 1.0)), x.dtype)
        return tf.math.unsorted_segment_sum(x, segment_ids, count) * scales[:, None]


def _initialize_gains(shape: tuple[int, int], dtype: Any = None) -> tf.Tensor:
    """Ones for the outer pieces, so that a character in two pieces is near the whole one."""
    noise = keras.initializers.RandomNormal(stddev=1.0)(shape, dtype)
    return tf.where(np.arange(shape[0])[:, None] <= END, 1.0, noise)


class CharacterPooling(Layer):
    """Sums each character's pieces. A gain for each MPE tag preserves their order in the sum."""

    def __init__(self, hidden_size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        shape = (len(TAG_NAMES), hidden_size)
        self.gains = self.add_weight(shape, _initialize_gains, name="gains", autocast=False)

    def call(self, x: tf.Tensor, *, tags: tf.Tensor, segments: PoolingSegments) -> tf.Tensor:
        gains = look_up_rows(tf.convert_to_tensor(self.gains), tf.reshape(tags, [-1]), x.dtype)
        return segments.pool(x * gains)
