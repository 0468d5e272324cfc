import numpy as np
import pytest

from subchar_tf.core.backend import graph_function, keras, tf
from subchar_tf.layers.lstm import LSTM, BidirectionalLSTM
from tests.numerics import compute_outputs_and_gradients, draw_normal, run_reference_lstm

# Relative errors. Recent GPUs multiply float32 matrices with the 10 fraction bits of float16.
GPU_TOLERANCES = {"float32": 0.01, "float16": 0.02, "bfloat16": 0.08}
CPU_TOLERANCES = GPU_TOLERANCES | {"float32": 1e-5}


def run_reference(layer, x):
    """Maps `x` [batch, length, inputs] to [batch, length, units], in float32."""
    kernel, recurrent_kernel, bias = (weight.value for weight in layer.trainable_weights)
    outputs = run_reference_lstm(tf.transpose(x @ kernel + bias, [1, 0, 2]), recurrent_kernel)
    return tf.transpose(outputs, [1, 0, 2])


@pytest.mark.gpu
@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("precision", GPU_TOLERANCES, indirect=True)
def test_lstm_outputs_and_gradients_match_reference(precision, training, gpus):
    keras.utils.set_random_seed(0)
    layer = LSTM(48, 64, dtype=precision if precision == "float32" else f"mixed_{precision}")
    x, weights = draw_normal(8, 12, 48), [weight.value for weight in layer.trainable_weights]

    def run_layer(x):
        return tf.reshape(layer(tf.reshape(x, [-1, 48]), length=12, training=training), [8, 12, 64])

    function = graph_function(lambda x: compute_outputs_and_gradients(run_layer, x, weights))
    with tf.device("CPU:0"):
        references = compute_outputs_and_gradients(lambda x: run_reference(layer, x), x, weights)
    tolerance = (GPU_TOLERANCES if gpus else CPU_TOLERANCES)[precision]
    for actual, expected in zip(function(x), references, strict=True):
        assert np.linalg.norm(actual - expected) < tolerance * np.linalg.norm(expected)
    graph_def = function.get_concrete_function(x).graph.as_graph_def()
    nodes = [*graph_def.node, *(n for f in graph_def.library.function for n in f.node_def)]
    assert any(node.op.startswith("Cudnn") for node in nodes) == (training and bool(gpus))


def test_bidirectional_lstm_starts_backward_at_the_last_token():
    layer, x = BidirectionalLSTM(8), draw_normal(5, 8)
    actual = layer(x, padding_mask=tf.constant([[True, True, True, False, False]]))
    forward = run_reference(layer.forward, x[None, :3])[0]
    backward = run_reference(layer.backward, x[None, 2::-1])[0, ::-1]
    np.testing.assert_allclose(actual[:3], np.hstack([forward, backward]), atol=1e-6)
