import numpy as np
import pytest

from subchar_tf.core.backend import tf
from subchar_tf.layers.dropout import Dropout, seed_dropout


def draw_two_masks(seed):
    layer, x = Dropout(0.25), tf.ones([500, 64])
    with seed_dropout(tf.constant([seed, 2], tf.int64)):
        return np.array([layer(x, training=True), layer(x, training=True)])


def test_dropout_preserves_the_mean():
    masks = draw_two_masks(1)
    assert np.mean(masks == 0) == pytest.approx(0.25, abs=0.01)
    assert masks.mean() == pytest.approx(1, abs=0.02)


def test_seed_dropout_derives_masks_from_seed_and_call_order():
    first, second = masks = draw_two_masks(1)
    assert (first != second).any()
    assert (draw_two_masks(1) == masks).all()
    assert (draw_two_masks(2) != masks).any()


def test_dropout_without_seed_draws_a_new_mask_per_call():
    layer, x = Dropout(0.25), tf.ones([50, 64])
    assert np.any(layer(x, training=True) != layer(x, training=True))
