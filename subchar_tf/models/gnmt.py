"""GNMT (Wu et al. 2016) as in section 3.2.1 of the thesis."""

from collections.abc import Callable
from typing import Any

from subchar_tf.core.backend import tf
from subchar_tf.models.base import DecoderOutput
from subchar_tf.models.recurrent import RecurrentDecoder, RecurrentModel
from subchar_tf.ops.heads import Length
from subchar_tf.ops.lstm import LSTMState
from subchar_tf.ops.normalization import rms_norm


class GNMTDecoder(RecurrentDecoder):
    """The first layer queries the attention; every higher layer reads the context."""

    first_context_layer = 1

    def _run_layers(
        self, x: tf.Tensor, length: Length, memory: Any, run_lstm: Callable, training: bool = False
    ) -> DecoderOutput:
        x = run_lstm(0, self.dropout(x))
        context, weights = self.attention(rms_norm(x, training), length=length, memory=memory)
        for index in range(1, len(self.lstms)):
            x += run_lstm(index, self.dropout(tf.concat([x, context], 1)))
        return DecoderOutput(self.apply_readout(x, context, training), weights)

    def call(self, x: tf.Tensor, *, length: Length, memory: Any, training: bool = False) -> Any:
        return self._run_layers(
            x, length, memory, lambda index, x: self.lstms[index](x, length=length), training
        )

    def run_step(
        self, x: tf.Tensor, memory: Any, state: Any, position: tf.Tensor, beam_size: int
    ) -> tuple[DecoderOutput, list[LSTMState]]:
        state = list(state)

        def run_lstm(index: int, x: tf.Tensor) -> tf.Tensor:
            state[index] = self.lstms[index].run_step(x, state[index])
            return state[index].h

        return self._run_layers(x, beam_size, memory, run_lstm), state


class GNMT(RecurrentModel):
    decoder_type = GNMTDecoder
