"""The interface that every translation model offers to the trainer and to the search."""

import pkgutil
from typing import Any, NamedTuple

from subchar_tf.core.backend import keras, tf
from subchar_tf.layers.base import Layer
from subchar_tf.layers.embedding import PieceEmbedding
from subchar_tf.layers.linear import Gain
from subchar_tf.layers.packing import compute_sentence_ids
from subchar_tf.layers.source_embedder import SourceEmbedder
from subchar_tf.models.settings import ModelSettings
from subchar_tf.ops.normalization import rms_norm
from subchar_tf.tokenization.mpe_tags import WHOLE, Pieces
from subchar_tf.tokenization.ngrams import NgramBags, build_ngram_bags
from subchar_tf.tokenization.source_factors import FactorTables, build_factor_tables
from subchar_tf.tokenization.vocabulary import BOS, EOS, Vocabularies

Memory = Any
"""A nest of tensors [batch, ...]: the encoded source. The hypotheses of a beam share it."""
State = Any
"""A nest of tensors [batch * beam, ...] that the decoder carries. A beam search reorders it."""


class DecoderOutput(NamedTuple):
    hidden: tf.Tensor  # [batch * length, hidden]
    attention: tf.Tensor  # [batch, length, memory positions]


class Decoder(Layer):
    """The interface of decoders. Each `x` holds embedded target pieces [tokens, hidden]."""

    def project_memory(self, encoded: Any) -> Memory:
        """Prepares the encoder's output for attention."""

    def call(self, x: tf.Tensor, *, length: Any, memory: Memory, training: bool = False) -> Any:
        """Returns the `DecoderOutput` of all `length` positions at once."""

    def create_state(self, hypothesis_count: tf.Tensor, max_length: int = 0) -> State:
        """Returns the initial state. Under XLA, it must keep its shape for `max_length` steps."""

    def run_step(
        self, x: tf.Tensor, memory: Any, state: Any, position: tf.Tensor, beam_size: int
    ) -> tuple[DecoderOutput, State]:
        """Decodes one `position` for `beam_size` hypotheses of each sentence."""
        raise NotImplementedError


