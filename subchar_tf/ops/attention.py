"""Scaled dot-product attention, and its variant for a memory that many decoding steps read."""

from typing import NamedTuple

from subchar_tf.core.backend import tf
from subchar_tf.ops.compilation import is_compiling


class KeysValues(NamedTuple):
    keys: tf.Tensor  # [batch, heads, length, head_size]
    values: tf.Tensor


class KeyValueCache(NamedTuple):
    """`KeysValues` with the keys scaled and transposed once, and an axis for the queries."""

    keys: tf.Tensor  # [batch, 1, heads, head_size, length]
    values: tf.Tensor  # [batch, 1, heads, length, head_size]

    @classmethod
    def from_memory(cls, keys: tf.Tensor, values: tf.Tensor) -> "KeyValueCache":
        keys = tf.transpose(keys * keys.shape[3] ** -0.5, [0, 1, 3, 2])
        return cls(tf.expand_dims(keys, 1), tf.expand_dims(values, 1))


def extend_cache(cache: KeysValues, step: KeysValues, position: tf.Tensor) -> KeysValues:
    """Appends one `step` to `cache`. A compiled cache has its final length from the start."""
    if not is_compiling():
        return KeysValues(*(tf.concat(pair, 2) for pair in zip(cache, step)))
    # TensorFlow has no public op that XLA turns into an update in place.
    from tensorflow.compiler.tf2xla.python.xla import dynamic_update_slice

    start = tf.stack([0, 0, position, 0])
    return KeysValues(*(dynamic_update_slice(*pair, start) for pair in zip(cache, step)))


def compute_mask_bias(mask: tf.Tensor, dtype: str) -> tf.Tensor:
    """Returns the term to add to attention scores: 0 where `mask` is true. Finite in float16."""
    return tf.cast(tf.where(mask, 0.0, -3e4), dtype)


def attend(
    queries: tf.Tensor, memory: KeysValues, bias: tf.Tensor | None
) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns the context, shaped like `queries`, and the weights [batch, heads, queries, keys]."""
    scores = tf.matmul(queries * queries.shape[3] ** -0.5, memory.keys, transpose_b=True)
    weights = tf.nn.softmax(scores if bias is None else scores + bias)
    return tf.matmul(weights, memory.values), weights


def attend_to_cache(
    queries: tf.Tensor, cache: KeyValueCache, bias: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """Like `attend`, for `queries` [batch, queries, heads, 1, head_size].

    Each query has its own product: one for a whole beam spends longer packing than multiplying.
    """
    weights = tf.nn.softmax(tf.matmul(queries, cache.keys) + tf.expand_dims(bias, 1))
    return tf.matmul(weights, cache.values), weights
