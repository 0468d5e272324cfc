"""Seeded tensors, and the comparison of a function with its reference implementation."""

import numpy as np

from subchar_tf.core.backend import tf


def draw_normal(*shape, seed=0):
    return tf.constant(np.random.default_rng([seed, *shape]).normal(size=shape), tf.float32)


def compute_outputs_and_gradients(function, x, weights=()):
    """Returns the flattened output, and a random projection's gradients for `x` and `weights`."""
    with tf.GradientTape() as tape:
        tape.watch([x, *weights])
        y = tf.cast(tf.reshape(function(x), [-1]), tf.float32)
    gradients = tape.gradient(y, [x, *weights], draw_normal(y.shape[0]))
    return [y, *map(tf.convert_to_tensor, gradients)]


def assert_same_function(function, reference, x, weights=()):
    """Compares the outputs, and the gradients with respect to `x` and `weights`."""
    results = (compute_outputs_and_gradients(f, x, weights) for f in (function, reference))
    for actual, expected in zip(*results, strict=True):
        np.testing.assert_allclose(actual, expected, atol=2e-5)


def run_reference_lstm(inputs, recurrent_kernel):
    """The LSTM equations as a Python loop over projected `inputs` [length, batch, 4 * units]."""
    h = c = tf.zeros([inputs.shape[1], recurrent_kernel.shape[0]])
    outputs = []
    for x in tf.unstack(inputs):
        input_gate, forget_gate, candidate, output_gate = tf.split(x + h @ recurrent_kernel, 4, 1)
        c = tf.sigmoid(forget_gate) * c + tf.sigmoid(input_gate) * tf.tanh(candidate)
        h = tf.sigmoid(output_gate) * tf.tanh(c)
        outputs.append(h)
    return tf.stack(outputs)
