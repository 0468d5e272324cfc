import numpy as np
import pytest

from subchar_tf.core.backend import tf
from subchar_tf.ops.attention import (
    KeysValues,
    KeyValueCache,
    attend,
    attend_to_cache,
    compute_mask_bias,
)
from tests.numerics import draw_normal

MASK = np.array([[1, 1, 1, 1, 1], [1, 1, 0, 0, 0]], bool)[:, None, None]


@pytest.fixture
def queries():
    return draw_normal(2, 3, 6, 4)  # [batch, heads, queries, head_size]


@pytest.fixture
def memory():
    return KeysValues(draw_normal(2, 3, 5, 4, seed=1), draw_normal(2, 3, 5, 4, seed=2))


def compute_reference(queries, memory, mask):
    scores = np.exp(np.einsum("bhqd,bhkd->bhqk", queries, memory.keys) / 4**0.5) * mask
    weights = scores / scores.sum(-1, keepdims=True)
    return weights @ memory.values.numpy(), weights


@pytest.mark.parametrize("is_masked", [False, True])
def test_attend_matches_numpy(queries, memory, is_masked):
    outputs = attend(queries, memory, compute_mask_bias(MASK, "float32") if is_masked else None)
    for actual, expected in zip(
        outputs, compute_reference(queries, memory, MASK | (not is_masked))
    ):
        np.testing.assert_allclose(actual, expected, atol=1e-5)


def test_attend_to_cache_matches_numpy(queries, memory):
    cache, bias = KeyValueCache.from_memory(*memory), compute_mask_bias(MASK, "float32")
    outputs = attend_to_cache(tf.transpose(queries, [0, 2, 1, 3])[:, :, :, None], cache, bias)
    for actual, expected in zip(outputs, compute_reference(queries, memory, MASK)):
        np.testing.assert_allclose(actual[:, :, :, 0], expected.swapaxes(1, 2), atol=1e-5)


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_compute_mask_bias_keeps_softmax_finite(dtype):
    weights = tf.nn.softmax(compute_mask_bias([[True, False], [False, False]], dtype))
    np.testing.assert_array_equal(tf.cast(weights, tf.float32), [[1, 0], [0.5, 0.5]])
