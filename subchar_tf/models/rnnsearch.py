"""RNNSearch (Bahdanau et al. 2015) with LSTM cells, as in section 2.4.1 of the thesis."""

from typing import Any

from subchar_tf.core.backend import tf
from subchar_tf.models.base import DecoderOutput
from subchar_tf.models.recurrent import RecurrentDecoder, RecurrentModel
from subchar_tf.ops.heads import Length
from subchar_tf.ops.lstm import LSTMState
from subchar_tf.ops.normalization import rms_norm


class RNNSearchDecoder(RecurrentDecoder):
    """The previous state queries the attention, and the context feeds the recurrence."""

    def _advance_state(
        self, x: tf.Tensor, memory: Any, state: list[LSTMState], beam_size: int
    ) -> tuple[list[LSTMState], tf.Tensor, tf.Tensor]:
        """Returns the next state, the context and the attention weights."""
        # The query includes the previous piece, which the state has yet to read.
        query, next_state = rms_norm(state[-1].h + x), []
        context, weights = self.attention(query, length=beam_size, memory=memory)
        for lstm, lstm_state in zip(self.lstms, state):
            next_state.append(lstm.run_step(tf.concat([x, context], 1), lstm_state))
            x = next_state[-1].h
        return next_state, context, weights

    def call(self, x: tf.Tensor, *, length: Length, memory: Any, training: bool = False) -> Any:
        hidden_size = x.shape[1]
        x = tf.transpose(tf.reshape(self.dropout(x), [-1, length, hidden_size]), [1, 0, 2])

        def scan_step(carry: Any, x: tf.Tensor) -> Any:
            outputs = self._advance_state(x, memory, carry[0], 1)
            return tf.nest.map_structure(lambda a, b: tf.ensure_shape(a, b.shape), outputs, carry)

        state = self.create_state(tf.shape(x)[1])
        initial = (state, tf.zeros_like(x[0]), tf.zeros_like(memory.bias))
        states, contexts, weights = tf.scan(scan_step, x, initial)
        output, context = (
            tf.reshape(tf.transpose(steps, [1, 0, 2]), [-1, hidden_size])
            for steps in (states[-1].h, contexts)
        )
        weights = tf.transpose(weights[:, :, 0], [1, 0, 2])
        return DecoderOutput(self.apply_readout(output, context, training), weights)

    def run_step(
        self, x: tf.Tensor, memory: Any, state: Any, position: tf.Tensor, beam_size: int
    ) -> tuple[DecoderOutput, list[LSTMState]]:
        state, context, weights = self._advance_state(x, memory, state, beam_size)
        return DecoderOutput(self.apply_readout(state[-1].h, context), weights), state


class RNNSearch(RecurrentModel):
    decoder_type = RNNSearchDecoder
