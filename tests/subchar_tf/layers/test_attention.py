import numpy as np
import pytest

from subchar_tf.core.backend import keras, tf
from subchar_tf.layers.attention import AdditiveAttention, CrossAttention, SelfAttention
from subchar_tf.ops.attention import KeysValues, KeyValueCache, compute_mask_bias
from subchar_tf.ops.heads import UnpaddedLayout
from tests.numerics import assert_same_function, draw_normal

PADDING_MASK = np.arange(5) < np.array([[5], [2], [3]])


def flatten_rows(x):
    return tf.reshape(x, [-1, 8])


def build_keras_attention(query_key_value, merge):
    """Returns Keras's layer of 2 heads of size 4, with the kernels [8, 24] and [8, 8]."""
    layer = keras.layers.MultiHeadAttention(2, 4, use_bias=False)
    layer.build((None, None, 8), (None, None, 8))
    kernels = np.moveaxis(np.reshape(query_key_value, [8, 3, 2, 4]), 1, 0)
    layer.set_weights([*kernels, np.reshape(merge, [2, 4, 8])])
    return layer


def test_self_attention_matches_keras():
    layer, bias = SelfAttention(8, 2), compute_mask_bias(np.tri(5, dtype=bool), "float32")
    kernels = layer.query_key_value.kernel.numpy(), layer.merge.kernel.numpy()
    reference = build_keras_attention(*kernels)
    assert_same_function(
        lambda x: layer(flatten_rows(x), layout=5, bias=bias)[0],
        lambda x: reference(x, x, use_causal_mask=True),
        draw_normal(3, 5, 8),
    )


@pytest.mark.parametrize("memory_type", [KeysValues, KeyValueCache])
def test_cross_attention_matches_keras(memory_type):
    layer, x, encoded = CrossAttention(8, 2), draw_normal(3, 4, 8), draw_normal(3, 5, 8)
    query_key_value = np.hstack([layer.query.kernel.numpy(), layer.key_value.kernel.numpy()])
    reference = build_keras_attention(query_key_value, layer.merge.kernel.numpy())
    bias = compute_mask_bias(PADDING_MASK, "float32")[:, None, None]

    def run_layer(x):
        if memory_type is KeyValueCache:
            layout = UnpaddedLayout.from_mask(PADDING_MASK)
            memory = layer.project_memory(encoded[PADDING_MASK], layout)
        else:
            memory = layer.project_memory(flatten_rows(encoded), 5)
        assert isinstance(memory, memory_type)
        return layer(flatten_rows(x), length=4, memory=memory, bias=bias)

    def run_reference(x):
        mask = tf.constant(PADDING_MASK[:, None])
        return reference(x, encoded, attention_mask=mask, return_attention_scores=True)

    assert_same_function(lambda x: run_layer(x)[0], lambda x: run_reference(x)[0], x, [encoded])
    np.testing.assert_allclose(run_layer(x)[1], np.mean(run_reference(x)[1], 1), atol=1e-5)


def test_additive_attention_matches_keras():
    layer, x, encoded = AdditiveAttention(8), draw_normal(3, 4, 8), draw_normal(3, 5, 8)
    reference = keras.layers.AdditiveAttention()
    reference.build([(None, None, layer.key_size)] * 2)
    reference.set_weights([layer.score.kernel.numpy()[:, 0]])
    query_kernel, key_kernel = layer.query.kernel.value, layer.key.kernel.value

    def run_layer(x):
        memory = layer.project_memory(flatten_rows(encoded), PADDING_MASK)
        return layer(flatten_rows(x), length=4, memory=memory)

    def run_reference(x):
        inputs, mask = [x @ query_kernel, encoded, encoded @ key_kernel], tf.constant(PADDING_MASK)
        return reference(inputs, mask=[None, mask], return_attention_scores=True)

    weights = [encoded, query_kernel, key_kernel]
    assert_same_function(lambda x: run_layer(x)[0], lambda x: run_reference(x)[0], x, weights)
    np.testing.assert_allclose(run_layer(x)[1], run_reference(x)[1], atol=1e-5)
