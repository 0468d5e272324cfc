import numpy as np
import pytest

from subchar_tf.core.backend import keras, tf
from subchar_tf.ops.normalization import EPSILON, rms_norm
from tests.numerics import assert_same_function, draw_normal


@pytest.mark.parametrize("training", [False, True])
def test_rms_norm_matches_keras(training):
    reference = keras.layers.RMSNormalization(epsilon=EPSILON)
    assert_same_function(lambda x: rms_norm(x, training), reference, draw_normal(5, 8))


def test_rms_norm_does_not_overflow_float16():
    np.testing.assert_allclose(rms_norm(tf.fill([1, 8], np.float16(1000))), 1, atol=1e-2)
