"""Stateless dropout that spends one random byte on each element."""

from subchar_tf.core.backend import tf
from subchar_tf.ops.compilation import is_compiling


def _mix_bits(x: tf.Tensor) -> tf.Tensor:
    """The 32-bit finalizer of MurmurHash3 (Appleby), without its last shift."""
    for shift, multiplier in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        x = tf.bitwise.bitwise_xor(x, tf.bitwise.right_shift(x, shift)) * multiplier
    return x


def _hash_indices(size: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
    """Returns `size` pseudorandom bytes. Unlike Philox, XLA fuses this into its consumer."""
    key = tf.constant(0x9E3779B9, tf.uint32)
    for word in (seed[0], seed[1], tf.bitwise.right_shift(seed[0], 32)):
        key = _mix_bits(key + tf.cast(word, tf.uint32))
    counters = tf.cast(tf.range(size), tf.uint32) * 0x9E3779B9 + key
    return tf.cast(tf.bitwise.right_shift(_mix_bits(counters), 24), tf.int32)


def apply_dropout(x: tf.Tensor, rate: float, seed: tf.Tensor) -> tf.Tensor:
    """Drops elements of `x` at `rate`, rounded to a multiple of 1/256. `seed` is int64 [2]."""
    threshold, size = round(rate * 256), tf.size(x)
    if is_compiling():
        random_bytes = _hash_indices(size, seed)
    else:
        words = tf.random.stateless_uniform([(size + 3) // 4], seed, None, None, tf.int32)
        random_bytes = tf.reshape(tf.bitcast(words, tf.uint8), [-1])[:size]
    keep_mask = tf.reshape(random_bytes, tf.shape(x)) >= threshold
    return x * (tf.cast(keep_mask, x.dtype) * (256 / (256 - threshold)))
