"""Maps a function over sentences in length-sorted batches of bounded size."""

from collections.abc import Callable, Sequence
from typing import Any

from subchar_tf.core.backend import tf


def map_in_batches(
    function: Callable[[tf.Tensor], Sequence[tf.Tensor]],
    lengths: tf.Tensor,
    max_tokens: int,
    output_specs: Sequence[tf.TensorSpec],
) -> list[tf.Tensor]:
    """Calls `function` on batches of indices into `lengths`; returns the outputs in input order.

    A batch has at most about `max_tokens` tokens, in sentences of similar length.
    `output_specs` gives the dtype and the per-sentence shape of each output.
    """
    order = tf.argsort(lengths, direction="DESCENDING", stable=True)
    lengths = tf.gather(tf.cast(lengths, tf.int32), order)

    def run_batch(start: tf.Tensor, arrays: list[tf.TensorArray]) -> tuple[Any, ...]:
        max_length = lengths[start]
        next_lengths = lengths[start : start + tf.maximum(max_tokens // (max_length + 1), 1)]
        end = start + tf.reduce_sum(tf.cast(2 * next_lengths + 16 >= max_length, tf.int32))
        results = function(order[start:end])
        return end, [array.write(array.size(), x) for array, x in zip(arrays, results)]

    # The first, empty entry gives the result its shape when there are no sentences.
    arrays = [
        tf.TensorArray(
            spec.dtype, 0, dynamic_size=True, infer_shape=False, element_shape=[None, *spec.shape]
        ).write(0, tf.zeros([0, *spec.shape], spec.dtype))
        for spec in output_specs
    ]
    _, arrays = tf.while_loop(
        lambda start, _: start < tf.size(order), run_batch, (0, arrays), parallel_iterations=1
    )
    inverse_order = tf.math.invert_permutation(order)
    return [tf.gather(array.concat(), inverse_order) for array in arrays]
