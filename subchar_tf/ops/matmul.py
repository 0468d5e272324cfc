"""Products with weight matrices, in the memory layout that a CPU decodes fastest with.

Decoding multiplies a few rows by the same matrices at every step. For so few rows, a CPU is several
times slower on a transposed matrix, and half as fast when the matrix's rows are a multiple of 2 KiB
apart, because they alias in its cache. So inference caches a cast, transposed and padded copy.
"""

from subchar_tf.core.backend import keras, tf
from subchar_tf.ops.compilation import is_compiling
from subchar_tf.ops.weight_cache import DerivedWeight, get_inference_cache, read_weight

_ALIASING_STRIDE = 256
_PADDING_COLUMNS = 16


def matmul_weight(
    x: tf.Tensor, weight: keras.Variable | DerivedWeight, *, transpose: bool = False
) -> tf.Tensor:
    """Returns `x` [tokens, inputs] times `weight` or its transpose, in the dtype of `x`."""
    cache, dtype, column_count = get_inference_cache(), x.dtype, weight.shape[0 if transpose else 1]
    is_aliasing = column_count > _ALIASING_STRIDE and not column_count % _ALIASING_STRIDE
    is_aliasing &= not is_compiling()
    if cache is None or not (is_aliasing or transpose or dtype != weight.dtype):
        return tf.matmul(x, tf.cast(read_weight(weight), dtype), transpose_b=transpose)

    def compute_copy() -> tf.Tensor:
        # Not through `read_weight`: an export initializes its cache entries in no fixed order.
        matrix = tf.cast(weight.compute() if isinstance(weight, DerivedWeight) else weight, dtype)
        matrix = tf.transpose(matrix) if transpose else matrix
        return tf.pad(matrix, [[0, 0], [0, _PADDING_COLUMNS]]) if is_aliasing else matrix

    product = tf.matmul(x, cache(weight.path, compute_copy))
    return tf.slice(product, [0, 0], [-1, column_count]) if is_aliasing else product
