"""RMS normalization without a gain: the projection that follows can learn any gain."""

from collections.abc import Callable

from subchar_tf.core.backend import tf

EPSILON = 1e-6


def _normalize(x: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    # Squares overflow float16; bfloat16 has the range of float32.
    upcast = tf.cast(x, tf.float32) if x.dtype == tf.float16 else x
    scale = tf.math.rsqrt(tf.reduce_mean(tf.square(upcast), 1, keepdims=True) + EPSILON)
    scale = tf.cast(scale, x.dtype)
    return x * scale, scale


@tf.custom_gradient
def _normalize_with_gradient(x: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tf.Tensor]]:
    y, scale = _normalize(x)
    return y, lambda dy: (dy - y * tf.reduce_mean(dy * y, 1, keepdims=True)) * scale


def rms_norm(x: tf.Tensor, training: bool = False) -> tf.Tensor:
    """Scales each row of `x` to a root mean square of 1. `training` selects a faster gradient."""
    return _normalize_with_gradient(x) if training else _normalize(x)[0]
