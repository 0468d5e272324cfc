"""The pre-norm Transformer (Vaswani et al. 2017), with or without MPE."""

import itertools
from typing import Any, NamedTuple

from subchar_tf.core.backend import tf
from subchar_tf.layers.base import Layer
from subchar_tf.layers.copy_initialization import CopyInitializer
from subchar_tf.layers.dropout import Dropout
from subchar_tf.layers.embedding import encode_positions
from subchar_tf.layers.packing import compute_positions, match_sentences
from subchar_tf.layers.pooling import PoolingSegments
from subchar_tf.layers.source_embedder import EmbeddedSource
from subchar_tf.layers.transformer_blocks import DecoderBlock, EncoderBlock
from subchar_tf.models.base import Decoder, DecoderOutput, TranslationModel
from subchar_tf.models.settings import ModelSettings
from subchar_tf.ops.attention import KeysValues, compute_mask_bias
from subchar_tf.ops.compilation import is_compiling
from subchar_tf.ops.heads import Layout, Length, UnpaddedLayout
from subchar_tf.ops.normalization import rms_norm


class EncoderOutput(NamedTuple):
    hidden: tf.Tensor  # [tokens, hidden]
    layout: Layout
    bias: tf.Tensor  # [batch, 1, 1, source]; for packed rows, [batch, 1, source, source]
    sentence_ids: tf.Tensor | None


class TransformerMemory(NamedTuple):
    blocks: list[Any]  # the keys and values of each decoder block
    bias: tf.Tensor


class PackedMemory(NamedTuple):
    blocks: list[Any]
    sentence_ids: tf.Tensor  # [batch, source]


def _add_positions(x: tf.Tensor, length: Length, sentence_ids: tf.Tensor | None) -> tf.Tensor:
    hidden_size = x.shape[1]
    encodings = tf.cast(encode_positions(tf.range(length), hidden_size), x.dtype)
    if sentence_ids is not None:
        encodings = tf.gather(encodings, compute_positions(sentence_ids))
    return tf.reshape(tf.reshape(x, [-1, length, hidden_size]) + encodings, [-1, hidden_size])


def _select_rows(
    x: tf.Tensor, masks: EmbeddedSource | PoolingSegments, training: bool
) -> EncoderOutput:
    """Drops the padding for inference. A training batch has little, and XLA needs fixed shapes."""
    padding_mask, sentence_ids = masks.padding_mask, masks.sentence_ids
    mask = (
        padding_mask[:, None, None]
        if sentence_ids is None
        else match_sentences(sentence_ids, sentence_ids)
    )
    bias = compute_mask_bias(mask, x.dtype)
    if training or sentence_ids is not None or is_compiling():
        return EncoderOutput(x, tf.shape(padding_mask)[1], bias, sentence_ids)
    layout = UnpaddedLayout.from_mask(padding_mask)
    return EncoderOutput(tf.gather(x, layout.flat_indices), layout, bias, None)


