"""The encoder's input: embeddings, source factors, character pooling and the strides."""

from typing import Any, NamedTuple

import numpy as np

from subchar_tf.core.backend import tf
from subchar_tf.layers.base import Layer
from subchar_tf.layers.embedding import PieceEmbedding
from subchar_tf.layers.packing import compute_sentence_ids
from subchar_tf.layers.pooling import CharacterPooling, PoolingSegments
from subchar_tf.tokenization.mpe_tags import Pieces, starts_character
from subchar_tf.tokenization.source_factors import HASH_POWERS, FactorTables
from subchar_tf.tokenization.vocabulary import PAD


class FactorEmbedding(Layer):
    """Embeds the factors of the Han character that each piece belongs to."""

    def __init__(self, tables: FactorTables, hidden_size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._tables, self._scale = FactorTables(*tables), (hidden_size / 3) ** 0.5
        shape = (int(self._tables.factor_ids.max()) + 1, hidden_size)
        self.table = self.add_weight(shape, "zeros", name="factors")

    def find_factor_ids(self, source: Pieces) -> tf.Tensor:
        """Returns each piece's rows of the table [tokens, 3], or -1 outside Han characters."""
        character_hashes, factor_ids, piece_hashes, piece_lengths = self._tables
        ids = tf.reshape(source.ids, [-1])
        segment_ids, count = PoolingSegments.from_characters(source).flatten()
        characters = tf.maximum(segment_ids, 0)
        offsets = tf.cumsum(tf.gather(piece_lengths, ids), exclusive=True)
        offsets -= tf.gather(tf.math.unsorted_segment_min(offsets, segment_ids, count), characters)
        offsets = tf.clip_by_value(offsets, 0, len(HASH_POWERS))
        hashes = tf.gather(piece_hashes, ids) * tf.gather(np.append(1, HASH_POWERS), offsets)
        hashes = tf.gather(tf.math.unsorted_segment_sum(hashes, segment_ids, count), characters)
        indices = tf.minimum(tf.searchsorted(character_hashes, hashes), len(character_hashes) - 1)
        is_han = (tf.gather(character_hashes, indices) == hashes) & (segment_ids >= 0)
        return tf.where(is_han[:, None], tf.gather(factor_ids, indices), -1)

    def call(self, source: Pieces) -> tf.Tensor:
        table = tf.pad(tf.convert_to_tensor(self.table), [[1, 0], [0, 0]])
        return tf.reduce_sum(tf.gather(table, self.find_factor_ids(source) + 1), 1) * self._scale


class EmbeddedSource(NamedTuple):
    embeddings: tf.Tensor  # [batch * length, hidden]
    padding_mask: tf.Tensor  # [batch, length]
    strides: list[PoolingSegments]  # to pool by before each encoder layer but the first, if any
    sentence_ids: tf.Tensor | None = None  # [batch, length], if the rows are packed


class SourceEmbedder(Layer):
    """Each of the `stride_count` encoder layers after the first is `stride` times shorter."""

    def __init__(
        self,
        embedding: PieceEmbedding,
        factor_tables: FactorTables | None = None,
        pooling: bool = False,
        stride: int = 1,
        stride_count: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.embedding, size, dtype = embedding, embedding.hidden_size, self.dtype_policy
        self.stride, self.stride_count = stride, stride_count if stride > 1 else 0
        self.pooling = CharacterPooling(size, name="pooling", dtype=dtype) if pooling else None
        self.factors = None
        if factor_tables:
            self.factors = FactorEmbedding(factor_tables, size, name="source_factors", dtype=dtype)

    def _segment(self, source: Pieces, packed_length: int = 0) -> PoolingSegments:
        if packed_length:
            is_start = starts_character(*source) if self.pooling else source.ids != PAD
            return PoolingSegments.from_packed(
                is_start, compute_sentence_ids(source.ids), packed_length
            )
        if self.pooling:
            return PoolingSegments.from_characters(source)
        return PoolingSegments.from_stride(source.ids != PAD, 1)

    def align_to_memory(self, source: Pieces) -> PoolingSegments:
        """Returns each source piece's index among the positions that the decoder attends to."""
        (indices, padding_mask, _), stride = self._segment(source), self.stride**self.stride_count
        return PoolingSegments(indices // stride, padding_mask[:, ::stride])

    def call(self, source: Pieces, *, packed_length: int = 0) -> EmbeddedSource:
        """A positive `packed_length` is the number of positions in rows of several sentences."""
        x, levels = self.embedding(source), [self._segment(source, packed_length)]
        if self.factors:
            x += self.factors(source)
        if self.pooling:
            x = self.pooling(x, tags=source.tags, segments=levels[0])
        for _ in range(self.stride_count):
            levels.append(levels[-1].downsample(self.stride))
        return EmbeddedSource(x, levels[0].padding_mask, levels[1:], levels[0].sentence_ids)
