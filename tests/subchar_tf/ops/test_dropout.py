import numpy as np
import pytest

from subchar_tf.core.backend import graph_function, tf
from subchar_tf.ops.dropout import apply_dropout
from tests.numerics import assert_same_function, draw_normal


@pytest.mark.parametrize("rate", [0.0, 0.1, 0.25, 0.9])
def test_apply_dropout_has_the_statistics_of_tensorflow_dropout(rate):
    x, seed = tf.ones([999, 101]), tf.constant([1, 2], tf.int64)  # the size is not a multiple of 4
    actual = apply_dropout(x, rate, seed).numpy()
    expected = tf.nn.experimental.stateless_dropout(x, rate, seed).numpy()
    assert np.mean(actual == 0) == pytest.approx(np.mean(expected == 0), abs=0.01)
    assert actual.max() == pytest.approx(expected.max(), rel=0.02)
    assert actual.mean() == pytest.approx(1, abs=0.03)


def test_apply_dropout_multiplies_by_a_mask_that_the_seed_determines():
    def drop_half(x, seed=0):
        return apply_dropout(x, 0.5, tf.constant([seed, 0], tf.int64))

    mask = drop_half(tf.ones([7, 9])).numpy()
    assert set(mask.flat) == {0, 2}
    assert_same_function(drop_half, lambda x: x * mask, draw_normal(7, 9))
    assert (drop_half(tf.ones([7, 9]), seed=1).numpy() != mask).any()


def test_compiled_dropout_draws_independent_masks():
    drop = graph_function(
        lambda seed: apply_dropout(tf.ones([512, 256]), 0.25, seed), jit_compile=True
    )
    seeds = [(0, 0), (0, 1), (1, 0), (1 << 48, 0), (2 << 48, 0)]
    masks = [drop(tf.constant(seed, tf.int64)).numpy() == 0 for seed in seeds]
    masks += [np.roll(masks[0], 1, axis) for axis in range(2)]
    np.testing.assert_allclose(np.mean(masks, (1, 2)), 0.25, atol=0.005)
    correlations = np.corrcoef(np.reshape(masks, [len(masks), -1]))
    np.testing.assert_allclose(correlations, np.eye(len(masks)), atol=0.012)
