"""An LSTM recurrence whose loops hold nothing else: each weight gradient is one matrix product."""

from collections.abc import Callable
from typing import Any, NamedTuple

from subchar_tf.core.backend import tf


class LSTMState(NamedTuple):
    h: tf.Tensor  # [batch, units]
    c: tf.Tensor


RecurrentProduct = Callable[[tf.Tensor], tf.Tensor]
"""Multiplies an output [batch, units] by the recurrent kernel."""


def run_lstm_cell(
    inputs: tf.Tensor, state: LSTMState, multiply: RecurrentProduct
) -> tuple[LSTMState, Any]:
    """Runs one step on projected `inputs` [batch, 4 * units]. Also returns its activations."""
    i, f, g, o = tf.split(inputs + multiply(state.h), 4, 1)
    i, f, g, o = tf.sigmoid(i), tf.sigmoid(f), tf.tanh(g), tf.sigmoid(o)
    c = f * state.c + i * g
    tanh_c = tf.tanh(c)
    return LSTMState(o * tanh_c, c), (i, f, g, o, state.c, tanh_c)


def unroll_lstm(inputs: tf.Tensor, multiply: RecurrentProduct) -> tuple[tf.Tensor, list[Any]]:
    """Runs over projected, time-major `inputs`. Returns the outputs and each step's activations."""
    length = tf.shape(inputs)[0]
    zeros = tf.zeros([tf.shape(inputs)[1], inputs.shape[2] // 4], inputs.dtype)
    arrays = [tf.TensorArray(inputs.dtype, length, element_shape=zeros.shape) for _ in range(7)]

    def run_step(t: tf.Tensor, state: LSTMState, arrays: list[tf.TensorArray]) -> tuple[Any, ...]:
        state, activations = run_lstm_cell(inputs[t], state, multiply)
        return t + 1, state, [a.write(t, x) for a, x in zip(arrays, (state.h, *activations))]

    *_, (outputs, *activations) = tf.while_loop(
        lambda t, *_: t < length, run_step, (0, LSTMState(zeros, zeros), arrays)
    )
    return outputs.stack(), activations


@tf.custom_gradient
def unroll_lstm_with_gradient(inputs: tf.Tensor, kernel: tf.Tensor) -> tuple[tf.Tensor, Any]:
    """Returns the outputs of `unroll_lstm` with the recurrent `kernel`, for training."""
    outputs, activations = unroll_lstm(inputs, lambda h: tf.matmul(h, kernel))
    units = kernel.shape[0]

    def compute_gradients(d_outputs: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        length, transposed = tf.shape(inputs)[0], tf.transpose(kernel)

        def run_step(t: tf.Tensor, dh: tf.Tensor, dc: tf.Tensor, d_inputs: Any) -> tuple[Any, ...]:
            i, f, g, o, previous_c, tanh_c = (array.read(t) for array in activations)
            dh += d_outputs[t]
            dc += tf.raw_ops.TanhGrad(y=tanh_c, dy=dh * o)
            gates = [
                tf.raw_ops.SigmoidGrad(y=i, dy=dc * g),
                tf.raw_ops.SigmoidGrad(y=f, dy=dc * previous_c),
                tf.raw_ops.TanhGrad(y=g, dy=dc * i),
                tf.raw_ops.SigmoidGrad(y=o, dy=dh * tanh_c),
            ]
            d_gates = tf.concat(gates, 1)
            return t - 1, tf.matmul(d_gates, transposed), dc * f, d_inputs.write(t, d_gates)

        zeros = tf.zeros_like(outputs[0])
        initial = (length - 1, zeros, zeros, tf.TensorArray(inputs.dtype, length))
        d_inputs = tf.while_loop(lambda t, *_: t >= 0, run_step, initial)[-1].stack()
        d_gates = tf.reshape(d_inputs[1:], [-1, 4 * units])
        return d_inputs, tf.matmul(tf.reshape(outputs[:-1], [-1, units]), d_gates, transpose_a=True)

    return outputs, compute_gradients
