import numpy as np
import pytest

from subchar_tf.core.backend import tf
from subchar_tf.ops.top_k import find_argmax, find_top_continuations, gather_per_row
from tests.numerics import draw_normal


def test_gather_per_row_matches_numpy():
    x, indices = draw_normal(2, 5), np.array([[4, 0, 0], [1, 2, 3]])
    expected = np.take_along_axis(x.numpy(), indices, 1)
    np.testing.assert_array_equal(gather_per_row(x, indices), expected)


def test_find_argmax_matches_numpy():
    scores = draw_normal(7, 100)
    np.testing.assert_array_equal(find_argmax(scores), np.argmax(scores, 1))


@pytest.mark.parametrize("vocab_size", [5, 640, 1001])
def test_find_top_continuations_matches_full_sort(vocab_size):
    prefix_scores, log_probs = draw_normal(7, 3), draw_normal(7, 3, vocab_size).numpy()
    log_probs[0, 1, -4:] += 9  # the maxima share the block that is padded
    flat_log_probs = tf.reshape(log_probs, [21, vocab_size])
    sums, beam_indices, ids = find_top_continuations(prefix_scores, flat_log_probs, 3, 6)
    all_sums = (prefix_scores.numpy()[:, :, None] + log_probs).reshape(7, -1)
    np.testing.assert_array_equal(beam_indices * vocab_size + ids, np.argsort(-all_sums)[:, :6])
    np.testing.assert_allclose(sums, -np.sort(-all_sums)[:, :6], atol=1e-5)