class TransformerEncoder(Layer):
    def __init__(self, blocks: list[EncoderBlock], dropout_rate: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.blocks, self.dropout = blocks, Dropout(dropout_rate, dtype=self.dtype_policy)

    def call(self, source: EmbeddedSource, training: bool = False) -> EncoderOutput:
        x = _add_positions(source.embeddings, tf.shape(source.padding_mask)[1], source.sentence_ids)
        x, layout, bias, sentence_ids = _select_rows(self.dropout(x), source, training)
        for block, segments in itertools.zip_longest(self.blocks, [None, *source.strides]):
            if segments:
                if isinstance(layout, UnpaddedLayout):
                    x = tf.gather(x, tf.reshape(layout.row_indices, [-1]))
                x, layout, bias, sentence_ids = _select_rows(segments.pool(x), segments, training)
            x = block(x, layout=layout, bias=bias)
        return EncoderOutput(rms_norm(x, training), layout, bias, sentence_ids)


class TransformerDecoder(Decoder):
    def __init__(self, blocks: list[DecoderBlock], dropout_rate: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.blocks, self.dropout = blocks, Dropout(dropout_rate, dtype=self.dtype_policy)

    def project_memory(self, encoded: EncoderOutput) -> TransformerMemory | PackedMemory:
        hidden, layout, bias, sentence_ids = encoded
        projections = [b.cross_attention.project_memory(hidden, layout) for b in self.blocks]
        if sentence_ids is None:
            return TransformerMemory(projections, bias)
        return PackedMemory(projections, sentence_ids)

    def call(
        self,
        x: tf.Tensor,
        *,
        length: Length,
        memory: Any,
        sentence_ids: Any = None,
        training: bool = False,
    ) -> DecoderOutput:
        x, positions = self.dropout(_add_positions(x, length, sentence_ids)), tf.range(length)
        mask = positions[:, None] >= positions
        if sentence_ids is None:
            memory_bias = memory.bias
        else:
            mask &= match_sentences(sentence_ids, sentence_ids)
            memory_bias = compute_mask_bias(
                match_sentences(sentence_ids, memory.sentence_ids), x.dtype
            )
        options = {
            "length": length,
            "memory_bias": memory_bias,
            "bias": compute_mask_bias(mask, x.dtype),
        }
        for block, keys_values in zip(self.blocks, memory.blocks):
            x, weights, _ = block(x, memory=keys_values, **options)
        return DecoderOutput(x, weights)

    def create_state(self, hypothesis_count: tf.Tensor, max_length: int = 0) -> list[KeysValues]:
        return [x.self_attention.create_cache(hypothesis_count, max_length) for x in self.blocks]

    def run_step(
        self, x: tf.Tensor, memory: Any, state: Any, position: tf.Tensor, beam_size: int
    ) -> tuple[DecoderOutput, list[KeysValues]]:
        x, caches = x + tf.cast(encode_positions(position, x.shape[1]), x.dtype), []
        options = {"length": beam_size, "memory_bias": memory.bias, "position": position}
        if is_compiling():  # the caches have their final length
            is_filled = tf.range(state[0].keys.shape[2]) <= position
            options["bias"] = compute_mask_bias(is_filled, x.dtype)
        for block, keys_values, cache in zip(self.blocks, memory.blocks, state):
            x, weights, cache = block(x, memory=keys_values, cache=cache, **options)
            caches.append(cache)
        return DecoderOutput(x, weights), caches


def create_blocks(
    settings: ModelSettings, dropout_rate: float, dtype: Any, counts: tuple[int, int], prefix: str
) -> list[list[Any]]:
    """Returns `counts` encoder and decoder blocks, whose names start with `prefix`."""
    sizes = settings.width, settings.heads, settings.inner_width
    block_types = {"encoder": EncoderBlock, "decoder": DecoderBlock}
    return [
        [block(*sizes, dropout_rate, name=f"{prefix}{name}_{n}", dtype=dtype) for n in range(count)]
        for (name, block), count in zip(block_types.items(), counts)
    ]


class Transformer(TranslationModel):
    @classmethod
    def create_stacks(
        cls, settings: ModelSettings, dropout_rate: float, dtype: Any
    ) -> tuple[Any, Any]:
        counts = settings.encoder_layers, settings.decoder_layers
        encoder_blocks, decoder_blocks = create_blocks(settings, dropout_rate, dtype, counts, "")
        encoder = TransformerEncoder(encoder_blocks, dropout_rate, dtype=dtype)
        return encoder, TransformerDecoder(decoder_blocks, dropout_rate, dtype=dtype)

    def list_copy_layers(self) -> tuple[list[Any], list[list[Any]]]:
        """Returns the embeddings and the stacks of blocks that copy initialization sets."""
        embeddings = {x.name: x for x in (self.target_embedding, self.source_embedder.embedding)}
        return list(embeddings.values()), [self.encoder.blocks, self.decoder.blocks]

    def initialize_for_copying(self, seed: int) -> None:
        initializer = CopyInitializer(self.settings.width, self.settings.heads, seed)
        if not initializer.band_size:
            return
        embeddings, stacks = self.list_copy_layers()
        for weight in (weight for layer in embeddings for weight in layer.output_weights):
            initializer.clear_position_band(weight)
        for index, block in itertools.chain.from_iterable(map(enumerate, stacks)):
            block.initialize_for_copying(initializer, is_first=index == 0)
