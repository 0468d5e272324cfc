"""Moves activations between [tokens, hidden] and attention's [batch, heads, length, head_size]."""

from typing import NamedTuple, TypeAlias

import numpy as np

from subchar_tf.core.backend import tf


class UnpaddedLayout(NamedTuple):
    """Describes [tokens, hidden] rows that hold only the non-padding positions of a batch."""

    flat_indices: tf.Tensor  # [tokens]: each row's index in the flattened batch
    row_indices: tf.Tensor  # [batch, length]: each position's row; any row for padding

    @classmethod
    def from_mask(cls, padding_mask: tf.Tensor) -> "UnpaddedLayout":
        flat_mask = tf.reshape(padding_mask, [-1])
        row_indices = tf.maximum(tf.cumsum(tf.cast(flat_mask, tf.int32)) - 1, 0)
        flat_indices = tf.cast(tf.reshape(tf.where(flat_mask), [-1]), tf.int32)
        return cls(flat_indices, tf.reshape(row_indices, tf.shape(padding_mask)))


Length: TypeAlias = int | tf.Tensor
"""The number of consecutive [tokens, hidden] rows that belong to one row of the batch."""
Layout: TypeAlias = Length | UnpaddedLayout


def _is_single_step(layout: Layout) -> bool:
    return isinstance(layout, int) and layout == 1


def split_heads(x: tf.Tensor, layout: Layout, head_count: int, head_size: int) -> list[tf.Tensor]:
    """Maps [tokens, n * hidden] to n tensors [batch, heads, length, head_size]."""
    tensor_count = x.shape[1] // (head_count * head_size)
    if _is_single_step(layout):  # needs no transpose
        x = tf.reshape(x, [-1, tensor_count * head_count, 1, head_size])
        return tf.split(x, tensor_count, 1)
    if isinstance(layout, UnpaddedLayout):  # one gather both pads and transposes
        heads = np.arange(tensor_count * head_count, dtype=np.int32).reshape(tensor_count, 1, -1, 1)
        indices = tf.expand_dims(layout.row_indices * heads.size, 1) + heads
        return tf.unstack(tf.gather(tf.reshape(x, [-1, head_size]), indices), tensor_count)
    x = tf.reshape(x, [-1, layout, tensor_count, head_count, head_size])
    return tf.unstack(tf.transpose(x, [2, 0, 3, 1, 4]), tensor_count)


def merge_heads(x: tf.Tensor, layout: Layout, head_count: int, head_size: int) -> tf.Tensor:
    """Maps [batch, heads, length, head_size] to [tokens, hidden]."""
    if isinstance(layout, UnpaddedLayout):
        indices, length = tf.expand_dims(layout.flat_indices, 1), tf.shape(layout.row_indices)[1]
        heads = indices // length * head_count + np.arange(head_count, dtype=np.int32)
        x = tf.gather(tf.reshape(x, [-1, head_size]), heads * length + indices % length)
    elif not _is_single_step(layout):
        x = tf.transpose(x, [0, 2, 1, 3])
    return tf.reshape(x, [-1, head_count * head_size])
