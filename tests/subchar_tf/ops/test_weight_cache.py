import gc
from unittest import mock

import numpy as np
import pytest

from subchar_tf.core.backend import graph_function, keras, tf
from subchar_tf.ops.matmul import matmul_weight
from subchar_tf.ops.weight_cache import (
    DerivedWeight,
    PerCallWeightCache,
    PersistentWeightCache,
    get_inference_cache,
    read_weight,
    use_weight_cache,
)
from tests.numerics import draw_normal


def test_use_weight_cache_restores_the_outer_scope():
    with use_weight_cache(cache := PerCallWeightCache()):
        with use_weight_cache(PerCallWeightCache(), training=True):
            assert get_inference_cache() is None
        assert get_inference_cache() is cache
    assert get_inference_cache() is None


@pytest.mark.parametrize("cache_type", [PerCallWeightCache, PersistentWeightCache])
def test_read_weight_computes_a_derived_weight_once_per_cache(cache_type):
    compute = mock.Mock(return_value=draw_normal(2, 3))
    weight = DerivedWeight("table", (2, 3), compute)
    with use_weight_cache(cache_type()):
        np.testing.assert_array_equal([read_weight(weight) for _ in range(2)], [compute()] * 2)
    assert compute.call_count == 2  # once for the cache and once for the expected value
    read_weight(weight)
    assert compute.call_count == 3


def test_persistent_cache_is_recomputed_by_each_load_of_a_saved_model(tmp_path):
    x, weight, root = draw_normal(3, 8), keras.Variable(draw_normal(512, 8)), tf.Module()
    root.weight, root.cache = weight.value, PersistentWeightCache()

    def multiply():
        with use_weight_cache(root.cache):
            return matmul_weight(x, weight, transpose=True)

    root.multiply, expected = graph_function(multiply), x.numpy() @ weight.numpy().T
    np.testing.assert_allclose(root.multiply(), expected, atol=1e-5)
    tf.saved_model.save(root, tmp_path)
    saved_variables = tf.train.list_variables(str(tmp_path / "variables/variables"))
    assert [shape for _, shape in saved_variables if shape] == [[512, 8]]

    first, second = tf.saved_model.load(tmp_path), tf.saved_model.load(tmp_path)
    del first, root.multiply
    gc.collect()
    np.testing.assert_allclose(second.multiply(), expected, atol=1e-5)
