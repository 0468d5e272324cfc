import numpy as np

from subchar_tf.core.backend import tf
from subchar_tf.inference.batching import map_in_batches


def test_map_in_batches_groups_by_length_within_max_tokens():
    lengths = tf.constant([3, 200, 4, 5, 190] + [10] * 100)

    def describe_batch(indices):
        batch = tf.gather(lengths, indices)
        return [batch, *(tf.fill(tf.shape(batch), x) for x in (tf.reduce_max(batch), len(batch)))]

    outputs = map_in_batches(describe_batch, lengths, 700, [tf.TensorSpec([], tf.int32)] * 3)
    row_lengths, max_lengths, batch_sizes = map(np.array, outputs)
    assert list(row_lengths) == list(lengths)
    assert max(max_lengths[row_lengths < 100]) == 10
    assert 600 < max(max_lengths * batch_sizes) <= 700
