"""What the LSTM models share: the encoder, the attention and the readout."""

import itertools
from typing import Any

from subchar_tf.core.backend import tf
from subchar_tf.layers.attention import AdditiveAttention, AdditiveMemory
from subchar_tf.layers.base import Layer
from subchar_tf.layers.dropout import Dropout
from subchar_tf.layers.linear import Linear
from subchar_tf.layers.lstm import LSTM, BidirectionalLSTM
from subchar_tf.layers.source_embedder import EmbeddedSource
from subchar_tf.models.base import Decoder, TranslationModel
from subchar_tf.models.settings import ModelSettings
from subchar_tf.ops.lstm import LSTMState
from subchar_tf.ops.normalization import rms_norm


class RecurrentEncoder(Layer):
    """One bidirectional layer under unidirectional ones, with residuals from the second of them."""

    def __init__(
        self, hidden_size: int, layer_count: int, dropout_rate: float, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.bidirectional = BidirectionalLSTM(hidden_size, **self.name_child("0"))
        names = map(self.name_child, map(str, range(1, layer_count)))
        self.lstms = [LSTM(hidden_size, hidden_size, **options) for options in names]
        self.dropout = Dropout(dropout_rate, dtype=self.dtype_policy)

    def call(self, source: EmbeddedSource, training: bool = False) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns the output [tokens, hidden] and its padding mask."""
        x, padding_mask, strides, _ = source
        x = self.bidirectional(self.dropout(x), padding_mask=padding_mask)
        for index, (lstm, segments) in enumerate(itertools.zip_longest(self.lstms, strides)):
            if segments:
                x, padding_mask = segments.pool(x), segments.padding_mask
            y = lstm(self.dropout(x), length=tf.shape(padding_mask)[1])
            x = x + y if index else y
        return rms_norm(x, training), padding_mask


class RecurrentDecoder(Decoder):
    """LSTMs, of which those from `first_context_layer` on also read the attention's context."""

    first_context_layer = 0

    def __init__(
        self, hidden_size: int, layer_count: int, dropout_rate: float, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        dtype = self.dtype_policy
        self.attention = AdditiveAttention(hidden_size, name="attention", dtype=dtype)
        self.readout = Linear(2 * hidden_size, hidden_size, name="readout", dtype=dtype)
        self.dropout, self.lstms = Dropout(dropout_rate, dtype=dtype), []
        for index in range(layer_count):
            input_size = hidden_size * (2 if index >= self.first_context_layer else 1)
            self.lstms.append(LSTM(input_size, hidden_size, **self.name_child(str(index))))

    def project_memory(self, encoded: tuple[tf.Tensor, tf.Tensor]) -> AdditiveMemory:
        return self.attention.project_memory(*encoded)

    def create_state(self, hypothesis_count: tf.Tensor, max_length: int = 0) -> list[LSTMState]:
        return [lstm.create_state(hypothesis_count) for lstm in self.lstms]

    def apply_readout(self, x: tf.Tensor, context: tf.Tensor, training: bool = False) -> tf.Tensor:
        return self.readout(self.dropout(tf.concat([rms_norm(x, training), context], 1)))


class RecurrentModel(TranslationModel):
    decoder_type: type[RecurrentDecoder]

    @classmethod
    def create_stacks(
        cls, settings: ModelSettings, dropout_rate: float, dtype: Any
    ) -> tuple[Any, Any]:
        size, options = settings.width, {"dropout_rate": dropout_rate, "dtype": dtype}
        encoder = RecurrentEncoder(size, settings.encoder_layers, name="encoder", **options)
        return encoder, cls.decoder_type(size, settings.decoder_layers, name="decoder", **options)
