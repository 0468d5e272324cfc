"""LSTM layers. Training on a GPU uses cuDNN; inference never does, so an export runs anywhere."""

from typing import Any

from subchar_tf.core.backend import keras, tf
from subchar_tf.layers.base import Layer, declare_muon_weight
from subchar_tf.ops.heads import Length
from subchar_tf.ops.lstm import LSTMState, run_lstm_cell, unroll_lstm, unroll_lstm_with_gradient
from subchar_tf.ops.matmul import matmul_weight


class LSTM(Layer):
    """Runs from a zero state. Padding must be at the end, where it cannot reach other outputs."""

    def __init__(self, input_size: int, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units, options = units, {"name": self.name, "dtype": self.dtype_policy}
        self.keras_lstm = keras.layers.LSTM(units, return_sequences=True, **options)
        self.keras_lstm.build((None, None, input_size))
        declare_muon_weight(self.keras_lstm.cell.kernel)

    def _project_input(self, x: tf.Tensor) -> tf.Tensor:
        cell = self.keras_lstm.cell
        return tf.nn.bias_add(matmul_weight(x, cell.kernel), tf.cast(cell.bias, x.dtype))

    def _project_state(self, h: tf.Tensor) -> tf.Tensor:
        return matmul_weight(h, self.keras_lstm.cell.recurrent_kernel)

    def create_state(self, batch_size: tf.Tensor) -> LSTMState:
        zeros = tf.zeros([batch_size, self.units], self.compute_dtype)
        return LSTMState(zeros, zeros)

    def run_step(self, x: tf.Tensor, state: LSTMState) -> LSTMState:
        return run_lstm_cell(self._project_input(x), state, self._project_state)[0]

    def call(self, x: tf.Tensor, *, length: Length, training: bool = False) -> tf.Tensor:
        """Maps [tokens, input_size] to [tokens, units]."""
        x = tf.reshape(x, [-1, length, x.shape[1]])
        if training and tf.config.list_logical_devices("GPU"):
            return tf.reshape(self.keras_lstm(x, training=True), [-1, self.units])
        time_major = tf.reshape(tf.transpose(x, [1, 0, 2]), [-1, x.shape[2]])
        inputs = tf.reshape(self._project_input(time_major), [length, -1, 4 * self.units])
        if training:
            kernel = tf.cast(self.keras_lstm.cell.recurrent_kernel, x.dtype)
            y = unroll_lstm_with_gradient(inputs, kernel)
        else:
            y, _ = unroll_lstm(inputs, self._project_state)
        return tf.reshape(tf.transpose(y, [1, 0, 2]), [-1, self.units])


class BidirectionalLSTM(Layer):
    """Each direction gives half of the output's features."""

    def __init__(self, hidden_size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.forward = LSTM(hidden_size, hidden_size // 2, **self.name_child("forward"))
        self.backward = LSTM(hidden_size, hidden_size // 2, **self.name_child("backward"))

    def call(self, x: tf.Tensor, *, padding_mask: tf.Tensor, training: bool = False) -> tf.Tensor:
        length = tf.shape(padding_mask)[1]
        sentence_lengths = tf.reduce_sum(tf.cast(padding_mask, tf.int32), 1)

        def reverse_sentences(x: tf.Tensor) -> tf.Tensor:
            rows = tf.reverse_sequence(tf.reshape(x, [-1, length, x.shape[1]]), sentence_lengths, 1)
            return tf.reshape(rows, [-1, x.shape[1]])

        backward = reverse_sentences(self.backward(reverse_sentences(x), length=length))
        return tf.concat([self.forward(x, length=length), backward], 1)
