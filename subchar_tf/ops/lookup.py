"""Lookups in a table of few rows."""

from subchar_tf.core.backend import tf
from subchar_tf.ops.compilation import is_compiling


def look_up_rows(table: tf.Tensor, ids: tf.Tensor, dtype: tf.DType) -> tf.Tensor:
    """Returns the rows `ids` [tokens] of `table`, cast to `dtype`.

    On a GPU, the gradient of a gather adds all tokens to the same few rows one after another, and
    that of a product does not.
    """
    if is_compiling():
        return tf.one_hot(ids, table.shape[0], dtype=dtype) @ tf.cast(table, dtype)
    return tf.cast(tf.gather(table, ids), dtype)
