import numpy as np
import pytest

from subchar_tf.core.backend import keras
from subchar_tf.ops.lstm import LSTMState, run_lstm_cell, unroll_lstm, unroll_lstm_with_gradient
from tests.numerics import assert_same_function, draw_normal, run_reference_lstm


def test_run_lstm_cell_matches_keras():
    cell, x = keras.layers.LSTMCell(4, use_bias=False), draw_normal(3, 6)
    state = LSTMState(draw_normal(3, 4, seed=1), draw_normal(3, 4, seed=2))
    _, expected = cell(x, list(state))
    actual, _ = run_lstm_cell(x @ cell.kernel, state, lambda h: h @ cell.recurrent_kernel)
    np.testing.assert_allclose(actual, expected, atol=1e-5)


def test_unroll_lstm_matches_reference():
    inputs, kernel = draw_normal(5, 3, 16), draw_normal(4, 16)
    actual, _ = unroll_lstm(inputs, lambda h: h @ kernel)
    np.testing.assert_allclose(actual, run_reference_lstm(inputs, kernel), atol=1e-5)


@pytest.mark.parametrize("length", [1, 5])
def test_unroll_lstm_with_gradient_matches_automatic_differentiation(length):
    kernel = draw_normal(4, 16)
    assert_same_function(
        lambda x: unroll_lstm_with_gradient(x, kernel),
        lambda x: run_reference_lstm(x, kernel),
        draw_normal(length, 3, 16),
        [kernel],
    )
