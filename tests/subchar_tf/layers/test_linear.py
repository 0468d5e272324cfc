import pytest

from subchar_tf.core.backend import tf
from subchar_tf.layers.linear import FeedForward, Linear
from tests.numerics import assert_same_function, draw_normal


def test_linear_rejects_an_input_of_another_width():
    layer = Linear(8, 4)
    assert layer(tf.ones([3, 8])).shape == (3, 4)
    with pytest.raises(ValueError, match=r"\(None, 8\).*\(3, 24\)"):
        layer(tf.ones([3, 24]))


def test_feed_forward_matches_plain_products():
    layer = FeedForward(8, 512)
    inner, outer = kernels = [layer.inner.kernel.value, layer.outer.kernel.value]
    assert_same_function(layer, lambda x: tf.nn.relu(x @ inner) @ outer, draw_normal(5, 8), kernels)