class EncoderDecoder(Layer, keras.Model):
    """Connects its layers for teacher forcing and for decoding step by step."""

    def __init__(
        self,
        source_embedder: SourceEmbedder,
        encoder: Layer,
        target_embedding: PieceEmbedding,
        decoder: Decoder,
        output_gain: Gain,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.source_embedder, self.encoder, self.decoder = source_embedder, encoder, decoder
        self.target_embedding, self.output_gain = target_embedding, output_gain

    def encode(self, source: Pieces, training: bool = False, packed_length: int = 0) -> Memory:
        """Encodes padded pieces [batch, source]."""
        encoded = self.encoder(
            self.source_embedder(source, packed_length=packed_length), training=training
        )
        return self.decoder.project_memory(encoded)

    def run_step(
        self, memory: Memory, state: State, previous: Pieces, position: tf.Tensor, beam_size: int
    ) -> tuple[DecoderOutput, State]:
        """Decodes one `position` from the `previous` pieces [batch * beam]."""
        x = self.target_embedding(previous)
        (hidden, attention), state = self.decoder.run_step(x, memory, state, position, beam_size)
        return DecoderOutput(self.output_gain(rms_norm(hidden)), attention), state

    def run_teacher_forcing(
        self, source: Pieces, target: Pieces, training: bool = False, packed_length: int = 0
    ) -> DecoderOutput:
        """Predicts each piece of `target` from those before it.

        With a positive `packed_length`, rows hold several pairs, in that many source positions.
        """
        previous = Pieces(
            tf.pad(target.ids[:, :-1], [[0, 0], [1, 0]], constant_values=BOS),
            tf.pad(target.tags[:, :-1], [[0, 0], [1, 0]], constant_values=WHOLE),
        )
        options = {"length": tf.shape(target.ids)[1], "training": training}
        if packed_length:
            previous = previous._replace(ids=tf.where(previous.ids == EOS, BOS, previous.ids))
            options["sentence_ids"] = compute_sentence_ids(target.ids)
        memory = self.encode(source, training, packed_length)
        x = self.target_embedding(previous)
        hidden, attention = self.decoder(x, memory=memory, **options)
        return DecoderOutput(self.output_gain(rms_norm(hidden, training)), attention)

    def compute_logits(self, hidden: tf.Tensor) -> tf.Tensor:
        return self.target_embedding.compute_logits(hidden)

    def call(self, pair: tuple[Pieces, Pieces], training: bool = False) -> tf.Tensor:
        """Returns the teacher-forced logits [batch, length, vocab] of (source, target)."""
        logits = self.compute_logits(self.run_teacher_forcing(*pair, training).hidden)
        return tf.reshape(logits, [-1, tf.shape(pair[1].ids)[1], logits.shape[1]])


class TranslationModel(EncoderDecoder):
    """A model of the catalog. `vocabularies` lists the size and n-gram bags of each embedding."""

    def __init__(
        self,
        settings: dict[str, Any],
        vocabularies: list[tuple[int, NgramBags | None]],
        factor_tables: FactorTables | None = None,
        dropout_rate: float = 0.0,
        **kwargs: Any,
    ) -> None:
        config, dtype = ModelSettings(**settings), kwargs.get("dtype")
        sizes = config.width, config.mpe_width if config.mpe else 0
        embeddings = [
            PieceEmbedding(vocab_size, *sizes, bags, name=name, dtype=dtype)
            for name, (vocab_size, bags) in zip(("embedding", "source_embedding"), vocabularies)
        ]
        shortening = bool(config.pooling), config.stride, config.encoder_layers - 1
        embedder = SourceEmbedder(embeddings[-1], factor_tables, *shortening, dtype=dtype)
        encoder, decoder = self.create_stacks(config, dropout_rate, dtype)
        gain = Gain(config.width, name="output_gain", dtype=dtype)
        super().__init__(embedder, encoder, embeddings[0], decoder, gain, **kwargs)
        self.settings, self.dropout_rate = config, dropout_rate

    @classmethod
    def create_stacks(
        cls, settings: ModelSettings, dropout_rate: float, dtype: Any
    ) -> tuple[Any, Any]:
        """Returns the encoder, a layer over an `EmbeddedSource`, and the `Decoder`."""
        raise NotImplementedError

    def initialize_for_copying(self, seed: int) -> None:
        """Sets initial weights that can copy the source, if the architecture has such."""

    def with_direction(self, source_language_id: int, target_language_id: int) -> EncoderDecoder:
        """Returns a model on the same weights. Language 0 is the source's, 1 the target's."""
        if (source_language_id, target_language_id) != (0, 1):
            raise ValueError(f"{self.name} translates only from language 0 to language 1.")
        return self

    def get_named_variables(self) -> dict[str, tf.Variable]:
        """Returns the raw variables under their names in checkpoints and exports."""
        variables = {weight.path: weight.value for weight in self.trainable_weights}
        if len(variables) != len(self.trainable_weights):
            raise ValueError("Every layer of a model needs a unique name.")
        return dict(sorted(variables.items()))

    def get_muon_names(self) -> set[str]:
        return {w.path for w in self.trainable_weights if getattr(w, "uses_muon", False)}


def build_model(
    settings: ModelSettings,
    vocabularies: Vocabularies,
    dtype: str = "float32",
    dropout_rate: float = 0.0,
) -> TranslationModel:
    """Builds a model with random weights. `dtype` is a Keras policy, such as `mixed_bfloat16`."""
    source, target = vocabularies
    tables = [
        (len(side), build_ngram_bags(side, settings.ngrams) if settings.ngrams else None)
        for side in ([target] if vocabularies.is_joint else [target, source])
    ]
    factors = build_factor_tables(source) if settings.source_factors else None
    model_type = pkgutil.resolve_name(settings.spec.implementation)
    options = {"name": settings.model, "dtype": dtype}
    return model_type(settings.to_dict(), tables, factors, dropout_rate, **options)
